use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use uq_calibrate::{Conformal, Family, Interval, OnlineConformal, Prediction, Score, Scores};

fn threshold(count: u32, level: f64) -> f64 {
    Conformal::new(Score::Absolute, (1..=count).rev().map(f64::from).collect())
        .unwrap()
        .threshold(level)
        .unwrap()
}

#[test]
fn the_rank_is_right_and_rounding_does_not_move_it() {
    assert_eq!(
        [0, 8, 9, 19].map(|count| threshold(count, 0.9)),
        [f64::INFINITY, f64::INFINITY, 9.0, 18.0]
    );
    assert_eq!([threshold(99, 0.55), threshold(999, 0.82)], [55.0, 820.0]);
    for percent in 1..100 {
        assert_eq!(threshold(2999, f64::from(percent) / 100.0), f64::from(30 * percent));
    }
}

#[test]
fn what_makes_no_interval_is_refused() {
    let (unit, few) =
        (Prediction::normal(0.0, 1.0).unwrap(), Conformal::new(Score::Scaled, vec![1.0]).unwrap());
    assert_eq!(few.interval(&unit, 0.9).unwrap(), Interval::EVERYTHING);
    assert!(few.interval(&unit, 1.0).is_err() && few.set(&[0.5, 0.5], 0.5).is_err());
    assert!(
        Conformal::new(Score::Scaled, vec![f64::NAN]).is_err()
            && Conformal::of_classes([([0.5, 0.5], 2)]).is_err()
    );
    assert!(
        Conformal::of_numbers(Score::Class, [(unit, 0.0)]).is_err()
            && Conformal::of_numbers(Score::Scaled, [(unit, f64::NAN)]).is_err()
    );
    assert!(OnlineConformal::aci(0.9, 0.0).is_err() && OnlineConformal::dtaci(1.0).is_err());
    assert!(OnlineConformal::dtaci(0.9).unwrap().observe(f64::NAN).is_err());
}

/// A score from 0 to 1, given the row, the threshold that it will meet, and a random number.
type Opponent = fn(usize, f64, f64) -> f64;

const OPPONENTS: [Opponent; 7] = [
    |_, _, random| random,
    |row, _, _| row as f64 / 4000.0,
    |row, _, _| 1.0 - row as f64 / 4000.0,
    |_, _, _| 0.5,
    |row, _, random| random * [1e-6, 1.0][row / 300 % 2],
    // These see the threshold, and pass it whenever they can, or in bursts.
    |_, threshold, _| if threshold < 1.0 { threshold.max(0.0) + 1e-9 } else { 0.0 },
    |row, threshold, _| if row / 50 % 3 == 0 { (threshold + 1e-4).clamp(0.0, 1.0) } else { 0.0 },
];

/// The largest sum of the misses less their aim, over the first rows of any number.
fn worst_excess(
    mut conformal: OnlineConformal,
    level: f64,
    opponent: Opponent,
    delay: usize,
    seed: u64,
) -> f64 {
    let (mut random, mut waiting) =
        (ChaCha8Rng::seed_from_u64(seed), std::collections::VecDeque::new());
    let (mut excess, mut worst) = (0.0, 0f64);
    for row in 0..4000 {
        waiting.push_back((
            opponent(row, conformal.threshold(), random.random()).min(1.0),
            conformal.threshold(),
        ));
        if let Some((score, given)) = (row >= delay).then(|| waiting.pop_front()).flatten() {
            excess += f64::from(conformal.observe_late(score, given).unwrap()) - (1.0 - level);
            worst = worst.max(excess.abs());
        }
    }
    worst
}

#[test]
fn aci_and_tracking_keep_their_bounds_against_any_opponent() {
    let mut random = ChaCha8Rng::seed_from_u64(1);
    for (case, opponent) in OPPONENTS.into_iter().cycle().take(70).enumerate() {
        let (level, step): (f64, f64) =
            (random.random_range(0.05..0.99), random.random_range(0.005..0.2));
        let delay = [0, 20][case % 2];
        let aci = worst_excess(
            OnlineConformal::aci(level, step).unwrap(),
            level,
            opponent,
            delay,
            case as u64,
        );
        assert!(
            aci <= (level.max(1.0 - level) + step) / step + delay as f64,
            "ACI, case {case}: {aci}"
        );
        let tracking = worst_excess(
            OnlineConformal::tracking(level, step, random.random()).unwrap(),
            level,
            opponent,
            delay,
            case as u64,
        );
        assert!(
            tracking <= (1.0 + step) / step + delay as f64,
            "tracking, case {case}: {tracking}"
        );
    }
}

/// It has no bound on its misses, and its regret bound is tested beside it. On scores that only ever
/// rise, fall or stay, it holds too many. An opponent that sees the threshold can make it hold too few.
#[test]
fn dtaci_misses_no_more_often_than_it_should_on_any_fixed_sequence() {
    for (case, opponent) in OPPONENTS.into_iter().take(5).enumerate() {
        let (mut conformal, mut random) =
            (OnlineConformal::dtaci(0.9).unwrap(), ChaCha8Rng::seed_from_u64(1));
        let mut miss = |row| {
            conformal
                .observe(opponent(row, conformal.threshold(), random.random()).min(1.0))
                .unwrap()
        };
        let rate = (0..4000).filter(|&row| miss(row)).count() as f64 / 4000.0;
        let least = if [0, 4].contains(&case) { 0.07 } else { 0.0 };
        assert!((least..0.13).contains(&rate), "case {case}: {rate}");
    }
}

#[test]
fn the_pit_of_counts_and_classes_is_flat_when_they_are_right() {
    let (mut random, rate) = (ChaCha8Rng::seed_from_u64(2), 1.3f64);
    let [mut counts, mut classes] = [0, 1].map(|_| Scores::new(0.9).unwrap());
    for _ in 0..5000 {
        let count = random.sample(rand_distr::Poisson::new(rate).unwrap());
        counts.push(&Family::Poisson.predict(rate.ln(), 0.0).unwrap(), count).unwrap();
        classes.push(&Prediction::binary(0.3), f64::from(random.random_bool(0.3))).unwrap();
    }
    assert!(
        [counts.pit(), classes.pit()]
            .as_flattened()
            .iter()
            .all(|share| (share - 0.05).abs() < 0.005)
    );
}

#[test]
fn interval_in_support_truncates_only_non_negative_distributions() {
    let conformal = Conformal::new(Score::Absolute, vec![50.0; 19]).unwrap();
    let count = Prediction::count(1.0, 0.1).unwrap();
    let truncated = conformal.interval_in_support(&count, 0.9).unwrap();
    assert_eq!((truncated.lower, truncated.upper), (0.0, count.mean() + 50.0));

    // The normal CDF at 0 underflows to 0, but the support is still unbounded.
    let normal = Prediction::normal(10.0, 0.01).unwrap();
    assert_eq!(conformal.interval_in_support(&normal, 0.9).unwrap().lower, -40.0);
}

#[test]
fn scores_display_their_lower_case_names() {
    let names = [Score::Absolute, Score::Scaled, Score::Class].map(|score| score.to_string());
    assert_eq!(names, ["absolute", "scaled", "class"]);
}
