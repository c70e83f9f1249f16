use faer::Mat;
use uq_gp::{CompressedGp, KeptPoint, OnlineModel, Prior};
use uq_linalg::Cholesky;

use super::*;

/// The dictionary's jitter of 1e-8 limits how closely the identities hold.
const TOLERANCE: f64 = 2e-6;

pub(super) fn kernel(shape: Profile) -> Stationary {
    Stationary::new(shape, 1.7, &[0.8, 1.5]).unwrap()
}

pub(super) fn covariances(kernel: &Stationary, a: &[[f64; 2]], b: &[[f64; 2]]) -> Mat<f64> {
    Mat::from_fn(a.len(), b.len(), |i, j| kernel.covariance(&a[i], &b[j]).unwrap())
}

pub(super) fn inverse(matrix: &Mat<f64>) -> Mat<f64> {
    Cholesky::new(matrix.as_ref()).unwrap().inverse()
}

/// The last of some jointly Gaussian values, given the others.
fn conditional(covariance: &Mat<f64>, mean: f64, others: &[Row]) -> Prediction {
    let n = others.len();
    let weights =
        covariance.submatrix(n, 0, 1, n) * inverse(&covariance.submatrix(0, 0, n, n).to_owned());
    let shift: f64 = (0..n).map(|i| weights[(0, i)] * (others[i].1 - mean)).sum();
    let explained: f64 = (0..n).map(|i| weights[(0, i)] * covariance[(n, i)]).sum();
    Prediction::normal(mean + shift, (covariance[(n, n)] - explained).sqrt()).unwrap()
}

fn full_prior() -> Prior {
    let mut prior = Prior::new(kernel(Profile::Matern52), 0.2);
    (prior.mean, prior.centre, prior.height_sd, prior.slope_sds) =
        (0.4, vec![0.3, -1.0], 0.8, vec![0.5, 0.2]);
    prior
}

#[test]
fn with_room_for_every_point_it_is_the_exact_gp() {
    for shape in PROFILES {
        let mut exact = ExactGp::builder()
            .kernel(kernel::stationary(shape).sd(1.7).lengths(&[0.8, 1.5]))
            .noise_sd(0.2)
            .mean(0.0)
            .fit(rows(&[], 2), &[])
            .unwrap();
        let mut compressed = CompressedGp::new(Prior::new(kernel(shape), 0.2), 100).unwrap();
        let mut rows = readings(1, 90);
        rows.extend_from_within(..10);
        for (x, y) in rows {
            assert_same(compressed.latent(&x, 1.0).unwrap(), exact.latent(&x).unwrap(), TOLERANCE);
            assert_same(
                compressed.observe(&x, y).unwrap(),
                exact.observe(&x, y).unwrap(),
                TOLERANCE,
            );
        }
    }
}

#[test]
fn with_everything_switched_off_the_streaming_gp_is_the_exact_gp_plus_a_constant() {
    let plain = StreamingGp::builder()
        .scaling(false)
        .tuning(false)
        .calibration(uq_gp::Calibration::None)
        .guard(false)
        .lags(0)
        .seasonal(false);
    let mut gp = plain
        .linear(false)
        .memory(f64::INFINITY)
        .lengths(&[0.8, 1.5])
        .signal_sd(1.7)
        .noise_sd(0.2)
        .build(2)
        .unwrap();
    let (rows, constant) = (readings(2, 60), gp.model().compressed().prior().height_sd.powi(2));
    let x: Vec<_> = rows.iter().map(|row| row.0).collect();
    let mut covariance =
        covariances(&kernel(Profile::Matern52), &x, &x) + Mat::from_fn(60, 60, |_, _| constant);
    for (i, (x, y)) in rows.iter().enumerate() {
        covariance[(i, i)] += 0.04;
        assert_same(
            gp.observe(x, *y).unwrap().prediction,
            conditional(&covariance, 0.0, &rows[..i]),
            TOLERANCE,
        );
    }
}

#[test]
fn on_a_fixed_dictionary_it_is_the_batch_fitc_fit_in_any_order() {
    let (kernel, rows) = (kernel(Profile::Matern52), readings(3, 201));
    let (x, mut z): (Vec<_>, Vec<_>) =
        (rows.iter().map(|row| row.0).collect(), readings(4, 12).iter().map(|row| row.0).collect());
    let cross = covariances(&kernel, &x, &z);
    let mut fitc = &cross * inverse(&covariances(&kernel, &z, &z)) * cross.transpose();
    (0..201).for_each(|i| fitc[(i, i)] = 1.7 * 1.7 + 0.04);
    // A repeated point adds nothing.
    z.push(z[0]);
    for stride in [1, 77] {
        let mut gp = CompressedGp::with_dictionary(
            Prior::new(kernel.clone(), 0.2),
            Rows::from_arrays(&z).unwrap(),
        )
        .unwrap();
        (0..200).map(|i| rows[i * stride % 200]).for_each(|(x, y)| _ = gp.observe(&x, y).unwrap());
        assert_same(
            gp.forecast(&x[200], 1.0).unwrap(),
            conditional(&fitc, 0.0, &rows[..200]),
            TOLERANCE,
        );
    }
}

