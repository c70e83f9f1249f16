//! Starts and bounds from the data, so that units and origins do not matter.

use std::f64::consts::TAU;

use uq_core::{Error, Moments, Result, Rows, Scale, check};

use super::leaf::Leaf;
use super::periodogram::strongest_period;
use super::{Covariance, Form, Kernel, MAX_TERMS, Parameter, Setting, Term, Tree};

/// The rows that a kernel is to be fitted to.
pub(crate) struct Survey<'a> {
    x: Rows<'a>,
    y: &'a [f64],
    scales: Vec<Scale>,
}

impl<'a> Survey<'a> {
    pub(crate) fn new(x: Rows<'a>, y: &'a [f64]) -> Self {
        let mut moments = vec![Moments::default(); x.width()];
        x.iter().for_each(|row| moments.iter_mut().zip(row).for_each(|(m, &value)| m.push(value)));
        Self { x, y, scales: moments.iter().map(Moments::scale).collect() }
    }

    pub(crate) fn scales(&self) -> &[Scale] {
        &self.scales
    }

    /// `kernel` with every parameter at its start, for a function that varies by about `sd`.
    pub(crate) fn start(&self, kernel: &Kernel, sd: f64) -> Result<Covariance> {
        if kernel.0.leaves().len() > MAX_TERMS {
            return Err(Error::from_argument(
                "kernel",
                "too large",
                format!("at most {MAX_TERMS} terms"),
            ));
        }
        let mut parameters = Vec::new();
        let tree = self.start_part(&kernel.0, Size::Learnt(sd), &mut parameters)?;
        for (term, leaf) in tree.leaves().into_iter().enumerate() {
            parameters[leaf.parameters.clone()].iter_mut().for_each(|p| p.term = Some(term));
        }
        Ok(Covariance { tree, inputs: self.scales.len(), parameters })
    }

    fn start_part(
        &self,
        part: &Tree<Term>,
        size: Size,
        all: &mut Vec<Parameter>,
    ) -> Result<Tree<Leaf>> {
        let mut both = |parts: &[Tree<Term>; 2], [left, right]: [Size; 2]| -> Result<_> {
            Ok(Box::new([
                self.start_part(&parts[0], left, all)?,
                self.start_part(&parts[1], right, all)?,
            ]))
        };
        match part {
            Tree::Sum(parts) => both(parts, [Size::Learnt(size.sd() * 0.75); 2]).map(Tree::Sum),
            Tree::Product(parts) => both(parts, [size, Size::One]).map(Tree::Product),
            Tree::Leaf(term) => (self.start_term(term, size, all).map(Tree::Leaf))
                .map_err(|error| add_term_name(error, term)),
        }
    }

    fn start_term(&self, term: &Term, size: Size, all: &mut Vec<Parameter>) -> Result<Leaf> {
        let mut leaf = self.leaf(term, all.len())?;
        let mut names = term.form.parameters().to_vec();
        for (name, _) in &term.settings {
            match &term.form {
                _ if names.iter().any(|known| known.0 == name) => {}
                Form::Custom(_) => names.push((name, false)),
                _ => {
                    let known = names.iter().map(|known| known.0).collect::<Vec<_>>().join(", ");
                    return Err(Error::from_argument(
                        "kernel",
                        format!("the unknown parameter `{name}`"),
                        format!("one of {known}"),
                    ));
                }
            }
        }
        for (name, per_input) in names {
            let given = term.settings.iter().find(|given| given.0 == name);
            let (given, count) =
                (given.map_or(&[Setting::AUTO][..], |given| &given.1), leaf.count(name, per_input));
            let own_input = per_input && !(leaf.shared_length && name == "length");
            for (k, setting) in one_or_each(name, given, count)?.into_iter().enumerate() {
                let parameter =
                    self.start_parameter(&leaf, name, own_input.then_some(k), setting, size)?;
                all.push(Parameter { input: own_input.then(|| leaf.inputs[k]), ..parameter });
            }
        }
        leaf.parameters.end = all.len();
        Ok(leaf)
    }

