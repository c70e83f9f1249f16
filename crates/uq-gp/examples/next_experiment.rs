//! Finds a reaction's best temperature and time in few experiments, by Thompson sampling:
//! `cargo run --release -p uq-gp --example next_experiment`.

use uq_gp::{ExactGp, Interval, Prediction, Result, Rows};

/// Degrees Celsius, and hours.
type Recipe = [f64; 2];

/// The yield in percent, which the search sees only through noisy experiments. It peaks at 85.
fn true_yield([celsius, hours]: Recipe) -> f64 {
    let (heat, time) = ((celsius - 175.0) / 30.0, (hours - 2.5) / 2.0);
    30.0 + 55.0 * (-heat * heat - time * time - heat * time).exp()
}

/// The next of a seeded sequence of numbers between 0 and 1, for making up data.
fn uniform(seed: &mut u64) -> f64 {
    *seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
    ((*seed >> 12) as f64 + 0.5) / 2f64.powi(52)
}

fn highest(values: &[f64]) -> usize {
    (0..values.len()).max_by(|&a, &b| values[a].total_cmp(&values[b])).expect("there are recipes")
}

/// The best recipe after so many experiments, and a 95% interval for its true yield.
fn search(experiments: u64) -> Result<(Recipe, Interval)> {
    let recipes: Vec<Recipe> = (0..=20)
        .flat_map(|i| (1..=12).map(move |j| [120.0 + 5.0 * f64::from(i), 0.5 * f64::from(j)]))
        .collect();
    let candidates = Rows::from_arrays(&recipes)?;
    let mut seed = 1;
    let mut experiment = |recipe @ [celsius, hours]: Recipe| {
        let measured = Prediction::normal(true_yield(recipe), 1.0)?.quantile(uniform(&mut seed))?;
        println!("{celsius} °C for {hours:.1} h yields {measured:.1}%");
        Ok(measured)
    };

    let mut tried = vec![[140.0, 1.5], [140.0, 5.0], [170.0, 4.0], [200.0, 1.5], [200.0, 5.0]];
    let mut yields = tried.iter().copied().map(&mut experiment).collect::<Result<Vec<f64>>>()?;
    let mut gp = ExactGp::builder().fit(Rows::from_arrays(&tried)?, &yields)?;
    for round in tried.len() as u64..experiments {
        // The peak of one draw from the posterior: each recipe is tried as often as it may be best.
        let next = recipes[highest(&gp.joint(candidates)?.samples(1, round)?[0])];
        tried.push(next);
        yields.push(experiment(next)?);
        // A new fit retunes the kernel, which `observe` would keep.
        gp = ExactGp::builder().fit(Rows::from_arrays(&tried)?, &yields)?;
    }

    let best = recipes[highest(gp.joint(candidates)?.mean())];
    Ok((best, gp.latent(&best)?.interval(0.95)?))
}

fn main() -> Result<()> {
    let ([celsius, hours], expected) = search(25)?;
    println!("use {celsius} °C for {hours:.1} h: its mean yield is in {expected:.1}");
    Ok(())
}

#[test]
fn a_tenth_of_the_recipes_are_enough_to_find_the_peak() {
    let (best, expected) = search(25).unwrap();
    assert!(true_yield(best) > 83.0, "{best:?}");
    assert!(expected.contains(true_yield(best)) && expected.width() < 6.0, "{expected}");
}
