//! Every model of every family, on a stream.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use uq_core::{Family, Persist, Rows};
use uq_glm::{Glm, StreamingGlm};
use uq_gp::{Forecast, StreamingGp};
use uq_nn::{Activation, Layer, StreamingNetwork};
use uq_stream::{ClassStream, Stream, StreamModel};

use super::{FAMILIES, Row, delays, moved, moved_back, on_threads, readings};

type Messy = (f64, [Option<f64>; 2], Option<f64>);

/// Timed readings with a late channel, holes, a gap and a spike.
fn messy(family: Family) -> Vec<Messy> {
    let spoil = |(i, (x, y)): (usize, Row)| {
        let y = if i == 150 && family != Family::Binomial { 1e6 } else { y };
        let x = [(i % 17 != 3).then_some(x[0]), (i > 60).then_some(x[1])];
        ((60 * i + 600 * (i / 250)) as f64, x, (i % 100 < 93 && i != 2).then_some(y))
    };
    readings(family, 1, 600).into_iter().enumerate().map(spoil).collect()
}

fn run<M: StreamModel>(stream: &mut Stream<M>, rows: &[Row]) -> Vec<Forecast> {
    rows.iter().map(|(x, y)| stream.observe(x, *y).unwrap()).collect()
}

/// `build` gets the family, and earlier rows that it may be fitted to.
fn conform<M: StreamModel>(build: impl Fn(Family, &[Row]) -> Stream<M> + Sync) {
    for family in FAMILIES {
        let earlier = readings(family, 9, 200);
        let new = || build(family, &earlier);
        resumes_and_never_peeks(family, &new);
        covers(family, new());
        refuses_bad_rows(family, new());
        survives_extremes(family, &new);
        delays::late_targets_are_covered(family, &new);

        let rows = readings(family, 2, 300);
        let other = run(&mut build(family, &moved(family, &earlier)), &moved(family, &rows));
        for (row, (plain, other)) in run(&mut new(), &rows).iter().zip(other).enumerate().skip(40) {
            let [mean, sd] = moved_back(family, [other.mean(), other.sd()]);
            let error = (mean - plain.mean()).abs() + (sd - plain.sd()).abs();
            assert!(error < 1e-3 * plain.sd(), "{family}: units matter at row {row}, by {error}");
        }
    }
    delays::intervals_widen_ahead(build(Family::Gaussian, &readings(Family::Gaussian, 9, 200)));
    tells_classes(build(Family::Binomial, &readings(Family::Binomial, 9, 200)));
}

fn resumes_and_never_peeks<M: StreamModel>(family: Family, new: &(impl Fn() -> Stream<M> + Sync)) {
    let rows = messy(family);
    let unbroken: Vec<Forecast> = on_threads(3, || {
        let mut stream = new();
        rows.iter().map(|(time, x, y)| stream.observe_at(*time, x, *y).unwrap()).collect()
    });
    on_threads(1, || {
        let mut stream = new();
        for (row, ((time, x, y), expected)) in rows.iter().zip(unbroken).enumerate() {
            if row < 40 || row % 23 == 0 {
                let bytes = stream.to_bytes().unwrap();
                stream = Stream::from_bytes(&bytes).unwrap();
                assert!(
                    stream.to_bytes().unwrap() == bytes,
                    "{family}, row {row}: the bytes changed"
                );
                for other in [None, Some(1.0 - y.unwrap_or(0.0).clamp(0.0, 1.0).round())] {
                    let forecast = stream.clone().observe_at(*time, x, other).unwrap();
                    assert_eq!(
                        (forecast.prediction, forecast.bounds),
                        (expected.prediction, expected.bounds),
                        "{family}, row {row}"
                    );
                }
            }
            assert_eq!(stream.observe_at(*time, x, *y).unwrap(), expected, "{family}, row {row}");
        }
    });
}

