//! The fits of groups of states, and the one model that they make together.

use std::collections::BTreeSet;

use nlds_linalg::Mat;
use nlds_model::{
    Equation, Group, LinearPredictor, Model, Noise, Request, Scaling, Source, Statistics,
};

use crate::inference::EquationInference;
use crate::minimum::Minimum;
use crate::{Errors, Fit, FitError, Inference, Penalty, Stop};

/// One group's fit. Its matrices have a row per state of the group, and a column per term.
pub struct GroupFit {
    pub group: Group,
    pub weights: Mat<f64>,
    pub noise: Noise,
    pub stop: Stop,
    /// In these three, states and terms are counted within the group.
    pub dropped: Vec<usize>,
    pub unbounded: Vec<(usize, usize)>,
    pub exact: Vec<usize>,
    pub parameters: f64,
}

impl GroupFit {
    pub fn new(group: &Group, minimum: &Minimum<'_>) -> Self {
        let Minimum { problem, solution, .. } = minimum;
        Self {
            group: Group { family: problem.preconditioner.family, ..group.clone() },
            weights: problem.in_data_units(solution.weights.as_ref()),
            stop: solution.stop,
            dropped: problem.preconditioner.dropped.clone(),
            unbounded: solution.unbounded.clone(),
            exact: problem.equations().into_iter().filter(|&at| minimum.is_exact(at)).collect(),
            parameters: minimum.parameters,
            noise: minimum.noise.clone(),
        }
    }
}

impl Fit {
    /// With what is known of the equations of each group, if that is of all.
    pub(crate) fn with_inference(
        mut self,
        kind: Errors,
        groups: Option<Vec<Vec<EquationInference>>>,
    ) -> Self {
        for (Group { states, terms, .. }, equations) in
            self.model.groups().iter().zip(groups.iter().flatten())
        {
            for found in equations {
                self.unbounded.extend(
                    found.unbounded.iter().map(|&term| (states[found.equation], terms[term])),
                );
            }
        }
        self.unbounded.sort_unstable();
        self.unbounded.dedup();
        Self { inference: groups.map(|groups| Inference::new(&self.model, kind, groups)), ..self }
    }
}

/// All `fits` as one, with no standard errors yet.
pub fn join(
    source: &dyn Source,
    fits: &[GroupFit],
    penalty: Penalty,
    passes: usize,
) -> Result<Fit, FitError> {
    let model = joint_model(source, fits)?;
    let (mut dropped, mut unbounded, mut exact) =
        (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
    let mut spent = 0.0;
    for fit @ GroupFit { group: Group { states, terms, .. }, .. } in fits {
        dropped.extend(fit.dropped.iter().map(|&term| terms[term]));
        unbounded.extend(fit.unbounded.iter().map(|&(state, term)| (states[state], terms[term])));
        exact.extend(fit.exact.iter().map(|&state| states[state]));
        spent += fit.parameters * states.len() as f64;
    }
    let stop = fits.iter().map(|fit| fit.stop).find(|&stop| stop != Stop::Converged);
    Ok(Fit {
        penalty,
        inference: None,
        stop: stop.unwrap_or(Stop::Converged),
        passes,
        samples: source.extent().samples,
        segments: source.extent().segments,
        dropped: dropped.into_iter().collect(),
        unbounded: unbounded.into_iter().collect(),
        exact: exact.into_iter().collect(),
        parameters: spent / model.regressors().states() as f64,
        model,
    })
}

/// The model of all `fits`. With several, the noise's correlations between them take one more pass.
pub fn joint_model(source: &dyn Source, fits: &[GroupFit]) -> Result<Model, FitError> {
    let regressors = source.regressors();
    let states = regressors.states();
    let mut weights = Mat::zeros(states, regressors.count());
    let (mut dispersion, mut degrees_of_freedom) = (vec![0.0; states], vec![0.0; states]);
    let mut equations = Vec::new();
    for fit in fits {
        fit.group.scatter(fit.weights.as_ref(), &mut weights);
        for (index, &state) in fit.group.states.iter().enumerate() {
            dispersion[state] = fit.noise.dispersion[index];
            degrees_of_freedom[state] = (source.extent().samples as f64 - fit.parameters).max(1.0);
            equations.push(Equation { state, link: fit.group.link.clone() });
        }
    }
    let covariance = match fits {
        [only] if only.group.states.is_sorted() => only.noise.covariance.clone(),
        _ => {
            equations.sort_by_key(|equation| equation.state);
            let request = Request::new(regressors, &Scaling::none(regressors));
            let wanted = Statistics { residuals: true, ..Statistics::default() };
            let predictor = LinearPredictor::Weights(weights.transpose().to_owned());
            let sums = source.accumulate(&Request { equations, predictor, wanted, ..request })?;
            let products =
                sums.residuals.map_or_else(|| Mat::zeros(states, states), |sums| sums.products);
            // Zellner and Huang's (1962) divisor, which keeps each group's own variances.
            let divisor =
                |i: usize, j: usize| (degrees_of_freedom[i] * degrees_of_freedom[j]).sqrt();
            Mat::from_fn(states, states, |i, j| products[(i.max(j), i.min(j))] / divisor(i, j))
        }
    };
    let groups = fits.iter().map(|fit| fit.group.clone()).collect();
    Ok(Model::grouped(regressors.clone(), groups, weights, Noise::new(covariance, dispersion))?)
}
