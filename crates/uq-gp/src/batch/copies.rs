use std::collections::HashMap;

/// The positions of the `rows` (inputs, target) that are not copies of an earlier one.
///
/// Copies would pass for proof that there is no noise. But where repeated inputs often have different
/// targets, equal ones are real repeats of a coarse reading, and all are kept.
pub(crate) fn without_copies<'a>(rows: impl Iterator<Item = (&'a [f64], f64)>) -> Vec<usize> {
    #[derive(PartialEq)]
    enum Seen {
        Once,
        Copied,
        Differing,
    }
    let (mut inputs, mut kept, mut len) = (HashMap::new(), Vec::new(), 0);
    for (row, (x, y)) in rows.enumerate() {
        let key: Vec<u64> = x.iter().map(|value| value.to_bits()).collect();
        let (first, target, seen) = inputs.entry(key).or_insert((row, y, Seen::Once));
        if *first == row || *target != y {
            kept.push(row);
        }
        if *first != row && *seen != Seen::Differing {
            *seen = if *target == y { Seen::Copied } else { Seen::Differing };
        }
        len += 1;
    }
    let count = |kind: Seen| inputs.values().filter(|input| input.2 == kind).count();
    if count(Seen::Copied) > 9 * count(Seen::Differing) { kept } else { (0..len).collect() }
}
