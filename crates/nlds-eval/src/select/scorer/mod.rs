//! The scorer: it fits each candidate and values it, always on the same samples.

mod by_use;
mod pilot;

use std::ops::Range;

use nlds_linalg::Whitening;
use nlds_model::one_step::{self, Predicted};
use nlds_model::{Cancellable, Design, Family, Link, Model, ModelError, Samples, Trajectory};
use nlds_offline::{Fit, FitError, Offline};

use self::by_use::UseFigures;
use self::pilot::Pilot;
use super::stepwise::IsCancelled;
use super::validation::Validation;
use super::{Candidate, Criterion, varies_like_counts};

/// Information criteria tie within this much, summed over the samples.
const TIED_INFORMATION: f64 = 2.0;
/// A predicted rate is held this far inside its range, relative to the state's mean, so that one
/// event which a linear model rules out costs much but not everything.
const MARGIN: f64 = 1e-3;
/// A state that crosses a link's bound, with its mean within this many standard deviations of it,
/// is mostly beyond it.
const NEAR_BOUND: f64 = 0.2;
/// A residual variance counts as at least this fraction of the state's, so that a state which is
/// fitted exactly does not win on its rounding errors.
const LEAST_VARIANCE: f64 = 1e-12;
/// With fewer samples per state than this, the correlations between states are mostly chance.
const SAMPLES_PER_STATE: usize = 10;

/// Values of BIC this close differ only by the solver's tolerance, and the first that was tried stands.
const ROUNDING: f64 = 1e-6;

/// A state's marginal distribution, in brief.
#[derive(Clone, Copy)]
pub struct Marginal {
    pub mean: f64,
    pub deviation: f64,
    pub least: f64,
    pub greatest: f64,
    /// NaN or infinite unless it is positive.
    pub mean_logarithm: f64,
}

pub struct Scorer<'a> {
    data: &'a Trajectory<'a>,
    skip: usize,
    pub criterion: Criterion,
    /// The samples to fit, and those to score on.
    pub fitted: Range<usize>,
    pub scored: Range<usize>,
    /// The kind of values that the data has, whatever a candidate's link.
    pub family: Family,
    pub states: Vec<Marginal>,
    /// Each state's dispersion under the first candidate fitted. It puts the states on one scale.
    scales: Vec<f64>,
    /// Present under a criterion by use.
    validation: Option<Validation<'a>>,
    /// The least value so far on all of a long record, and that candidate's fit to a part of it.
    leader: Option<(f64, Pilot)>,
}

/// A candidate's value, with what is needed to tell a tie.
pub struct Assessment {
    pub value: f64,
    pub parameters: f64,
    /// The loss of each held-out sample, or by use of each stretch of them.
    losses: Vec<f64>,
    by_use: Option<UseFigures>,
}

impl<'a> Scorer<'a> {
    /// `data` and `design` are the first candidate's, and `skip` is the longest lag of any candidate.
    pub fn new(
        recorded: &'a Trajectory<'a>,
        data: &Trajectory<'_>,
        design: &Design,
        (criterion, skip): (Criterion, usize),
        given: Option<Family>,
        validation: Option<Validation<'a>>,
    ) -> Result<Self, ModelError> {
        let constant = Design { lags: 0, input_lags: Some(0..=0), ..Design::default() };
        let samples = Samples::skipping(data, &constant, skip)?;
        let split = split(&samples);
        let (fitted, scored) = match (criterion, &validation) {
            (_, Some(validation)) => validation.extents(),
            (Criterion::Holdout, _) => (0..split, split..samples.len()),
            _ => (0..samples.len(), 0..samples.len()),
        };
        let family = given.unwrap_or_else(|| {
            let families =
                [Link::sigmoid(), Link::exp()].map(|link| Family::infer(&link, samples.targets()));
            let is_apt = |&family: &Family| match family {
                Family::Gaussian => false,
                Family::Bernoulli => true,
                Family::Poisson => Offline::new(Link::identity())
                    .design(design.clone())
                    .fit(data)
                    .ok()
                    .is_none_or(|linear| varies_like_counts(&linear.model, data)),
            };
            families.into_iter().find(is_apt).unwrap_or_default()
        });
        let mut rows = samples.rows().zip(samples.targets());
        rows.try_for_each(|(index, row)| family.check_row(data.columns(), row, index))?;
        let summarise = |state: usize| {
            let values = || samples.targets().map(move |row| row[state]);
            let (least, greatest) =
                (values().fold(f64::MAX, f64::min), values().fold(f64::MIN, f64::max));
            let mean = values().sum::<f64>() / samples.len() as f64;
            let squares: f64 = values().map(|value| (value - mean).powi(2)).sum();
            // Only a backtest compares logarithms with levels, by its last fold's fit.
            let fitted = if criterion.is_by_use() { samples.len() * 7 / 8 } else { 0 };
            let mean_logarithm = values().take(fitted).map(f64::ln).sum::<f64>() / fitted as f64;
            Marginal {
                mean_logarithm,
                mean,
                deviation: (squares / samples.len() as f64).sqrt(),
                least,
                greatest,
            }
        };
        let states = (0..samples.regressors().states()).map(summarise).collect();
        let scales = Vec::new();
        Ok(Self {
            data: recorded,
            skip,
            criterion,
            fitted,
            scored,
            family,
            states,
            scales,
            validation,
            leader: None,
        })
    }