#[test]
fn with_forgetting_it_is_the_exact_gp_with_the_time_decaying_kernel() {
    let (mut prior, rows) = (full_prior(), readings(5, 80));
    (prior.curve_memory, prior.plane_memory, prior.level_sd, prior.level_memory) =
        (30.0, 100.0, 0.3, 0.7);
    let time = |i: usize| (i + i * i / 20) as f64;
    let covariance = Mat::from_fn(80, 80, |i, j| {
        let (a, b, kept) =
            (rows[i].0, rows[j].0, |memory: f64| (-(time(i) - time(j)).abs() / memory).exp());
        let plane = 0.64 + 0.25 * (a[0] - 0.3) * (b[0] - 0.3) + 0.04 * (a[1] + 1.0) * (b[1] + 1.0);
        prior.kernel.covariance(&a, &b).unwrap() * kept(30.0)
            + plane * kept(100.0)
            + 0.09 * kept(0.7)
            + 0.04 * f64::from(i == j)
    });
    let mut gp = CompressedGp::new(prior, 80).unwrap();
    for (i, (x, y)) in rows.iter().enumerate() {
        let update = gp.prepare_update(x, time(i) - time(i.saturating_sub(1))).unwrap();
        let forecast = *update.get_forecast();
        update.learn(Some(uq_gp::Observation::new(*y))).unwrap();
        assert_same(forecast, conditional(&covariance, 0.4, &rows[..i]), TOLERANCE);
    }
}

#[test]
fn with_room_for_every_point_retuning_equals_having_started_so() {
    let mut other = Prior::new(Stationary::new(Profile::Matern52, 0.9, &[1.1, 0.9]).unwrap(), 0.35);
    (other.mean, other.centre, other.height_sd, other.slope_sds) =
        (-1.0, vec![1.0, 0.5], 1.5, vec![0.1, 0.6]);
    let [mut old, mut new] =
        [full_prior(), other.clone()].map(|prior| CompressedGp::new(prior, 100).unwrap());
    for (x, y) in readings(6, 40) {
        (_, _) = (old.observe(&x, y).unwrap(), new.observe(&x, y).unwrap());
    }
    let mut retuned = old.retuned(other).unwrap();
    for (x, y) in readings(7, 60) {
        assert_same(retuned.observe(&x, y).unwrap(), new.observe(&x, y).unwrap(), 5.0 * TOLERANCE);
    }
}

/// The same filter on the function's values at the points, with every step done densely.
struct Dense {
    kernel: Stationary,
    points: Vec<[f64; 2]>,
    mean: Mat<f64>,
    covariance: Mat<f64>,
}

impl Dense {
    fn prior(&self, points: &[[f64; 2]]) -> Mat<f64> {
        covariances(&self.kernel, points, points)
    }

    /// The posterior at `new` points, given that at the present points among `kept`.
    fn extended(&self, kept: &[[f64; 2]], new: &[[f64; 2]]) -> (Mat<f64>, Mat<f64>) {
        let pick = Mat::from_fn(kept.len(), self.points.len(), |i, j| {
            f64::from(kept[i] == self.points[j])
        });
        let map = covariances(&self.kernel, new, kept) * inverse(&self.prior(kept));
        let explained = self.prior(kept) - &pick * &self.covariance * pick.transpose();
        (&map * pick * &self.mean, self.prior(new) - &map * explained * map.transpose())
    }

    fn step(&mut self, points: Vec<[f64; 2]>, (x, y): Row, retention: f64) {
        self.mean *= retention;
        self.covariance = retention.powi(2) * (&self.covariance - self.prior(&self.points))
            + self.prior(&self.points);
        let kept: Vec<_> =
            points.iter().copied().filter(|point| self.points.contains(point)).collect();
        let (mean, covariance) = self.extended(&kept, &[&points[..], &[x]].concat());
        let m = points.len();
        let gain = covariance.submatrix(0, m, m, 1) * (covariance[(m, m)] + 0.04).recip();
        self.mean = mean.subrows(0, m) + &gain * (y - mean[(m, 0)]);
        self.covariance =
            covariance.submatrix(0, 0, m, m) - gain * covariance.submatrix(m, 0, 1, m);
        self.points = points;
    }

