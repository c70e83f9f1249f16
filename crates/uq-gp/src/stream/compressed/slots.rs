//! The allocation of the dictionary's slots.

use serde::{Deserialize, Serialize};
use uq_core::{Result, check};

/// A partition of the dictionary's slot indices.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct SlotAllocator {
    /// Oldest first.
    pub(super) occupied: Vec<usize>,
    pub(super) free: Vec<usize>,
}

impl SlotAllocator {
    /// Marks `slot` as the most recently occupied.
    pub(super) fn occupy_slot(&mut self, slot: usize) {
        self.free.retain(|&index| index != slot);
        self.occupied.retain(|&index| index != slot);
        self.occupied.push(slot);
    }

    pub(super) fn free_slot(&mut self, slot: usize) {
        self.occupied.retain(|&index| index != slot);
        self.free.push(slot);
    }

    /// Checks that each index below `slot_count` occurs exactly once.
    pub(super) fn validate(&self, slot_count: usize) -> Result<()> {
        let mut slots = [&self.occupied[..], &self.free].concat();
        slots.sort_unstable();
        check::length("dictionary slots", slot_count, slots.len())?;
        let mut sorted_slots = slots.into_iter().enumerate();
        sorted_slots.try_for_each(|(index, slot)| check::length("slot index", index, slot))
    }
}
