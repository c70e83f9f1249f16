//! What is over a limit is refused before any work is done, and the refusal names the limit.

use uq_core::{Family, Result, Rows};
use uq_glm::{Data, Glm, OnlineGlm, StreamingGlm};
use uq_gp::{ExactGp, SparseGp, StreamingGp};
use uq_nn::{Activation, Layer, Method, Network, StreamingNetwork};
use uq_opt::{Newton, Optimiser};
use uq_stream::ClassStream;

#[track_caller]
fn refused<T>(result: Result<T>, limit: &str) {
    let error = result.map(drop).unwrap_err().to_string();
    assert!(error.contains(limit), "{error}");
}

fn wave(len: usize) -> Vec<f64> {
    (0..len).map(|i| (i as f64).sin()).collect()
}

#[test]
fn of_streams() {
    for over in [4097, usize::MAX] {
        refused(StreamingGp::builder().budget(over).build(2), "4096");
        refused(StreamingGp::builder().lags(over).build(2), "32");
        refused(StreamingGp::builder().build(over), "1024");
        refused(StreamingGlm::builder().build(over), "1024");
        refused(StreamingNetwork::builder().build(over), "1024");
        refused(OnlineGlm::builder(Family::Gaussian).build(over), "4,095");
    }
    refused(StreamingNetwork::builder().layers([Layer::Dense(2049)]).build(2), "2,048");
}

#[test]
fn of_gps() -> Result<()> {
    let y = wave(ExactGp::MAX_ROWS + 1);
    let (x, wide) = (Rows::new(&y, 1)?, Rows::new(&y[..1025], 1025)?);
    refused(ExactGp::builder().fit(x, &y), "4.00 GiB");
    refused(ExactGp::builder().memory_limit(u64::MAX).fit(x, &y), "50,000");
    refused(ExactGp::builder().fit(wide, &[0.0]), "1,024");
    refused(SparseGp::builder().inducing(4097).fit(x, &y), "4,096");
    Ok(())
}

#[test]
fn of_networks() -> Result<()> {
    let y = wave(20);
    let x = Rows::new(&y, 1)?;
    let dense = |widths: &[usize]| Network::builder().dense(widths.to_vec(), Activation::Relu);
    refused(dense(&[usize::MAX]).fit(x, &y), "4,194,304");
    refused(dense(&[4096, 4096]).fit(x, &y), "16,777,216 parameters");
    refused(dense(&[1; 513]).fit(x, &y), "1026 layers; expected at most 1,024");
    refused(dense(&[1024, 1024]).ensemble(256).fit(x, &y), "8.00 GiB");
    refused(dense(&[8]).ensemble(257).fit(x, &y), "256");
    refused(dense(&[8]).method(Method::Dropout { draws: 4097 }).fit(x, &y), "4,096");
    refused(dense(&[8]).fit_classes(x, &[1024; 20]), "1,024");
    Ok(())
}

#[test]
fn of_optimisers() {
    refused(Newton::new(&wave(8193)), "8,192");
    refused(Optimiser::builder().batch(usize::MAX).build(&[0.0]), "2^26");
}

#[test]
fn of_classes() -> Result<()> {
    let add = |fresh: StreamingGp, classes: usize| {
        let mut stream = ClassStream::new(fresh)?;
        (0..classes).try_for_each(|class| stream.add_class(&class.to_string(), None))
    };
    let gp = |budget| StreamingGp::builder().family(Family::Binomial).budget(budget).build(2);
    add(gp(1024)?, 256).and(add(gp(4096)?, 20))?;
    refused(add(gp(128)?, 257), "256");
    refused(add(gp(4096)?, 22), "8.00 GiB");

    let (x, classes): (_, Vec<usize>) = (wave(5000), (0..5000).map(|row| row % 200).collect());
    let x = Rows::new(&x, 1)?;
    refused(SparseGp::builder().inducing(4096).fit_classes(x, &classes), "8.00 GiB");
    let classes: Vec<f64> = (0..5000).map(|row| f64::from(row % 257)).collect();
    refused(Glm::builder(Family::Binomial).fit_classes_data(&Data::new(x, &classes)), "256");
    Ok(())
}