    /// KL(posterior ‖ prior) of the value at point j less its prior mean given the others.
    fn gain(&self, j: usize) -> f64 {
        let precision = inverse(&self.prior(&self.points));
        let innovation = precision.subrows(j, 1) * precision[(j, j)].recip();
        let (mean, variance) = (
            (&innovation * &self.mean)[(0, 0)],
            (&innovation * &self.covariance * innovation.transpose())[(0, 0)],
        );
        let prior = precision[(j, j)].recip();
        0.5 * ((variance + mean * mean) / prior - 1.0 - (variance / prior).ln())
    }
}

#[test]
fn pruning_scores_equal_a_dense_kl_and_the_least_goes() {
    let mut prior = Prior::new(kernel(Profile::Matern32), 0.2);
    prior.curve_memory = 200.0;
    let mut dense = Dense {
        kernel: prior.kernel.clone(),
        points: vec![],
        mean: Mat::zeros(0, 1),
        covariance: Mat::new(),
    };
    let (mut gp, mut pruned) = (CompressedGp::new(prior, 11).unwrap(), 0);
    for row in readings(8, 600) {
        let before = gp.dictionary().unwrap();
        gp.observe(&row.0, row.1).unwrap();
        let points: Vec<[f64; 2]> =
            gp.dictionary().unwrap().iter().map(|point| [point.input[0], point.input[1]]).collect();
        if let Some(gone) = dense.points.iter().position(|point| !points.contains(point)) {
            // The row itself ages each point by one, or lifts its discount.
            let least = before[gone].gain * before[gone].discount;
            assert!(before.iter().all(|point| least <= 1.1 * point.gain));
            let far =
                |point: &&KeptPoint| dense.kernel.covariance(&point.input, &row.0).unwrap() < 0.1;
            assert!(
                before.iter().filter(far).all(|point| least <= 1.1 * point.gain * point.discount)
            );
            pruned += 1;
        }
        dense.step(points, row, (-1.0f64 / 200.0).exp());
        assert!(dense.points.len() <= 11);
        for (j, point) in gp.dictionary().unwrap().into_iter().enumerate() {
            assert_near(point.gain, dense.gain(j), 1e-5);
        }
    }
    assert!(pruned > 20, "only {pruned} points were pruned");
}

#[test]
fn pruning_beats_a_batch_fit_on_random_points() {
    let mut rng = seeded(9);
    let mut row = |_| {
        let x: [f64; 3] = std::array::from_fn(|_| normal(&mut rng));
        (x, (2.0 * x[0]).sin() * x[1].cos() + (x[1] * x[2]).tanh() + 0.1 * normal(&mut rng))
    };
    let rows: Vec<_> = (0..6000).map(&mut row).collect();
    let prior = Prior::new(Stationary::new(Profile::Rbf, 1.0, &[0.9, 1.2, 1.5]).unwrap(), 0.15);
    let random: Vec<_> = rows[..48].iter().map(|row| row.0).collect();
    let models = [
        CompressedGp::new(prior.clone(), 48),
        CompressedGp::with_dictionary(prior, Rows::from_arrays(&random).unwrap()),
    ];
    let [pruned, random] = models.map(Result::unwrap).map(|mut gp| {
        rows[..5000].iter().for_each(|(x, y)| _ = gp.observe(x, *y).unwrap());
        rows[5000..]
            .iter()
            .map(|(x, y)| (gp.forecast(x, 1.0).unwrap().mean() - y).powi(2))
            .sum::<f64>()
            .sqrt()
    });
    assert!(pruned < 0.95 * random, "{pruned} against {random}");
}

#[test]
fn an_ill_conditioned_dictionary_stays_accurate_over_a_long_stream() {
    let prior = Prior::new(Stationary::new(Profile::Rbf, 100.0, &[1.0]).unwrap(), 0.1);
    let (mut gp, mut rng) = (CompressedGp::new(prior, 24).unwrap(), seeded(10));
    for row in 0..200_000 {
        let x = 3.0 * (f64::from(row) * 1e-3).sin() + rng.random::<f64>();
        let forecast = gp.observe(&[x], x.sin() + 0.1 * normal(&mut rng)).unwrap();
        assert!(
            (forecast.mean() - x.sin()).abs()
                < if row < 50_000 { 5.0 * forecast.sd() } else { 0.05 },
            "row {row}"
        );
    }
}