/// Its intervals cover, its forecasts beat a constant, and a wild row costs nothing later.
fn covers<M: StreamModel>(family: Family, mut stream: Stream<M>) {
    let mut rows = readings(family, 3, 4000);
    let clean = run(&mut stream.clone(), &rows[..1000]);
    rows[100].0[0] = 1e90;
    rows[200].1 = if family == Family::Binomial { 1.0 } else { 1e15 };
    let forecasts = run(&mut stream, &rows);
    let squares = |forecasts: &[Forecast]| {
        (500..1000).map(|row| (forecasts[row].mean() - rows[row].1).powi(2)).sum::<f64>()
    };
    let constant =
        500.0 * rows[500..1000].iter().map(|row| row.1).collect::<uq_core::Moments>().variance();
    assert!(
        squares(&forecasts) < (1.15 * squares(&clean)).min(0.65 * constant),
        "{family}: {} {} {constant}",
        squares(&forecasts),
        squares(&clean)
    );
    let covered = forecasts
        .iter()
        .zip(&rows)
        .skip(500)
        .filter(|(own, row)| own.bounds.contains(row.1))
        .count() as f64
        / 3500.0;
    assert!(
        if family == Family::Gaussian { (0.94..=0.96).contains(&covered) } else { covered >= 0.95 },
        "{family}: {covered}"
    );
}

fn refuses_bad_rows<M: StreamModel>(family: Family, mut stream: Stream<M>) {
    let rows = readings(family, 4, 200);
    let expected = run(&mut stream.clone(), &rows);
    for (row, (x, y)) in rows.iter().enumerate() {
        for bad in [f64::NAN, f64::INFINITY, -1e200] {
            assert!(
                stream.observe(&[0.0, bad], *y).is_err()
                    && stream.observe(x, bad).is_err()
                    && stream.observe_at(bad, x, *y).is_err()
            );
        }
        assert!(
            stream.observe(&[0.0], *y).is_err()
                && (family == Family::Gaussian || stream.observe(x, 0.5).is_err())
        );
        assert_eq!(stream.observe(x, *y).unwrap(), expected[row], "{family}, row {row}");
    }
}

fn survives_extremes<M: StreamModel>(family: Family, new: &impl Fn() -> Stream<M>) {
    const EXTREMES: [f64; 9] = [0.0, 5e-324, 1e-200, 1e-85, 1e-30, 1.0, 1e30, 1e99, 1e100];
    let file = tempfile::NamedTempFile::new().unwrap();
    for seed in 0..24 {
        let (mut random, mut stream, mut sizes) =
            (ChaCha8Rng::seed_from_u64(seed), new(), [1.0; 3]);
        for row in 0..250 {
            let [a, b, y] = sizes.each_mut().map(|size| {
                if random.random_bool([0.3, 0.03, 0.005][seed as usize % 3]) {
                    *size = EXTREMES[random.random_range(0..EXTREMES.len())];
                }
                random
                    .random_bool(0.9)
                    .then(|| *size * random.random_range(-1.5..1.5f64).clamp(-1.0, 1.0))
            });
            let most = if family == Family::Binomial { 1.0 } else { 1e15 };
            let y =
                y.map(|y| if family == Family::Gaussian { y } else { y.abs().round().min(most) });
            let forecast = stream
                .observe(&[a, b], y)
                .unwrap_or_else(|error| panic!("{family}, seed {seed}, row {row}: {error}"));
            let is_sound = forecast.mean().is_finite()
                && forecast.sd() > 0.0
                && forecast.bounds.lower <= forecast.bounds.upper;
            assert!(is_sound, "{family}, seed {seed}, row {row}: {forecast:?}");
            // No check on a file may refuse a state that rows can lead to.
            if row % 50 == 49 {
                let reloaded = stream.save(file.path()).and_then(|()| Stream::load(file.path()));
                stream = reloaded.unwrap_or_else(|error| panic!("{family}, seed {seed}: {error}"));
            }
        }
    }
}

