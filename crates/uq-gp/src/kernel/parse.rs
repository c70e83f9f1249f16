//! Kernels as text.

use uq_core::{Error, Result};

use super::{Form, Kernel, MAX_TERMS, Setting, Term};

impl Kernel {
    /// Reads an expression such as `matern52(load, speed, length=1..50) * periodic(hour) + linear`.
    ///
    /// Terms are named as the functions of [`kernel`](super). In brackets come any inputs, by their
    /// names in `inputs` and in double quotes if they hold punctuation; then any `parameter=value`, where
    /// the value is a [`Setting`] or a list such as `[1, ~2]`. `shared_length` and `origin` are set in the
    /// same way. A name that `inputs` repeats stands for all those inputs.
    ///
    /// # Errors
    /// If the text is malformed, or names an unknown term or input.
    pub fn parse(text: &str, inputs: &[impl AsRef<str>]) -> Result<Self> {
        let inputs = inputs.iter().map(AsRef::as_ref).collect();
        let mut parser = Parser { text, rest: text, inputs, factors: 0 };
        let kernel = parser.sum()?;
        if parser.rest.trim().is_empty() {
            Ok(kernel)
        } else {
            Err(parser.error("expected + or *"))
        }
    }
}

struct Parser<'a> {
    text: &'a str,
    rest: &'a str,
    inputs: Vec<&'a str>,
    factors: usize,
}

impl<'a> Parser<'a> {
    fn sum(&mut self) -> Result<Kernel> {
        let mut sum = self.product()?;
        while self.take('+') {
            sum = sum + self.product()?;
        }
        Ok(sum)
    }

    fn product(&mut self) -> Result<Kernel> {
        let mut product = self.factor()?;
        while self.take('*') {
            product = product * self.factor()?;
        }
        Ok(product)
    }

    fn factor(&mut self) -> Result<Kernel> {
        self.factors += 1;
        if self.factors > 2 * MAX_TERMS {
            return Err(self.error(format!("a kernel may have up to {MAX_TERMS} terms")));
        }
        if self.take('(') {
            let inner = self.sum()?;
            return self.expect(')').map(|()| inner);
        }
        let (before, name) = (self.rest, self.until(|c| !c.is_alphanumeric() && c != '_'));
        let Some(form) =
            Form::BUILT_IN.into_iter().find(|form| form.name().eq_ignore_ascii_case(name))
        else {
            self.rest = before;
            let names = Form::BUILT_IN.each_ref().map(Form::name).join(", ");
            return Err(self.error(format!("expected one of {names}")));
        };
        let mut term = Term::new(form);
        if self.take('(') && !self.take(')') {
            term = self.argument(term)?;
            while self.take(',') {
                term = self.argument(term)?;
            }
            self.expect(')')?;
        }
        Ok(term.into())
    }

    fn argument(&mut self, mut term: Term) -> Result<Term> {
        let before = self.rest;
        let name = if self.take('"') {
            let name = self.until(|c| c == '"');
            self.expect('"').map(|()| name)?
        } else {
            self.until(|c| ",()=".contains(c))
        };
        if !self.take('=') {
            let matching = |same: fn(&str, &str) -> bool| -> Vec<usize> {
                (0..self.inputs.len()).filter(|&i| same(self.inputs[i], name)).collect()
            };
            let exact = matching(|a, b| a == b);
            let found = if exact.is_empty() {
                matching(|a, b| a.to_lowercase() == b.to_lowercase())
            } else {
                exact
            };
            if found.is_empty() {
                self.rest = before;
                let mut names = self.inputs.clone();
                names.dedup();
                return Err(self
                    .error(format!("expected parameter=value or an input: {}", names.join(", "))));
            }
            term.inputs.get_or_insert_default().extend(found);
            return Ok(term);
        }
        if name == "origin" {
            let number = |text: &str| text.parse().map_err(|_| format!("`{text}` is not a number"));
            return Ok(term.origin(&self.values(number)?));
        }
        let settings =
            self.values(|text| text.parse::<Setting>().map_err(|error| error.to_string()))?;
        term.shared_length |= name == "shared_length";
        let name = if name == "shared_length" { "length" } else { name };
        if term.settings.iter().any(|(known, _)| known == name) {
            self.rest = before;
            return Err(self.error(format!("{name} is set twice")));
        }
        // Each is compared with all before it, and no term has so many.
        if term.settings.len() >= 8 {
            self.rest = before;
            return Err(self.error("too many parameters for one term"));
        }
        Ok(term.set_each(name, &settings))
    }

    /// One value, or a list in square brackets.
    fn values<T>(&mut self, read: impl Fn(&str) -> Result<T, String>) -> Result<Vec<T>> {
        let (listed, mut values) = (self.take('['), Vec::new());
        while values.is_empty() || listed && self.take(',') {
            let (before, text) = (self.rest, self.until(|c| ",)]".contains(c)));
            values.push(read(text).map_err(|problem| {
                self.rest = before;
                self.error(problem)
            })?);
        }
        if listed { self.expect(']').map(|()| values) } else { Ok(values) }
    }

    fn until(&mut self, ends: impl Fn(char) -> bool) -> &'a str {
        let rest = self.rest.trim_start();
        let (word, rest) = rest.split_at(rest.find(ends).unwrap_or(rest.len()));
        self.rest = rest;
        word.trim_end()
    }

    fn take(&mut self, mark: char) -> bool {
        self.rest.trim_start().strip_prefix(mark).map(|rest| self.rest = rest).is_some()
    }

    fn expect(&mut self, mark: char) -> Result<()> {
        if self.take(mark) { Ok(()) } else { Err(self.error(format!("expected `{mark}`"))) }
    }

    fn error(&self, problem: impl AsRef<str>) -> Error {
        let rest = self.rest.trim_start();
        let (at, problem) =
            (self.text.chars().count() - rest.chars().count() + 1, problem.as_ref());
        let place = match rest.chars().take(12).collect::<String>() {
            found if found.is_empty() => "its end".into(),
            found => format!("character {at} (`{found}`)"),
        };
        Error::Settings(format!("in the kernel, at {place}: {problem}"))
    }
}
