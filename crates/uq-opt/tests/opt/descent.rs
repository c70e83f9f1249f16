//! L-BFGS, Newton and gradient descent.

use std::ops::ControlFlow;

use uq_opt::{GradientDescent, Lbfgs, Newton, Stop};

use crate::assert_near;

const INF: f64 = f64::INFINITY;

pub(crate) fn rosenbrock(x: &[f64], gradient: &mut [f64]) -> f64 {
    gradient.fill(0.0);
    let terms = (0..x.len() - 1).map(|i| {
        let (valley, along) = (x[i + 1] - x[i] * x[i], 1.0 - x[i]);
        gradient[i] += -400.0 * valley * x[i] - 2.0 * along;
        gradient[i + 1] += 200.0 * valley;
        100.0 * valley * valley + along * along
    });
    terms.sum()
}

#[test]
fn finds_the_bottom_of_rosenbrocks_valley() {
    for (n, evaluations) in [(2, 70), (20, 200)] {
        let mut search =
            Lbfgs::new(&[-1.2, 1.0].repeat(n / 2)).unwrap().max_evaluations(evaluations);
        assert_eq!(search.minimise(rosenbrock), Stop::Converged);
        assert!(search.best().iter().all(|x| (x - 1.0).abs() < 1e-5));
    }
}

#[test]
fn stays_in_the_box_and_ends_on_its_side() {
    let mut search = Lbfgs::new(&[-5.0, 3.0]).unwrap().bounded(&[-2.0, -INF], &[0.5, INF]).unwrap();
    let stop = search.minimise(|x, gradient| {
        assert!((-2.0..=0.5).contains(&x[0]));
        rosenbrock(x, gradient)
    });
    assert_eq!((stop, search.best()[0]), (Stop::Converged, 0.5));
    assert!((search.best()[1] - 0.25).abs() < 1e-7);
}

#[test]
fn coupled_quadratics_in_boxes_meet_the_optimality_conditions() {
    for case in 1..200 {
        let pull = |i: usize| 6.0 * ((case * (i + 1)) as f64).sin();
        let objective = |x: &[f64], gradient: &mut [f64]| {
            let sum: f64 = x.iter().sum();
            (0..8).for_each(|i| gradient[i] = (1 + i * i) as f64 * x[i] + 5.0 * sum - pull(i));
            (0..8).map(|i| 0.5 * x[i] * (gradient[i] - pull(i))).sum()
        };
        let mut search = Lbfgs::new(&[0.0; 8])
            .unwrap()
            .bounded(&[-0.3; 8], &[0.2; 8])
            .unwrap()
            .max_evaluations(100);
        assert_eq!(search.minimise(objective), Stop::Converged, "case {case}");
        let mut gradient = [0.0; 8];
        objective(search.best(), &mut gradient);
        for (&x, slope) in search.best().iter().zip(gradient) {
            assert!(((x - slope).clamp(-0.3, 0.2) - x).abs() <= 1e-6);
        }
    }
}

#[test]
fn stops_at_once_at_the_optimum() {
    let mut search = Lbfgs::new(&[1.0, 1.0]).unwrap();
    assert_eq!(search.tell(0.0, &[0.0, 0.0]).unwrap(), Some(Stop::Converged));
}

#[test]
fn backs_off_from_nan() {
    let mut search = Lbfgs::new(&[0.3]).unwrap();
    let stop = search.minimise(|x, gradient| {
        gradient[0] = 100.0 - 1.0 / x[0];
        100.0 * x[0] - x[0].ln()
    });
    assert!(stop == Stop::Converged && (search.best()[0] - 0.01).abs() < 1e-9);
}

#[test]
fn failures_keep_the_best_point_and_say_why() {
    let start = || Lbfgs::new(&[-1.2, 1.0]).unwrap();
    assert_eq!(start().minimise(|_, _| f64::NAN), Stop::InvalidStart);

    let mut misled = start();
    let stop = misled.minimise(|x, gradient| {
        gradient.fill(-1.0);
        x[0] + x[1]
    });
    assert_eq!((stop, misled.best()), (Stop::Stalled, &[-1.2, 1.0][..]));

    let mut short = start().max_evaluations(5);
    assert_eq!(short.minimise(rosenbrock), Stop::OutOfEvaluations);
    assert!(short.value() < 24.2 && short.value() == rosenbrock(short.best(), &mut [0.0; 2]));

    let downhill_for_ever = |x: &[f64], gradient: &mut [f64]| {
        gradient.copy_from_slice(&[1.0, 0.0]);
        x[0]
    };
    assert_ne!(start().minimise(downhill_for_ever), Stop::Converged);
    assert!(Lbfgs::new(&[f64::NAN]).is_err() && start().bounded(&[1.0, 0.0], &[0.0, 1.0]).is_err());
}

fn rosenbrock_with_hessian(x: &[f64], gradient: &mut [f64], hessian: &mut [f64]) -> f64 {
    hessian.copy_from_slice(&[
        1200.0 * x[0] * x[0] - 400.0 * x[1] + 2.0,
        0.0,
        -400.0 * x[0],
        200.0,
    ]);
    rosenbrock(x, gradient)
}

