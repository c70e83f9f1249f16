//! What a network and a classifier have in common.

pub(crate) mod classifier;
pub(crate) mod description;
pub(crate) mod network;
mod shared;

use serde::{Deserialize, Serialize};
use uq_core::{ColumnNames, Error, ModelFile, Observation, Prediction, Result, Rows, check};

use crate::head::Head;
use crate::migration::migrate_fitted_network;
use crate::pass::Pass;
use crate::scaling::{FARTHEST, Scaling};
use crate::stack::Stack;
use crate::uncertainty::belief::Belief;
use crate::uncertainty::committee::{Committee, Doubt};
use crate::{Corrections, Method, Training, Uncertainty, Weights};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Fitted {
    pub(crate) stack: Stack,
    pub(crate) head: Head,
    pub(crate) scaling: Scaling,
    pub(crate) members: Vec<Vec<f32>>,
    pub(crate) doubt: Doubt,
    pub(crate) calibration: Corrections,
    pub(crate) training: Vec<Training>,
    #[serde(deserialize_with = "uq_core::file::count")]
    pub(crate) rows: u64,
    pub(crate) left_out: u64,
    pub(crate) explained: f64,
    pub(crate) names: Option<ColumnNames>,
}

impl Fitted {
    pub(crate) fn inputs(&self) -> usize {
        self.stack.input().size()
    }

    pub(crate) fn committee(&self) -> Committee<'_> {
        let members = self.members.iter().map(Vec::as_slice).collect();
        Committee { stack: &self.stack, head: self.head, members, doubt: &self.doubt }
    }

    pub(crate) fn map<T: Send>(
        &self,
        rows: Rows<'_>,
        finish: impl Fn(Belief) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        check::length("number of inputs", self.inputs(), rows.width())?;
        let fill = |row, into: &mut [f32]| self.scaling.encode(rows.row(row), FARTHEST, into);
        self.committee().map(rows.len(), fill, finish)
    }

    pub(crate) fn belief(&self, x: &[f64]) -> Result<Belief> {
        check::vector("input", x, self.inputs())?;
        Ok(self.map(Rows::new(x, x.len())?, Ok)?.swap_remove(0))
    }

    pub(crate) fn predict(&self, belief: &Belief) -> Result<(Prediction, Uncertainty)> {
        self.calibration.predict(self.head, self.scaling.target, belief)
    }

    /// `x` and the observation have been checked.
    pub(crate) fn learn(&mut self, x: &[f64], observation: Observation) -> Result<()> {
        let Doubt::LastLayer(layer) = &mut self.doubt else {
            return Err(Error::Unsupported {
                operation: "learn a row after the fit",
                reason: "only Laplace's method supports it; fit with that `method`".into(),
            });
        };
        let (mut pass, scale) = (Pass::for_prediction(&self.stack, 1), self.scaling.target);
        pass.inputs(1).for_each(|into| self.scaling.encode(x, FARTHEST, into));
        pass.forward(&self.members[0], 0);
        let (target, extra) = (
            self.head.target(scale, observation.target),
            observation.extra_variance / scale.spread.powi(2),
        );
        for (outputs, features) in pass.outputs().zip(pass.features()) {
            layer.learn(self.head, outputs, features, target, extra.min(f64::MAX))?;
        }
        self.rows += 1;
        Ok(())
    }

    fn method(&self) -> Method {
        match self.doubt {
            Doubt::Members => Method::Ensemble { members: self.members.len() },
            Doubt::Dropout { draws, .. } => Method::Dropout { draws },
            Doubt::LastLayer(_) => Method::Laplace,
        }
    }

    pub(crate) fn weights(&self, member: usize) -> Result<Weights> {
        check::index(member, self.members.len())?;
        let mut parameters = self.members[member].clone();
        if let Doubt::LastLayer(layer) = &self.doubt {
            layer.add_to(&mut parameters[self.stack.last().parameters.clone()]);
        }
        Ok(Weights::of(&self.stack, &parameters, &self.scaling))
    }

    /// `suits` says whether the head is one of this kind of model's.
    pub(crate) fn load(file: &ModelFile, kind: &str, suits: fn(Head) -> bool) -> Result<Self> {
        file.decode(kind, migrate_fitted_network, |saved: Self| {
            check::parameter(
                "the number of outputs",
                saved.head.outputs() as f64,
                suits(saved.head),
                "that of its kind",
            )?;
            saved.validate().map(|()| saved)
        })
    }

    pub(crate) fn validate(&self) -> Result<()> {
        self.method().check()?;
        self.calibration.validate()?;
        check::length("networks", self.method().networks(), self.members.len())?;
        check::length("outputs", self.head.outputs(), self.stack.outputs())?;
        check::length("scales", self.stack.input().channels(), self.scaling.inputs.len())?;
        self.scaling.validate()?;
        check::names(self.names.as_ref(), self.inputs())?;
        for member in &self.members {
            check::length("parameters", self.stack.parameters(), member.len())?;
            member.iter().try_for_each(|&value| check::value("a parameter", value.into()))?;
        }
        match &self.doubt {
            Doubt::LastLayer(layer) => layer.validate(&self.stack, self.head),
            _ => Ok(()),
        }
    }
}
