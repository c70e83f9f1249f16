//! Each way to compress a stream, against the formula that defines it.

use faer::Mat;
use uq_gp::{Changes, CompressedGp, OnlineModel, Prior, Pruning, VariationalGp};
use uq_linalg::Cholesky;

use super::identities::{covariances, inverse, kernel};
use super::*;

const NOISE_SD: f64 = 0.2;

fn compressed(pruning: Pruning, budget: usize, stream: &[Row]) -> CompressedGp {
    let mut gp = CompressedGp::new(Prior::new(kernel(Profile::Matern52), NOISE_SD), budget)
        .unwrap()
        .with_pruning(pruning)
        .unwrap();
    stream.iter().for_each(|(x, y)| _ = gp.observe(x, *y).unwrap());
    gp
}

fn exact(stream: &[Row]) -> ExactGp {
    let (x, y): (Vec<_>, Vec<_>) = stream.iter().copied().unzip();
    let kernel = kernel::stationary(Profile::Matern52).sd(1.7).lengths(&[0.8, 1.5]);
    ExactGp::builder()
        .kernel(kernel)
        .noise_sd(NOISE_SD)
        .mean(0.0)
        .fit(Rows::from_arrays(&x).unwrap(), &y)
        .unwrap()
}

/// The exact posterior as Csató and Opper keep it: K, J = K⁻¹, α and C.
fn dense(stream: &[Row]) -> [Mat<f64>; 4] {
    let x: Vec<_> = stream.iter().map(|row| row.0).collect();
    let k = covariances(&kernel(Profile::Matern52), &x, &x);
    let c = -inverse(&(&k + Mat::<f64>::identity(x.len(), x.len()) * NOISE_SD.powi(2)));
    let alpha = -&c * Mat::from_fn(x.len(), 1, |i, _| stream[i].1);
    [k.clone(), inverse(&k), alpha, c]
}

/// α and C once point `j` is marginalised out.
fn marginalised([_, precision, alpha, c]: &[Mat<f64>; 4], j: usize) -> [Mat<f64>; 2] {
    let (q, own) = (precision.subcols(j, 1) * precision[(j, j)].recip(), c.subcols(j, 1));
    [
        alpha - &q * alpha[(j, 0)],
        c + &q * q.transpose() * c[(j, j)] - &q * own.transpose() - own * q.transpose(),
    ]
}

/// The mean and sd of an observation at point `at`.
fn forecast(k: &Mat<f64>, [alpha, c]: [&Mat<f64>; 2], at: usize) -> (f64, f64) {
    let own = k.subcols(at, 1);
    (
        (own.transpose() * alpha)[(0, 0)],
        (k[(at, at)] + (own.transpose() * c * own)[(0, 0)] + NOISE_SD.powi(2)).sqrt(),
    )
}

fn hellinger((a, s): (f64, f64), (b, t): (f64, f64)) -> f64 {
    let both = s * s + t * t;
    (1.0 - (2.0 * s * t / both).sqrt() * (-(a - b).powi(2) / (4.0 * both)).exp()).max(0.0).sqrt()
}

fn losses(pruning: Pruning, stream: &[Row]) -> Vec<f64> {
    compressed(pruning, 100, stream).dictionary().unwrap().iter().map(|point| point.loss).collect()
}

#[test]
fn mean_square_drops_the_point_whose_mean_moves_least() {
    let stream = readings(1, 13);
    let all @ [k, precision, alpha, _] = &dense(&stream);
    let expected: Vec<f64> = (0..13).map(|j| (alpha[(j, 0)] / precision[(j, j)]).powi(2)).collect();
    assert_all_near(&losses(Pruning::MeanSquare, &stream), &expected, 1e-6);

    let weakest = (0..13).min_by(|&a, &b| expected[a].total_cmp(&expected[b])).unwrap();
    let ([mean, covariance], pruned) =
        (marginalised(all, weakest), compressed(Pruning::MeanSquare, 12, &stream));
    for (at, (x, _)) in stream.iter().enumerate() {
        let (mean, sd) = forecast(k, [&mean, &covariance], at);
        assert_same(pruned.forecast(x, 0.0).unwrap(), Prediction::normal(mean, sd).unwrap(), 1e-5);
    }
}

