//! The CO₂ model of Rasmussen and Williams (2006, section 5.4.3), fitted up to 1991 and checked on the
//! ten years after: `cargo run --release -p uq-gp --example mauna_loa`.
//!
//! The data are monthly means, in ppm, of the public-domain weekly series that statsmodels ships:
//! C. D. Keeling and T. P. Whorf (2004), Carbon Dioxide Information Analysis Center.

use std::error::Error;

use uq_gp::{ExactGp, Model, Rows, Scores, Setting, kernel};

fn main() -> Result<(), Box<dyn Error>> {
    let (mut years, mut co2) = (Vec::<f64>::new(), Vec::<f64>::new());
    for (year, ppm) in
        include_str!("mauna_loa.csv").lines().skip(1).filter_map(|line| line.split_once(','))
    {
        years.push(year.parse()?);
        co2.push(ppm.parse()?);
    }
    let known = years.partition_point(|&year| year < 1992.0);

    // The starting values only say which term plays which part.
    let near = Setting::near;
    let trend = kernel::rbf().sd(near(50.0)).length(near(50.0));
    let season = kernel::rbf().sd(near(2.0)).length(near(100.0)) * kernel::periodic().period(1.0);
    let irregularities = kernel::rational_quadratic().sd(near(0.5)).length(near(1.0));
    let weather = kernel::rbf().sd(near(0.1)).length(near(0.1));
    let settings = ExactGp::builder().kernel(trend + season + irregularities + weather);
    let gp = settings.fit(Rows::new(&years[..known], 1)?, &co2[..known])?;

    println!("{}, log evidence {:.1}", gp.kernel().formula(), gp.log_evidence());
    let parts = ["trend", "season's decay", "season", "irregularities", "weather"];
    for parameter in gp.kernel().parameters().iter().chain([gp.noise_sd()]) {
        let part = parameter.term.map_or("", |term| parts[term]);
        println!("{part:>16} {:<9}{:.3}", parameter.name, parameter.value);
    }

    let mut scores = Scores::new(0.95)?;
    for (month, (&year, &ppm)) in years.iter().zip(&co2).skip(known).enumerate() {
        let prediction = gp.predict_one(&[year])?;
        scores.push(&prediction, ppm)?;
        if month % 12 == 0 {
            println!(
                "{:.0}: {ppm:.1} ppm, expected in {:.1}",
                year.floor(),
                prediction.interval(0.95)?
            );
        }
    }
    let scores = scores.summary().ok_or("there are no later months")?;
    println!(
        "over {} months: RMSE {:.2} ppm, {:.0}% covered",
        scores.rows,
        scores.rmse,
        100.0 * scores.coverage
    );
    assert!(scores.rmse < 3.0);
    Ok(())
}

#[test]
fn runs() {
    main().unwrap();
}