/// The last class comes late, and the stream is saved halfway.
fn tells_classes<M: StreamModel>(fresh: Stream<M>) {
    let (mut stream, folder) = (ClassStream::new(fresh).unwrap(), tempfile::tempdir().unwrap());
    let (mut held, mut right, path) = (0, 0, folder.path().join("state"));
    for (row, (x, y)) in readings(Family::Gaussian, 5, 2000).into_iter().enumerate() {
        let label =
            ["low", "middle", "high"][usize::from(y > -0.7) + usize::from(y > 0.7 && row > 300)];
        if row == 1000 {
            stream.save(&path).unwrap();
            assert_eq!(
                ClassStream::<M>::load(&path).unwrap().forecast(&x).unwrap(),
                stream.forecast(&x).unwrap()
            );
        }
        let forecast = stream.observe(&x, Some(label)).unwrap();
        if let Some(class) = stream.position(label).filter(|_| row >= 1000) {
            held += usize::from(forecast.set.unwrap().contains(&class));
            right += usize::from(
                forecast.probabilities.iter().all(|&other| other <= forecast.probabilities[class]),
            );
        }
    }
    assert!(stream.labels().len() == 3 && held >= 950 && right > 750, "{held} held, {right} right");
}

#[test]
fn the_gp() {
    conform(|family, _| StreamingGp::builder().family(family).budget(24).build(2).unwrap());
}

#[test]
fn the_glm() {
    conform(|family, _| StreamingGlm::builder().family(family).build(2).unwrap());
}

#[test]
fn the_network() {
    conform(|family, _| {
        StreamingNetwork::builder()
            .family(family)
            .layers([Layer::Dense(16), Activation::Silu.into()])
            .build(2)
            .unwrap()
    });
}

#[test]
fn a_fitted_model_that_is_corrected() {
    conform(|family, earlier| {
        let (x, y): (Vec<_>, Vec<_>) = earlier.iter().copied().unzip();
        let fitted = Glm::builder(family).fit(Rows::from_arrays(&x).unwrap(), &y).unwrap();
        StreamingGp::builder().family(family).budget(24).build_from(fitted).unwrap()
    });
}

#[test]
fn a_fitted_model_gets_inputs_that_start_late_or_first_move_as_they_are() {
    let x: Vec<[f64; 2]> = (0..60).map(|i| [100.0 + f64::from(i % 7), f64::from(i % 2)]).collect();
    let target =
        |x: &[f64; 2], row: usize| 2.0 * x[0] + 50.0 * x[1] + 0.1 * ((row * row) as f64).sin();
    let y: Vec<f64> = x.iter().zip(0..).map(|(x, row)| target(x, row)).collect();
    let fitted = Glm::builder(Family::Gaussian).fit(Rows::from_arrays(&x).unwrap(), &y).unwrap();
    let mut stream = StreamingGp::builder().build_from(fitted).unwrap();
    stream.observe(&[None, Some(0.0)], 200.0).unwrap();
    for row in 1..60 {
        let x = [100.0 + (row % 7) as f64, f64::from(row > 20)];
        let forecast = stream.observe(&x, target(&x, row)).unwrap();
        assert!(
            (forecast.mean() - target(&x, row)).abs() < 1.0 && !forecast.spike,
            "row {row}: {forecast:?}"
        );
    }
}

#[test]
fn a_mistyped_class_stays_unlikely_and_counts_follow_a_large_step() {
    let mut classes =
        ClassStream::new(StreamingGlm::builder().family(Family::Binomial).build(2).unwrap())
            .unwrap();
    let mut counts = StreamingGp::builder().family(Family::Poisson).build(2).unwrap();
    let mut error = 0.0;
    for (row, (x, y)) in readings(Family::Poisson, 1, 1500).into_iter().enumerate() {
        let forecast = classes
            .observe(&x, Some(if row == 500 { "typo" } else { ["a", "b"][usize::from(y > 2.0)] }))
            .unwrap();
        assert!(
            forecast.probabilities.get(2).is_none_or(|&share| share < 0.1),
            "row {row}: {forecast:?}"
        );
        let y = if row < 500 {
            y
        } else {
            (5000.0 * (0.05 * x[0]).exp() + 70.0 * ((row * row) as f64).sin()).round()
        };
        error += (counts.observe(&x, y).unwrap().mean() - y).abs() * f64::from(row >= 1300) / 200.0;
    }
    assert!(error < 100.0, "{error}");
}
