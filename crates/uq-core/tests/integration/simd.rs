//! Vector maths on every instruction set that this machine has.

use uq_core::simd::{InstructionSet, add_scaled, dot};

#[test]
fn exp_is_within_two_ulps_of_libm_on_every_instruction_set() {
    let wide = (0..200_003).map(|i| -708.0 + 1417.78 * f64::from(i) / 200_002.0);
    let inputs: Vec<f64> = wide.chain((-5000..5000).map(|i| f64::from(i) * 1.7e-4)).collect();
    let mut first = None;
    for instructions in InstructionSet::available() {
        let mut values = inputs.clone();
        instructions.exp_in_place(&mut values);
        for (&x, value) in inputs.iter().zip(&values) {
            let ulps = value.to_bits().abs_diff(libm::exp(x).to_bits());
            assert!(ulps <= 2, "{}: exp({x}) is {ulps} ulps off", instructions.name());
        }
        assert!(*first.get_or_insert(values.clone()) == values, "{} differs", instructions.name());
    }
}

#[test]
fn exp_handles_the_ends_of_its_range() {
    const INF: f64 = f64::INFINITY;
    for instructions in InstructionSet::available() {
        let mut values = [[0.0, -INF, -1e300, -709.0, 709.79, 1e300, INF, f64::NAN]; 9];
        instructions.exp_in_place(values.as_flattened_mut());
        for row in values {
            assert_eq!(row[..7], [1.0, 0.0, 0.0, 0.0, INF, INF, INF]);
            assert!(row[7].is_nan());
        }
    }
}

#[test]
fn the_best_instruction_set_is_the_widest_available() {
    let widest = InstructionSet::available().pop().unwrap();
    assert_eq!(InstructionSet::best().name(), widest.name());
}

#[test]
fn dot_and_add_scaled_cover_every_length() {
    for len in 0..70 {
        let values: Vec<f64> = (1..=len).map(f64::from).collect();
        assert_eq!(dot(&values, &[2.0; 70]), f64::from(len * (len + 1)));
        let mut sums = values.clone();
        add_scaled(&mut sums, -1.0, &values);
        assert!(sums.iter().all(|&sum| sum == 0.0));
    }
}

#[test]
fn the_fused_exponential_the_logarithm_and_the_sine_are_accurate() {
    use uq_core::simd::{ln_1p, sin_pi};
    for x in (-7000..7000).map(|i| f64::from(i) / 10.01) {
        for set in InstructionSet::available() {
            assert!(
                (set.run_fused(|math| math.exp(x)) / x.exp() - 1.0).abs() <= 2.0 * f64::EPSILON
            );
        }
        assert!((ln_1p(x.exp()) / x.exp().ln_1p() - 1.0).abs() <= 4.0 * f64::EPSILON, "{x}");
        assert!(
            (sin_pi(x) - (std::f64::consts::PI * (x - 2.0 * (x / 2.0).round())).sin()).abs()
                < 1e-15,
            "{x}"
        );
    }
    assert_eq!([ln_1p(0.0), sin_pi(1e300), sin_pi(4.0)], [0.0; 3]);
}
