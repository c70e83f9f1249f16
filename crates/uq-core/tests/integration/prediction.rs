//! Distributions against SciPy 1.17, tails included.

use uq_core::{Interval, Prediction, Tails};

/// Degrees of freedom; then `ppf` at 0.6, 0.975 and 1e-12, `cdf(-8)`, `logpdf(1.3)`, and the CRPS of
/// 1.3 by quadrature.
#[rustfmt::skip]
const SCIPY: [(f64, [f64; 6]); 9] = [
    (2.5, [2.814595127485e-01, 3.574654842004e+00, -5.530617407652e+04, 3.828322065522e-03, -1.920357097065e+00, 8.082085203958e-01]),
    (3.0, [2.766706623327e-01, 3.182446305284e+00, -1.033110824429e+04, 2.038288793893e-03, -1.894529437204e+00, 8.085237084274e-01]),
    (30.0, [2.556053649519e-01, 2.042272456301e+00, -1.139721752331e+01, 3.132911237850e-09, -1.776729102009e+00, 8.239166863649e-01]),
    (1e3, [2.534145158395e-01, 1.962339080826e+00, -7.124228925314e+00, 1.713330741196e-15, -1.764319598392e+00, 8.267746324619e-01]),
    (19999.0, [2.533504734326e-01, 1.960082611090e+00, -7.038925544622e+00, 6.557466534116e-16, -1.763957583134e+00, 8.268617503148e-01]),
    (2e4, [2.533504732641e-01, 1.960082605158e+00, -7.038925322417e+00, 6.557449298250e-16, -1.763957582179e+00, 8.268617505443e-01]),
    (1e7, [2.533471098760e-01, 1.959964221767e+00, -7.034492703526e+00, 6.221617401403e-16, -1.763938571302e+00, 8.268663314446e-01]),
    (1e8, [2.533471038098e-01, 1.959964008263e+00, -7.034484713123e+00, 6.221026254115e-16, -1.763938537014e+00, 8.268663397072e-01]),
    (f64::INFINITY, [2.533471031358e-01, 1.959963984540e+00, -7.034483825301e+00, 6.220960574272e-16, -1.763938533205e+00, 8.268663406253e-01]),
];

fn standard(degrees: f64) -> Prediction {
    Prediction::new(0.0, 1.0, Tails::student(degrees).unwrap()).unwrap()
}

#[test]
fn values_equal_scipys() {
    for (degrees, expected) in SCIPY {
        let t = standard(degrees);
        let upper = t.interval(0.95).map(|interval| interval.upper);
        let found = [
            t.quantile(0.6),
            upper,
            t.quantile(1e-12),
            t.cdf(-8.0),
            t.log_density(1.3),
            t.crps(1.3),
        ];
        for (found, expected) in found.map(Result::unwrap).into_iter().zip(expected) {
            assert!(
                (found / expected - 1.0).abs() < 1e-9,
                "{degrees} degrees: {found} for {expected}"
            );
        }
    }
}

#[test]
fn quantiles_invert_the_cdf_everywhere() {
    for degrees in [2.001, 4.0, 50.0, 1e5, 1e300, f64::INFINITY] {
        for probability in [1e-200, 1e-30, 1e-3, 0.3, 0.5 - 1e-12, 0.5, 0.9, 1.0 - 1e-15] {
            let t = standard(degrees);
            let back = t.cdf(t.quantile(probability).unwrap()).unwrap();
            assert!(
                (back / probability - 1.0).abs() < 1e-9,
                "{degrees} degrees: {back} for {probability}"
            );
        }
    }
}

#[test]
fn certainty_and_ignorance_never_give_nan() {
    for sd in [0.0, f64::INFINITY] {
        let p = Prediction::normal(1.0, sd).unwrap();
        let values = [1.0, 9.0]
            .into_iter()
            .flat_map(|y| [p.cdf(y), p.log_density(y), p.crps(y), p.quantile(0.5)]);
        assert!(values.map(Result::unwrap).all(|value| !value.is_nan()));
    }
    assert_eq!(
        Prediction::normal(1.0, f64::INFINITY).unwrap().interval(0.1).unwrap(),
        Interval::EVERYTHING
    );
    assert!(Prediction::normal(f64::NAN, 1.0).is_err() && Prediction::normal(0.0, -1.0).is_err());
    assert!(standard(3.0).interval(95.0).is_err() && Tails::student(0.5).is_err());
}

#[test]
fn intervals_print_with_the_callers_precision() {
    assert_eq!(
        format!("{:.2}", Prediction::normal(20.0, 1.0).unwrap().interval(0.95).unwrap()),
        "[18.04, 21.96]"
    );
}
