//! A kernel of your own, in one method: `cargo run -p uq-gp --example own_kernel`.

use uq_gp::kernel::{self, CustomKernel};
use uq_gp::{ExactGp, Model, Rows, Setting};

/// The covariance of a structure that rings at a frequency, and loses its phase over a decay time.
struct Ringing;

impl CustomKernel for Ringing {
    fn covariance(&self, x: &[f64], z: &[f64], parameters: &[f64]) -> f64 {
        let (lag, frequency, decay) = ((x[0] - z[0]).abs(), parameters[0], parameters[1]);
        (-lag / decay).exp() * (std::f64::consts::TAU * frequency * lag).cos()
    }
}

fn main() -> uq_gp::Result<()> {
    let seconds: Vec<f64> = (0..200).map(|i| f64::from(i) / 50.0).collect();
    let strain = |t: &f64| {
        (std::f64::consts::TAU * 3.2 * t + 0.4 * t.sin()).sin() + 0.05 * (1e4 * t * t).sin()
    };
    let strains: Vec<f64> = seconds.iter().map(strain).collect();

    let ringing = kernel::custom("ringing", Ringing)
        .set("frequency", Setting::near(3.0))
        .set("decay", Setting::near(1.0));
    let gp = ExactGp::builder().kernel(ringing).fit(Rows::new(&seconds, 1)?, &strains)?;
    let hertz = gp.kernel().parameters()[1].value;
    println!(
        "rings at {hertz:.2} Hz; at 4.1 s, expect {:.2}",
        gp.predict_one(&[4.1])?.interval(0.95)?
    );
    assert!((hertz - 3.2).abs() < 0.1);
    Ok(())
}

#[test]
fn runs() {
    main().unwrap();
}