#[test]
fn the_weighted_divergence_is_mcintires() {
    let stream = readings(2, 9);
    let [k, precision, alpha, c] = &dense(&stream);
    let (s, log_determinant) = (c + precision, |matrix: &Mat<f64>| {
        Cholesky::new(matrix.as_ref()).unwrap().log_determinant()
    });
    let u = alpha + &s * k * alpha * (alpha.transpose() * k * alpha)[(0, 0)].recip();
    let score = |j: usize| {
        let (q, own) = (precision.subcols(j, 1), s.subcols(j, 1));
        let kept = &u - q * (u[(j, 0)] / precision[(j, j)]);
        let projected = c + q * q.transpose() * precision[(j, j)].recip()
            - own * own.transpose() * s[(j, j)].recip();
        let w = inverse(&(&projected + precision));
        let means = ((&u * 2.0 - alpha - &kept).transpose() * &w * (alpha - &kept))[(0, 0)];
        means + ((c - &projected) * &w).diagonal().column_vector().sum()
            - log_determinant(&s)
            - log_determinant(&w)
    };
    assert_all_near(
        &losses(Pruning::WeightedKl, &stream),
        &(0..9).map(score).collect::<Vec<_>>(),
        1e-4,
    );
}

#[test]
fn a_hellinger_budget_of_zero_is_the_exact_gp_and_any_other_is_kept_to() {
    let (stream, none) = (readings(3, 60), Pruning::Hellinger { tolerance: 0.0 });
    let (whole, exact) = (compressed(none, 100, &stream), exact(&stream));
    readings(4, 9).iter().for_each(|(x, _)| {
        assert_same(whole.forecast(x, 1.0).unwrap(), exact.predict_one(x).unwrap(), 2e-6)
    });

    let all @ [k, _, alpha, c] = &dense(&stream[..12]);
    let distance =
        |j| hellinger(forecast(k, [alpha, c], j), forecast(k, marginalised(all, j).each_ref(), j));
    assert_all_near(&losses(none, &stream[..12]), &(0..12).map(distance).collect::<Vec<_>>(), 1e-5);

    let sizes = [0.02, 0.1, 0.3].map(|tolerance| {
        let (mut gp, mut sizes) =
            (compressed(Pruning::Hellinger { tolerance }, 500, &[]), Vec::new());
        for (x, y) in readings(5, 2000) {
            let mut unpruned = gp.clone().with_pruning(none).unwrap();
            let [a, b] = [&mut gp, &mut unpruned].map(|own| {
                own.observe(&x, y).unwrap();
                own.forecast(&x, 0.0).map(|own| (own.mean(), own.sd())).unwrap()
            });
            // Earlier drops may have moved the newest point's share, but not the forecast there.
            assert!(hellinger(a, b) <= tolerance + 1e-5, "{} at {tolerance}", hellinger(a, b));
            sizes.push(gp.points());
        }
        assert!(sizes[1999] < sizes[999] * 5 / 4, "{} and then {}", sizes[999], sizes[1999]);
        sizes[1999]
    });
    assert!(500 > sizes[0] && sizes[0] > sizes[1] && sizes[1] > sizes[2], "{sizes:?}");
}

#[test]
fn oldest_first_keeps_the_latest_inputs() {
    let stream = readings(6, 50);
    let kept = compressed(Pruning::Oldest, 7, &stream).dictionary().unwrap();
    assert!(
        kept.iter().map(|point| &point.input[..]).eq(stream[43..].iter().map(|row| &row.0[..]))
    );
}