#[test]
fn gradient_descent_and_newton_find_the_bottom_too() {
    // The Hessian is indefinite at the second start.
    for start in [[-1.2, 1.0], [0.0, 3.0]] {
        let mut newton = Newton::new(&start).unwrap().tolerance(1e-12).max_evaluations(50);
        assert_eq!(newton.minimise(rosenbrock_with_hessian), Stop::Converged);
        assert_near(newton.best(), &[1.0, 1.0], 1e-12);

        let mut descent = GradientDescent::new(&start).unwrap();
        assert_eq!(descent.minimise(rosenbrock), Stop::Converged);
        assert_near(descent.best(), &[1.0, 1.0], 1e-5);

        let mut boxed = Newton::new(&start).unwrap().bounded(&[-2.0, -INF], &[0.5, INF]).unwrap();
        assert_eq!(boxed.minimise(rosenbrock_with_hessian), Stop::Converged);
        assert_near(boxed.best(), &[0.5, 0.25], 1e-8);
    }
}

#[test]
fn newton_solves_a_badly_scaled_quadratic_in_one_step() {
    let mut search = Newton::new(&[0.0, 0.0]).unwrap();
    let hessian = [2e12, 1.0, 1.0, 1e-12];
    assert_eq!(search.tell(0.0, &[-3e6, -2e-6], &hessian).unwrap(), None);
    assert_near(&[search.trial()[0] * 1e6, search.trial()[1] * 1e-6], &[1.0, 1.0], 1e-14);
    assert!(search.tell(0.0, &[0.0; 2], &[1.0]).is_err());
}

#[test]
fn damping_rescues_a_logistic_fit_on_which_plain_newton_diverges() {
    let rows = [
        (0.0, 0.0, 50.0),
        (0.0, 1.0, 1.0),
        (0.001, 0.0, 50.0),
        (100.0, 0.0, 1.0),
        (-1.0, 0.0, 5.0),
        (-1.0, 1.0, 10.0),
    ];
    let mut search = Newton::new(&[0.0, 0.0]).unwrap().tolerance(1e-12);
    let stop = search.minimise(|w, gradient, hessian| {
        let terms = rows.iter().map(|&(x, y, count): &(f64, f64, f64)| {
            let working = uq_core::Family::Binomial.working(y, w[0] + w[1] * x);
            for (i, power) in [1.0, x].into_iter().enumerate() {
                gradient[i] -= count * working.slope * power;
                hessian[2 * i] += count * working.weight * power;
                hessian[2 * i + 1] += count * working.weight * power * x;
            }
            -count * working.log_density
        });
        terms.sum()
    });
    assert_eq!(stop, Stop::Converged);
    assert_near(search.best(), &[-4.60305022, -5.29634545], 1e-8);
}

#[test]
fn a_cancelled_search_resumes_from_its_file_to_the_same_bits() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let pause = |progress: &uq_opt::Progress| {
        if progress.done == 9 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    let [mut whole, mut parts] = [(); 2].map(|()| Lbfgs::new(&[-1.2, 1.0]).unwrap());
    assert_eq!(parts.minimise_with_progress(rosenbrock, pause), Stop::Cancelled);
    parts.save(file.path()).unwrap();
    assert!(Newton::load(file.path()).is_err());
    let mut parts = Lbfgs::load(file.path()).unwrap();
    assert_eq!(
        (parts.minimise(rosenbrock), parts.best()),
        (whole.minimise(rosenbrock), whole.best())
    );
}

#[test]
fn settings_may_change_after_a_search_has_begun() {
    let mut search = Lbfgs::new(&[-1.2, 1.0]).unwrap().max_evaluations(5);
    assert_eq!(search.minimise(rosenbrock), Stop::OutOfEvaluations);
    search = search.max_evaluations(1000);
    assert_eq!(search.minimise(rosenbrock), Stop::Converged);
    search = search.bounded(&[-2.0, -INF], &[0.5, INF]).unwrap();
    assert_eq!((search.minimise(rosenbrock), search.best()[0]), (Stop::Converged, 0.5));
}

#[test]
fn a_narrow_box_and_a_flat_start_do_not_end_a_search_early() {
    let mut narrow = Lbfgs::new(&[5e-7]).unwrap().bounded(&[0.0], &[1e-6]).unwrap();
    narrow.minimise(|x, gradient| {
        gradient[0] = 2e14 * (x[0] - 1e-7);
        1e14 * (x[0] - 1e-7).powi(2)
    });
    assert_near(narrow.best(), &[1e-7], 1e-15);

    let mut flat = Newton::new(&[720.0]).unwrap();
    let stop = flat.minimise(|x, gradient, hessian| {
        (gradient[0], hessian[0]) = ((0.5 * x[0]).tanh(), 0.5 * (0.5 * x[0]).cosh().powi(-2));
        2.0 * (0.5 * x[0]).cosh().ln()
    });
    assert!(stop == Stop::Converged && flat.best()[0].abs() < 1e-5);
}
