//! Targets that come late, and forecasts of several steps.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;
use uq_core::Family;
use uq_stream::{Stream, StreamModel};

use super::readings;

/// The targets come after a fixed or a random delay, and a number's level wanders meanwhile.
pub(super) fn late_targets_are_covered<M: StreamModel>(
    family: Family,
    new: &impl Fn() -> Stream<M>,
) {
    for is_shuffled in [false, true] {
        let (mut random, mut stream, mut waiting) =
            (ChaCha8Rng::seed_from_u64(1), new(), Vec::new());
        let (mut level, mut covered, mut width) = (0.0, 0.0, 0.0);
        for (row, (x, y)) in readings(family, 6, 5000).into_iter().enumerate() {
            level += 0.02
                * random.sample::<f64, _>(StandardNormal)
                * f64::from(family == Family::Gaussian);
            let (forecast, ticket) = stream.issue(&x).unwrap();
            waiting.push((ticket, y + level));
            if waiting.len() > 100 {
                let (ticket, y) =
                    waiting.remove(if is_shuffled { random.random_range(0..100) } else { 0 });
                stream.resolve(ticket, y).unwrap();
            }
            if row >= 1000 {
                covered += f64::from(forecast.bounds.contains(y + level)) / 4000.0;
                width += forecast.bounds.width() / 4000.0;
            }
        }
        let (most, widest) = match family {
            Family::Gaussian => (0.965, 2.5),
            Family::Binomial => (1.0, 0.9),
            _ => (1.0, 12.0),
        };
        assert!(
            (0.935..=most).contains(&covered) && width < widest,
            "{family}, shuffled {is_shuffled}: {covered}, {width}"
        );
    }
}

/// On a random walk, the width should grow as the root of the steps.
pub(super) fn intervals_widen_ahead<M: StreamModel>(mut stream: Stream<M>) {
    let (mut random, mut y) = (ChaCha8Rng::seed_from_u64(2), 0.0);
    let walk: Vec<f64> = (0..6020)
        .map(|_| {
            y += random.sample::<f64, _>(StandardNormal);
            y
        })
        .collect();
    let (mut covered, mut widths) = (0, [0.0; 16]);
    for row in 0..6000 {
        if row >= 2000 && row % 10 == 0 {
            let ahead = stream.forecast_ahead(&[[0.0; 2]; 16]).unwrap();
            assert_eq!(ahead[0].bounds, stream.forecast(&[0.0; 2]).unwrap().bounds);
            covered += usize::from(ahead[15].bounds.contains(walk[row + 15]));
            widths.iter_mut().zip(ahead).for_each(|(sum, own)| *sum += own.bounds.width());
        }
        stream.observe(&[0.0; 2], walk[row]).unwrap();
    }
    assert!(
        covered >= 368 && widths.is_sorted() && (3.0..6.5).contains(&(widths[15] / widths[0])),
        "{covered} of 400, {widths:?}"
    );
}

#[test]
fn targets_that_all_come_at_the_end_are_all_learnt() {
    let mut glm = uq_glm::StreamingGlm::builder().build(2).unwrap();
    let tickets: Vec<_> = readings(Family::Gaussian, 1, 300)
        .into_iter()
        .map(|(x, y)| (glm.issue(&x).unwrap().1, y))
        .collect();
    let spikes = tickets
        .into_iter()
        .map(|(ticket, y)| u64::from(glm.resolve(ticket, y).unwrap()))
        .sum::<u64>();
    assert_eq!(glm.model().rows() + spikes, 300);
}

#[test]
fn late_classes_are_covered_and_a_new_one_joins() {
    let binomial = uq_glm::StreamingGlm::builder().family(Family::Binomial).build(1).unwrap();
    let (mut stream, mut random) =
        (uq_stream::ClassStream::new(binomial).unwrap(), ChaCha8Rng::seed_from_u64(3));
    let (mut waiting, mut covered, mut sizes) = (Vec::new(), 0, 0);
    for row in 0..4000 {
        let class = random.random_range(0..if row < 500 { 2 } else { 3 });
        let label = ["idle", "busy", "faulty"][class];
        let (forecast, ticket) =
            stream.issue(&[class as f64 + 0.3 * random.sample::<f64, _>(StandardNormal)]).unwrap();
        waiting.push((ticket, label));
        if waiting.len() > 50 {
            let (ticket, label) = waiting.remove(random.random_range(0..50));
            stream.resolve(ticket, label).unwrap();
        }
        if let Some(set) = forecast.set.filter(|_| row >= 2000) {
            covered += usize::from(set.contains(&stream.position(label).unwrap()));
            sizes += set.len();
        }
    }
    assert!(covered >= 1900 && sizes < 2 * 2000 + 400, "{covered} of 2,000, with {sizes} classes");
}