    /// `link_parameters` is how many numbers of the link were chosen from the data.
    pub fn assess(
        &mut self,
        candidate: &Candidate,
        link_parameters: usize,
        is_cancelled: IsCancelled<'_>,
    ) -> Result<Assessment, FitError> {
        if candidate.links.is_empty() {
            self.check_range(&candidate.link)?;
        }
        let found = match &self.validation {
            Some(validation) => self.assess_by_use(validation, candidate, is_cancelled)?,
            None => self.assess_by_steps(candidate, link_parameters, is_cancelled)?,
        };
        let overflow = || FitError::Overflow { names: self.data.columns().states().to_vec() };
        found.value.is_finite().then_some(found).ok_or_else(overflow)
    }

    fn assess_by_steps(
        &mut self,
        candidate: &Candidate,
        link_parameters: usize,
        is_cancelled: IsCancelled<'_>,
    ) -> Result<Assessment, FitError> {
        let data = self.data.preprocessed(&candidate.preprocessing)?;
        let samples = Samples::skipping(&data, &candidate.design, self.skip)?;
        if self.criterion == Criterion::Holdout {
            let fitted = samples.select([self.fitted.clone()]);
            let (fit, parameters) =
                self.fit(&candidate.estimator(), link_parameters, &fitted, is_cancelled)?;
            let losses = self.losses(&fit.model, &samples.select([self.scored.clone()]));
            let value = losses.iter().sum::<f64>() / losses.len() as f64;
            return Ok(Assessment { value, parameters, losses, by_use: None });
        }
        let (count, leader) = (samples.len() as f64, self.leader);
        let price = if self.criterion == Criterion::Bic { count.ln() } else { 2.0 };
        let mut measure = |estimator: Offline, samples: &Samples<'_>| -> Result<Pilot, FitError> {
            let (fit, parameters) = self.fit(&estimator, link_parameters, samples, is_cancelled)?;
            let misfit = match self.family {
                Family::Gaussian => self.log_determinant(&fit),
                _ => {
                    nlds_linalg::sum(&self.losses(&fit.model, samples))
                        * (self.states.len() as f64 / samples.len() as f64)
                }
            };
            Ok(Pilot { misfit, parameters, samples: samples.len() as f64 })
        };
        // A part can leave a rare regressor's weight unbounded, but only a hopeless link leaves them all so.
        let rough = || candidate.estimator().tolerance(pilot::TOLERANCE);
        let pilot = match pilot::subsample(&samples).map(|part| measure(rough(), &part)) {
            Some(Err(error @ FitError::NoMinimiser { .. })) if leader.is_some() => {
                return Err(error);
            }
            found => found.and_then(Result::ok),
        };
        let found =
            |value, parameters| Assessment { value, parameters, losses: Vec::new(), by_use: None };
        if let Some((pilot, (least, leader))) = pilot.zip(leader)
            && let Some(gap) = pilot.clear_gap(leader, count, price)
        {
            return Ok(found(least + gap, pilot.parameters));
        }
        let Pilot { misfit, parameters, .. } = measure(candidate.estimator(), &samples)?;
        let value = misfit + price * parameters / count;
        if leader.is_none_or(|(least, _)| value < least) && value.is_finite() {
            self.leader = pilot.map(|pilot| (value, pilot)).or(leader);
        }
        Ok(found(value, parameters))
    }

    /// The fit, and its degrees of freedom over all states.
    fn fit(
        &mut self,
        estimator: &Offline,
        link_parameters: usize,
        samples: &Samples<'_>,
        is_cancelled: IsCancelled<'_>,
    ) -> Result<(Fit, f64), FitError> {
        let fit = estimator.fit_source(&Cancellable::new(samples, is_cancelled))?;
        if self.scales.is_empty() {
            self.scales =
                (0..self.states.len()).map(|state| self.scale(&fit.model, state)).collect();
        }
        let parameters = fit.parameters * self.states.len() as f64 + link_parameters as f64;
        Ok((fit, parameters))
    }

    /// A key that is lower for the simpler of two candidates that tie, and then for the better one.
    pub fn rank(&self, candidate: &Candidate, found: &Assessment) -> (f64, bool, f64) {
        match &found.by_use {
            // A link has had to win by BIC, so it does not count against a model. A penalty does.
            Some(by_use) => (
                by_use.weights as f64,
                !candidate.penalty.is_none(),
                (by_use.information / ROUNDING).round(),
            ),
            None => (found.parameters, !candidate.link.is_identity(), found.value),
        }
    }

    /// Whether `other` is no worse than `best` by more than chance: one standard error of the paired
    /// held-out losses, or two units of information.
    pub fn ties(&self, best: &Assessment, other: &Assessment) -> bool {
        if self.criterion.is_by_use() {
            return self.ties_by_use(best, other);
        }
        let (count, gap) = (self.scored.len() as f64, other.value - best.value);
        if self.criterion != Criterion::Holdout {
            return self.is_no_worse(other.value, best.value);
        }
        let squares: f64 =
            best.losses.iter().zip(&other.losses).map(|(a, b)| (b - a - gap).powi(2)).sum();
        // One wild prediction inflates the standard error as much as the gap, and is no tie.
        gap <= (squares.sqrt() / count).min(best.value / count.sqrt())
    }

    /// Whether `value` is within two units of information of `best`.
    pub fn is_no_worse(&self, value: f64, best: f64) -> bool {
        // The information criteria are logarithms of an error, and a held-out value is the error.
        let unit = if self.criterion == Criterion::Holdout { best } else { 1.0 };
        (value - best) * self.scored.len() as f64 <= TIED_INFORMATION * unit
    }

    /// Rules out, without a long and hopeless fit, a link whose range does not hold the states.
    fn check_range(&self, link: &Link) -> Result<(), FitError> {
        let (low, high) = link.range();
        let outside = |&state: &usize| {
            let Marginal { mean, deviation, least, greatest, .. } = self.states[state];
            let margin = |crosses: bool| if crosses { NEAR_BOUND * deviation } else { 0.0 };
            mean <= low + margin(least < low) || mean >= high - margin(greatest > high)
        };
        let states = self.data.columns().states_at((0..self.states.len()).filter(outside));
        if states.is_empty() {
            Ok(())
        } else {
            Err(FitError::NoMinimiser {
                states,
                link: link.to_string(),
                low,
                high,
                cause: nlds_offline::Unboundedness::Mean,
            })
        }
    }

    fn scale(&self, model: &Model, state: usize) -> f64 {
        let Marginal { mean, deviation, .. } = self.states[state];
        let variance =
            model.noise().covariance[(state, state)].max(f64::EPSILON * deviation * deviation);
        let scale = variance / self.family.variance(mean);
        if scale.is_normal() && self.family != Family::Bernoulli { scale } else { 1.0 }
    }

    /// Each sample's deviance, as a mean over the scaled states.
    fn losses(&self, model: &Model, samples: &Samples<'_>) -> Vec<f64> {
        let add = |losses: &mut Vec<f64>, block: Predicted<'_>| {
            let start = losses.len();
            losses.resize(start + block.means.rows(), 0.0);
            for (state, scale) in self.scales.iter().enumerate() {
                let level = self.states[state].mean;
                let (low, high) = match self.family {
                    Family::Gaussian => (f64::NEG_INFINITY, f64::INFINITY),
                    Family::Poisson => (MARGIN * level, f64::INFINITY),
                    Family::Bernoulli => (MARGIN * level, 1.0 - MARGIN * (1.0 - level)),
                };
                let pairs = block.means.column(state).iter().zip(block.targets.column(state));
                for (loss, (mean, &value)) in losses[start..].iter_mut().zip(pairs) {
                    *loss += self.family.deviance(value, mean.max(low).min(high))
                        / (scale * self.scales.len() as f64);
                }
            }
        };
        one_step::fold(model, samples, Vec::new, add, |earlier, later| [earlier, later].concat())
    }

    /// ln det of the residuals' mean products: −2 times the Gaussian log-likelihood, per sample.
    fn log_determinant(&self, fit: &Fit) -> f64 {
        let count = fit.samples as f64;
        let mut products =
            &fit.model.noise().covariance * ((count - fit.parameters).max(1.0) / count);
        for (state, marginal) in self.states.iter().enumerate() {
            let floor = LEAST_VARIANCE * marginal.deviation.powi(2);
            products[(state, state)] += if floor.is_normal() { floor } else { 1.0 };
        }
        let joint = Whitening::from_gram(products.as_ref())
            .filter(|_| fit.samples >= SAMPLES_PER_STATE * self.states.len());
        let term = |state: usize| match &joint {
            Some(whitening) => -2.0 * whitening.basis()[(state, state)].ln(),
            None => products[(state, state)].ln(),
        };
        (0..self.states.len()).map(term).sum()
    }
}

/// The index of the first held-out sample.
fn split(samples: &Samples<'_>) -> usize {
    let wanted = samples.len() * 3 / 4;
    let mut ends: Vec<usize> = samples.trial_lengths().collect();
    (1..ends.len()).for_each(|trial| ends[trial] += ends[trial - 1]);
    let between = ends.iter().copied().filter(|&end| ends.len() >= 4 && end < samples.len());
    between.min_by_key(|end| end.abs_diff(wanted)).unwrap_or(wanted)
}