#[test]
fn every_rule_holds_its_budget_through_retuning_and_a_reload() {
    let (stream, folder) = (readings(7, 1200), tempfile::tempdir().unwrap());
    for pruning in [
        Pruning::MeanSquare,
        Pruning::WeightedKl,
        Pruning::Hellinger { tolerance: 0.05 },
        Pruning::Oldest,
    ] {
        let mut gp = StreamingGp::builder().budget(24).pruning(pruning).build(2).unwrap();
        let observe = |(x, y): &Row| {
            let forecast = gp.observe(x, *y).unwrap();
            assert!(gp.model().compressed().points() <= 24);
            forecast
        };
        let scores = score(&stream.iter().map(observe).collect::<Vec<_>>(), &stream, 600..1200);
        assert!(scores.rmse < 0.16 && scores.coverage > 0.93, "{pruning:?}: {scores:?}");
        gp.save(folder.path().join("gp")).unwrap();
        let mut again = StreamingGp::load(folder.path().join("gp")).unwrap();
        stream[..50].iter().for_each(|(x, y)| {
            assert_eq!(again.observe(x, *y).unwrap(), gp.observe(x, *y).unwrap())
        });
    }
    assert!(
        StreamingGp::builder()
            .pruning(Pruning::Hellinger { tolerance: f64::NAN })
            .build(2)
            .is_err()
    );
}

/// The sum of the bounds of batches of 20.
fn in_batches<'a>(
    gp: &mut VariationalGp,
    stream: &[Row],
    changes: impl Fn(usize) -> Changes<'a>,
) -> f64 {
    let bound = |(batch, rows): (usize, &[Row])| {
        let (x, y): (Vec<_>, Vec<_>) = rows.iter().copied().unzip();
        gp.update_with(Rows::from_arrays(&x).unwrap(), &y, changes(batch)).unwrap()
    };
    stream.chunks(20).enumerate().map(bound).sum()
}

#[test]
fn on_fixed_points_the_variational_bounds_sum_to_the_batch_bound() {
    let (stream, points) =
        (readings(8, 130), readings(9, 15).iter().map(|row| row.0).collect::<Vec<_>>());
    let (mut gp, points) = (
        VariationalGp::new(kernel(Profile::Matern52), NOISE_SD, 15).unwrap(),
        Rows::from_arrays(&points).unwrap(),
    );
    let total = in_batches(&mut gp, &stream, |_| Changes {
        inducing_points: Some(points),
        ..Changes::default()
    });
    let (x, y): (Vec<_>, Vec<_>) = stream.iter().copied().unzip();
    let settings = SparseGp::builder()
        .kernel(kernel::stationary(Profile::Matern52).sd(1.7).lengths(&[0.8, 1.5]))
        .noise_sd(NOISE_SD)
        .mean(0.0);
    let batch = settings.inducing_points(points).fit(Rows::from_arrays(&x).unwrap(), &y).unwrap();
    assert_near(total, batch.log_evidence(), 1e-3);
    x[..9].iter().for_each(|x| assert_same(gp.latent(x).unwrap(), batch.latent(x).unwrap(), 1e-5));
}

#[test]
fn with_every_point_kept_they_sum_to_the_exact_evidence_even_as_the_kernel_changes() {
    let (stream, folder) = (readings(10, 70), tempfile::tempdir().unwrap());
    let mut gp = VariationalGp::new(
        Stationary::new(Profile::Matern32, 0.6, &[2.0, 0.7]).unwrap(),
        NOISE_SD,
        100,
    )
    .unwrap();
    let total = in_batches(&mut gp, &stream, |batch| Changes {
        kernel: (batch == 2).then(|| kernel(Profile::Matern52)),
        ..Changes::default()
    });
    assert_near(total, exact(&stream).log_evidence(), 1e-4);
    gp.save(folder.path().join("gp")).unwrap();
    assert!(
        gp.update(rows(&[0.0; 2], 2), &[f64::NAN]).is_err()
            && gp.update(rows(&[0.0], 1), &[0.0]).is_err()
    );
    assert_eq!(
        VariationalGp::load(folder.path().join("gp")).unwrap().predict_one(&[0.3, 0.1]).unwrap(),
        gp.predict_one(&[0.3, 0.1]).unwrap()
    );
    assert_same(
        gp.predict_one(&[0.3, 0.1]).unwrap(),
        exact(&stream).predict_one(&[0.3, 0.1]).unwrap(),
        1e-5,
    );

    let mut small = VariationalGp::new(kernel(Profile::Matern52), NOISE_SD, 20).unwrap();
    assert!(
        in_batches(&mut small, &stream, |_| Changes::default()) < total
            && small.inducing_points().len() == 40
    );
}
