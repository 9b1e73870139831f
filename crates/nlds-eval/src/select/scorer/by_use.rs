//! Valuing a candidate by its forecasts or its free run, and telling a tie.

use super::{Assessment, Scorer};
use crate::select::stepwise::IsCancelled;
use crate::select::validation::{Losses, Validation};
use crate::select::{Candidate, Criterion, HeldOutErrors};
use crate::states_of;
use nlds_model::{Coupling, ModelError};
use nlds_offline::FitError;

/// By use, a candidate that is no worse by BIC ties within this many standard errors. The best of
/// many noisy values owes about that much to luck.
const LUCK: f64 = 3.0;
/// A standard error counts as at most this fraction of the best value, plus one over the root of the
/// held-out rows. One wild stretch inflates it as much as the gap.
const MOST_ERROR: f64 = 0.02;
/// Among forecasts that tie, one is ruled out whose BIC is this far behind the best of theirs: very
/// strong evidence (Kass and Raftery, 1995). In a long record it must also be a gap that matters,
/// which is the second number in each state's log variance.
const DECISIVE: (f64, f64) = (10.0, 0.05);
/// A value by use that is under this is rounding.
const EXACT: f64 = 1e-10;

pub struct UseFigures {
    /// BIC, one step ahead.
    pub information: f64,
    /// How many weights there are, whatever a penalty leaves of them.
    pub weights: usize,
    samples: f64,
    errors: Losses,
}

impl Scorer<'_> {
    pub(super) fn assess_by_use(
        &self,
        validation: &Validation<'_>,
        candidate: &Candidate,
        is_cancelled: IsCancelled<'_>,
    ) -> Result<Assessment, FitError> {
        let (mut losses, mut last) = (validation.no_losses(), None);
        for fold in &validation.folds {
            let candidate = fold.adapt(candidate);
            let modelled = self.data.preprocessed(&candidate.preprocessing)?;
            let fit = candidate.fit(&fold.training, is_cancelled)?;
            let states = states_of(&fit.model, &modelled).map_err(|_| FitError::BlowsUp)?;
            losses = losses.merge(validation.judge(fold, &fit.model, &states));
            last = Some(fit);
        }
        let fit = last.ok_or(ModelError::NoRegressors)?;
        let (count, parameters) = (fit.samples as f64, fit.parameters * self.states.len() as f64);
        let weights = match candidate.design.coupling {
            Coupling::Shared if candidate.penalty.is_none() => parameters.round() as usize,
            _ => {
                fit.model.groups().iter().map(|group| group.states.len() * group.terms.len()).sum()
            }
        };
        let logged =
            candidate.preprocessing.log.iter().filter_map(|&column| self.states.get(column));
        // The Jacobian of the logarithms puts their likelihood in the data's units.
        let jacobian = 2.0 * logged.map(|state| state.mean_logarithm).sum::<f64>();
        let information = self.log_determinant(&fit) + jacobian + count.ln() * parameters / count;
        let (losses, by_use) = (
            validation.scaled(&losses),
            Some(UseFigures { information, weights, samples: count, errors: losses }),
        );
        let value = nlds_linalg::sum(&losses) / losses.len() as f64;
        value
            .is_finite()
            .then_some(Assessment { value, parameters, losses, by_use })
            .ok_or(FitError::BlowsUp)
    }

    /// The error of the candidate that was `found` by use, beside the naive ones.
    pub fn held_out(&self, found: &Assessment) -> Option<HeldOutErrors> {
        let (errors, baselines) =
            (&found.by_use.as_ref()?.errors, &self.validation.as_ref()?.baselines);
        let model_by_state = (0..self.states.len()).map(|state| errors.rmse(state)).collect();
        Some(HeldOutErrors { model: errors.pooled_rmse(), model_by_state, ..baselines.clone() })
    }

    /// How many standard errors of the paired losses `other` is behind `best` by use.
    fn behind(&self, best: &Assessment, other: &Assessment) -> f64 {
        let (count, gap) = (best.losses.len() as f64, other.value - best.value);
        let squares: f64 =
            best.losses.iter().zip(&other.losses).map(|(a, b)| (b - a - gap).powi(2)).sum();
        let most = (MOST_ERROR + (self.scored.len() as f64).sqrt().recip()) * best.value;
        gap / (squares / (count * (count - 1.0))).sqrt().min(most).max(EXACT)
    }

    /// Whether luck could explain the lead of `best` over `other` by use.
    pub fn is_near(&self, best: &Assessment, other: &Assessment) -> bool {
        self.behind(best, other) <= LUCK
    }

    /// Whether the one-step errors of `other` are so much larger than those of any of its `rivals`,
    /// with which it ties by backtest, that it has missed some of the dynamics.
    pub fn is_outdone<'r>(
        &self,
        other: &Assessment,
        mut rivals: impl Iterator<Item = &'r Assessment>,
    ) -> bool {
        let Some(own) = other.by_use.as_ref().filter(|_| self.criterion != Criterion::FreeRun)
        else {
            return false;
        };
        let gap = (DECISIVE.0 / own.samples).max(DECISIVE.1 * self.states.len() as f64);
        rivals.any(|rival| {
            rival.by_use.as_ref().is_some_and(|rival| rival.information + gap < own.information)
        })
    }

    pub(super) fn ties_by_use(&self, best: &Assessment, other: &Assessment) -> bool {
        let [leader, rival] =
            [best, other].map(|found| found.by_use.as_ref().map(|figures| figures.information));
        self.behind(best, other) <= if rival <= leader { LUCK } else { 1.0 }
    }

    /// The criterion, with the steps that the held-out rows had room for.
    pub fn criterion_met(&self) -> Criterion {
        match (self.criterion, &self.validation) {
            (Criterion::Backtest { .. }, Some(validation)) => {
                Criterion::Backtest { steps: validation.steps() }
            }
            (criterion, _) => criterion,
        }
    }
}