    /// The term's leaf, as yet with no parameters.
    fn leaf(&self, term: &Term, first: usize) -> Result<Leaf> {
        let width = self.scales.len();
        let inputs = term.inputs.clone().unwrap_or_else(|| (0..width).collect());
        let wrong = |at: usize| inputs[at] >= width || inputs[..at].contains(&inputs[at]);
        if inputs.is_empty() || term.inputs.is_some() && (0..inputs.len()).any(wrong) {
            let expected = format!("one or more distinct input indices below {width}");
            let indices: Vec<String> = inputs.iter().take(20).map(usize::to_string).collect();
            let ellipsis = if inputs.len() > indices.len() { ", …" } else { "" };
            let found = format!("the inputs [{}{ellipsis}]", indices.join(", "));
            return Err(Error::from_argument("kernel", found, expected));
        }
        let mut scales: Vec<Scale> = inputs.iter().map(|&input| self.scales[input]).collect();
        if let Some(origin) = &term.origin {
            if term.form != Form::Linear {
                return Err(Error::from_argument(
                    "kernel",
                    "an origin",
                    "an origin on a linear term only",
                ));
            }
            if let Some(value) = origin.iter().find(|&&value| !check::is_usable(value)) {
                let expected = "a finite number within ±1e100";
                return Err(Error::from_argument("kernel", format!("origin={value:e}"), expected));
            }
            for (scale, centre) in
                scales.iter_mut().zip(one_or_each("origin", origin, inputs.len())?)
            {
                *scale = Scale { centre, spread: scale.spread.hypot(scale.centre - centre) };
            }
        }
        let (form, shared_length) = (term.form.clone(), term.shared_length);
        Ok(Leaf { form, inputs, scales, shared_length, parameters: first..first })
    }

    /// `k` is the position among the leaf's inputs of the one that the parameter belongs to.
    fn start_parameter(
        &self,
        leaf: &Leaf,
        name: &str,
        k: Option<usize>,
        setting: Setting,
        size: Size,
    ) -> Result<Parameter> {
        let varied = leaf.scales.iter().filter(|scale| !scale.is_flat()).count().max(1) as f64;
        let spread = k.map_or_else(
            || leaf.scales.iter().fold(0.0, |sum: f64, scale| sum.hypot(scale.spread)),
            |k| leaf.scales[k].spread * varied.sqrt(),
        );
        let flat = Scale { centre: 0.0, spread }.is_flat();
        let idle =
            |value: f64| if setting == Setting::AUTO { Setting::fixed(value) } else { setting };
        match (&leaf.form, name, k) {
            (_, "sd", _) if size == Size::One => idle(1.0).resolve(name, 1.0, [1e-4, 1e4]),
            (_, "sd", _) => setting.resolve(name, size.sd(), [1e-5, 1e3]),
            (Form::Custom(_), ..) => {
                let missing = || {
                    Error::from_argument(
                        "kernel",
                        format!("no start for `{name}`"),
                        "a starting value or bounds",
                    )
                };
                setting.resolve(name, setting.hint().ok_or_else(missing)?, [1e-4, 1e4])
            }
            // An input that never varied says nothing, so it is left out.
            (_, "length", _) if flat => idle(f64::INFINITY).resolve(name, 1.0, [1e-5, 1e4]),
            (_, "slope", _) if flat => idle(1e-100).resolve(name, 1.0, [1e-5, 1e4]),
            (_, "period", _) if flat => idle(1.0).resolve(name, 1.0, [1e-5, 1e4]),
            (Form::Periodic, "length", _) => setting.resolve(name, varied.sqrt(), [1e-2, 1e3]),
            (_, "length", _) => setting.resolve(name, spread, [1e-12, 1e4]),
            (_, "slope", _) => setting.resolve(name, size.sd() / spread, [1e-5, 1e3]),
            (_, "period", Some(k)) => {
                let (lower, upper) = setting.bounds().unwrap_or((0.0, f64::INFINITY));
                let series = || {
                    self.x.iter().map(|x| x[leaf.inputs[k]]).zip(self.y.iter().copied()).collect()
                };
                let found = || strongest_period(series(), lower..=upper).unwrap_or(spread);
                let known = setting.hint().filter(|_| !setting.is_open());
                let parameter = setting.resolve(name, known.unwrap_or_else(found), [1e-2, 1e2])?;
                // A small change of period puts the last of many cycles out of step.
                let stiffness = (TAU * spread / parameter.value).clamp(1.0, 1e6);
                Ok(Parameter { guessed: false, stiffness, ..parameter })
            }
            _ => setting.resolve(name, 1.0, [1e-3, 1e3]),
        }
    }
}

/// Prefixes the value in an error about `term` with the term's name.
fn add_term_name(mut error: Error, term: &Term) -> Error {
    if let Error::Argument { found, .. } = &mut error {
        *found = format!("{} with {found}", term.form.name());
    }
    error
}

/// How large a part of a kernel is.
#[derive(Clone, Copy, PartialEq)]
enum Size {
    Learnt(f64),
    /// A later factor of a product.
    One,
}

impl Size {
    fn sd(self) -> f64 {
        if let Self::Learnt(sd) = self { sd } else { 1.0 }
    }
}

fn one_or_each<T: Copy>(name: &str, given: &[T], count: usize) -> Result<Vec<T>> {
    match given {
        [one] => Ok(vec![*one; count]),
        _ if given.len() == count => Ok(given.to_vec()),
        _ => Err(Error::from_argument(
            "kernel",
            format!("{} values of `{name}`", given.len()),
            format!("1 or {count}"),
        )),
    }
}
