//! Seeded corrupt tables, through each command that reads one.

#[path = "../../../uq-table/tests/table/generator.rs"]
mod generator;

use std::assert_matches;

use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

use super::Place;

#[test]
fn no_corrupt_table_makes_a_command_panic() {
    let directory = Place::new();
    let mut rng = ChaCha8Rng::seed_from_u64(3);
    let commands = [
        "stream --target y --model glm",
        "fit --target y --model glm --out m.uq",
        "stream --target y --time a",
    ];
    for command in commands.into_iter().cycle().take(150) {
        let bytes = generator::generate_corrupt_table(&mut rng);
        let outcome = directory.uq(&bytes, command);
        assert_matches!(outcome.code, Some(0 | 1), "{}\n{}", bytes.escape_ascii(), outcome.err);
    }
}
