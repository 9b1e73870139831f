//! Impulse responses, variance shares and step responses, with their bands.

use nlds_linalg::all_finite;
use nlds_model::{Dynamics, ModelError};
use rayon::prelude::*;
use statrs::distribution::{ContinuousCDF, Normal};

use super::OperatingRange;
use super::disturbances::Disturbances;
use super::draws::draw;
use super::experiment::{Changes, Experiment, Path};
use crate::EvalError;
use crate::order_statistics::from_ends;

/// The paths come in this many batches, whose scatter measures the error of their mean.
const BATCHES: usize = 32;
/// So many draws leave five beyond each end of a 95% band.
const LEAST_DRAWS: usize = 200;
/// The multiplications that the estimate may take, and the bands too: about a second.
const WORK: usize = 1 << 32;
/// What a step costs beside its multiplications, in the same unit.
const STEP_OVERHEAD: usize = 400;
/// The most numbers that the responses, or all their draws, may take: 256 MB.
const MAX_VALUES: usize = 1 << 25;
/// A path has run away at this many standard deviations from the mean, beyond ten shocks.
const RUNAWAY: f64 = 100.0;
/// A step response has begun once it is this many standard errors from zero,
const CLEAR: f64 = 3.0;
/// or, if it has none, once it has passed this fraction of its largest move in one step.
const VISIBLE: f64 = 0.02;

/// Which responses to compute.
#[derive(Clone, Debug, PartialEq)]
pub struct Shocks {
    /// The last step. The shock is at step 0.
    pub steps: usize,
    /// The multiple of a unit shock, an orthogonal shock and a unit step. It may be negative.
    pub size: f64,
    /// The states to shock, or `None` for all.
    pub states: Option<Vec<usize>>,
    /// The probability that a band holds the true response, or `None` for no bands.
    pub level: Option<f64>,
    /// The most paths that a non-linear model's means are of. A large one takes fewer, down to 32.
    pub paths: usize,
    /// The most draws of the weights. A large model takes fewer, down to 200.
    pub draws: usize,
    /// Fixes the paths and the draws.
    pub seed: u64,
}

impl Shocks {
    /// Unit shocks to every state, with 95% bands. The means are good to 2% of a path's deviation.
    pub fn steps(steps: usize) -> Self {
        Self {
            steps,
            size: 1.0,
            states: None,
            level: Some(0.95),
            paths: 4_096,
            draws: 1_000,
            seed: 0,
        }
    }
}

/// Figures by step, by responding state and by cause.
#[derive(Clone, Debug, PartialEq)]
pub struct Banded {
    /// Those of the model as it is.
    pub estimate: Vec<Vec<Vec<f64>>>,
    /// The bottom and the top of each one's band.
    pub bands: Option<[Vec<Vec<Vec<f64>>>; 2]>,
}

/// Why responses have no bands, though they were asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NoBands {
    /// The model holds no covariance of its weights.
    NoCovariance,
    /// The draws would take too long or too much memory.
    TooLarge,
}

/// How a model's states respond. A differenced column is taken by its level, and a logarithm stays one.
///
/// A non-linear model's responses are means over its [`OperatingRange`] and over the noise that follows.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Responses {
    /// To a shock to one state alone, from step 0.
    pub impulse: Banded,
    /// To a column of the Cholesky factor of the noise's covariance, from step 0.
    pub orthogonal_impulse: Banded,
    /// Each orthogonal shock's share of the forecast's variance, from step 1, if all were given.
    pub variance_shares: Option<Banded>,
    /// To a lasting change of one input, from step 0.
    pub step: Banded,
    /// By state and input, the first step at which that response can be told from zero.
    pub delay: Vec<Vec<Option<usize>>>,
    /// How many paths each mean is of.
    pub paths: usize,
    /// The largest fraction of them that a mean leaves out, since they ran away.
    pub runaway: f64,
    /// Why there are no bands.
    pub no_bands: Option<NoBands>,
}

impl Responses {
    /// Runs the `shocks` through `model`. The bands come from its [calibration](Dynamics::calibration).
    pub fn new(
        model: &impl Dynamics,
        range: &OperatingRange<'_>,
        shocks: &Shocks,
    ) -> Result<Self, EvalError> {
        let (columns, law) = (model.columns(), Disturbances::new(model)?);
        let (states, inputs) = (columns.states().len(), columns.recorded_width());
        let shocked = shocks.states.clone().unwrap_or_else(|| (0..states).collect());
        shocks.check(model, range, &shocked)?;
        let reach = |at: usize| RUNAWAY * range.spread[at] + 10.0 * shocks.size.abs();
        let fence = (0..states).map(|at| [range.point[at], reach(at)]);
        let experiment = Experiment {
            law: &law,
            preprocessing: columns.preprocessing(),
            shocked: &shocked,
            inputs: states..inputs,
            size: shocks.size,
            // The longest dead time must show, however few steps are asked for.
            rows: 1 + shocks.steps.max(if inputs > states { model.longest_lag() } else { 0 }),
            fence: (!model.is_linear()).then(|| fence.collect()),
        };
        let weights = model.lag_model().map_or(0, |model| {
            model.groups().iter().map(|group| group.states.len() * group.terms.len()).sum()
        });
        let cost = (experiment.pushes() + 1) * experiment.rows * (weights + STEP_OVERHEAD);
        let batches =
            batches(model, range, &experiment, shocks.paths.min(WORK / cost), shocks.seed);
        let stepper = model.stepper();
        let run = |paths: &Vec<Path>| experiment.run(stepper.clone(), &law.root, paths);
        let parts: Vec<Changes> = batches.par_iter().map(run).collect();
        let whole = parts[1..].iter().fold(parts[0].clone(), Changes::merge);

        let layout = Layout { states, shocks: shocked.len(), rows: experiment.rows };
        let (means, paths) = (whole.means(), batches.iter().map(Vec::len).sum());
        let estimate = layout.with_shares(means.clone());
        let count = (MAX_VALUES / estimate.len().max(1)).min(WORK / cost / batches[0].len());
        let count = count.min(shocks.draws).max(LEAST_DRAWS);
        let is_affordable = count * estimate.len() <= MAX_VALUES && count * cost <= 8 * WORK;
        let fitted = model.lag_model().zip(model.calibration());
        let (bands, no_bands) = match (shocks.level, fitted.filter(|of| !of.1.roots.is_empty())) {
            (None, _) => (None, None),
            (_, None) => (None, Some(NoBands::NoCovariance)),
            _ if !is_affordable => (None, Some(NoBands::TooLarge)),
            (Some(level), Some((model, calibration))) => {
                // A draw is run on one batch, and compared with the model on the same. The batch's
                // own error is kept, at the size that it has in the mean of all.
                let kept = 1.0 - (parts.len() as f64).sqrt().recip();
                let own: Vec<_> = parts.iter().map(Changes::means).collect();
                let one = |index: usize| {
                    let seed = !shocks.seed.rotate_left(32).wrapping_add(index as u64);
                    let (drawn, root) = draw(model, calibration, &law.root, seed)?;
                    let batch = index % parts.len();
                    let mut found = experiment.run(drawn.stepper(), &root, &batches[batch]).means();
                    for ((found, own), mean) in found.iter_mut().zip(&own[batch]).zip(&means) {
                        *found -= kept * (own - mean);
                    }
                    Ok(layout.with_shares(found))
                };
                let draws: Vec<_> =
                    (0..count).into_par_iter().map(one).collect::<Result<_, ModelError>>()?;
                let steps =
                    layout.at(2 * shocked.len(), 0, 0)..layout.at(experiment.pushes(), 0, 0);
                (Some(Bands::of(&draws, level, |at| steps.contains(&at))), None)
            }
        };

        let banded = |first: usize, causes: usize, steps: usize| {
            let table = |all: &Vec<f64>| layout.table(all, first..first + causes, steps);
            let bands = bands.as_ref().map(|bands| [table(&bands.lower), table(&bands.upper)]);
            Banded { estimate: table(&estimate), bands }
        };
        let (count, steps) = (shocked.len(), shocks.steps);
        let delay = |state: usize, input: usize| {
            let at = |step| layout.at(2 * count + input, step, state);
            let level = |step: usize| step.checked_sub(1).map_or(0.0, |step| estimate[at(step)]);
            let moves = (0..layout.rows).map(|step| (level(step + 1) - level(step)).abs());
            let visible = VISIBLE * moves.fold(0.0, f64::max);
            let least = |at: usize| bands.as_ref().map_or(visible, |of| CLEAR * of.errors[at]);
            (0..layout.rows).find(|&step| estimate[at(step)].abs() > least(at(step)))
        };
        let delays = |state| (0..inputs - states).map(|input| delay(state, input)).collect();
        Ok(Self {
            impulse: banded(0, count, steps + 1),
            orthogonal_impulse: banded(count, count, steps + 1),
            variance_shares: (count == states).then(|| banded(experiment.pushes(), count, steps)),
            step: banded(2 * count, inputs - states, steps + 1),
            delay: (0..states).map(delays).collect(),
            paths,
            runaway: whole.paths.iter().map(|kept| 1.0 - kept / paths as f64).fold(0.0, f64::max),
            no_bands,
        })
    }
}

impl Shocks {
    fn check(
        &self,
        model: &impl Dynamics,
        range: &OperatingRange<'_>,
        shocked: &[usize],
    ) -> Result<(), ModelError> {
        let (states, width) = (model.columns().states().len(), model.columns().width());
        ModelError::require_count("values, one per column", width, range.spread.len())?;
        ModelError::require_count("values, one per column", width, range.point.len())?;
        ModelError::require_positive("the number of steps", self.steps as f64)?;
        let is_sized = (1e-100..1e100).contains(&self.size.abs());
        ModelError::require("the shock", self.size, is_sized, "from 1e-100 to 1e100 in size")?;
        let level = self.level.unwrap_or(0.5);
        ModelError::require("the level", level, 0.0 < level && level < 1.0, "between 0 and 1")?;
        for (index, &state) in shocked.iter().enumerate() {
            let is_valid = state < states && !shocked[..index].contains(&state);
            ModelError::require("a shocked state", state as f64, is_valid, "a state, named once")?;
        }
        model.check_families()?;
        let each = states * (3 * shocked.len() + width - states);
        let paths = if model.is_linear() { 1 } else { BATCHES * width };
        let (what, remedy) = ("numbers to hold", "take fewer steps, or shock fewer states");
        (self.steps.saturating_add(1).saturating_mul(each.max(paths)) <= MAX_VALUES)
            .then_some(())
            .ok_or(ModelError::TooLarge { what, limit: MAX_VALUES, remedy })
    }
}

/// As many paths as are `affordable`, dealt into batches that each span the range. One will do for
/// a linear model.
fn batches(
    model: &impl Dynamics,
    range: &OperatingRange<'_>,
    experiment: &Experiment<'_>,
    affordable: usize,
    seed: u64,
) -> Vec<Vec<Path>> {
    let held = MAX_VALUES / (experiment.rows * model.columns().width());
    let each = (affordable.min(held) / BATCHES).max(1);
    let (count, each) = if model.is_linear() { (1, 1) } else { (BATCHES, each) };
    let mut batches = Vec::from_iter((0..count).map(|_| Vec::new()));
    let starts = range.starts(model, count * each, experiment.rows - 1);
    for (index, start) in starts.into_iter().enumerate() {
        let seed = seed.rotate_left(32).wrapping_add(index as u64);
        let noise = experiment.law.draw(experiment.rows, seed);
        batches[index % count].push(Path { start, noise });
    }
    batches
}

/// Figures that are laid end to end by cause, step and state.
struct Layout {
    states: usize,
    shocks: usize,
    rows: usize,
}

impl Layout {
    fn at(&self, cause: usize, step: usize, state: usize) -> usize {
        (cause * self.rows + step) * self.states + state
    }

    /// `responses`, and after them each orthogonal shock's share of the squared responses so far.
    /// For a non-linear model that is Lanne and Nyberg's (2016) decomposition.
    fn with_shares(&self, mut responses: Vec<f64>) -> Vec<f64> {
        let first = responses.len();
        responses.resize(first + self.at(self.shocks, 0, 0), 0.0);
        let (known, shares) = responses.split_at_mut(first);
        let (each, mut totals) = (self.at(1, 0, 0), vec![0.0; self.at(1, 0, 0)]);
        for (shares, orthogonal) in
            shares.chunks_mut(each).zip(known.chunks(each).skip(self.shocks))
        {
            shares
                .iter_mut()
                .zip(orthogonal)
                .for_each(|(share, response)| *share = response * response);
            (self.states..each).for_each(|at| shares[at] += shares[at - self.states]);
            nlds_linalg::add_scaled(&mut totals, 1.0, shares);
        }
        for shares in shares.chunks_mut(each) {
            shares.iter_mut().zip(&totals).for_each(|(share, total)| *share /= total);
        }
        responses
    }

    fn table(
        &self,
        all: &[f64],
        causes: std::ops::Range<usize>,
        steps: usize,
    ) -> Vec<Vec<Vec<f64>>> {
        let row = |step, state| causes.clone().map(|at| all[self.at(at, step, state)]).collect();
        (0..steps).map(|step| (0..self.states).map(|state| row(step, state)).collect()).collect()
    }
}

const FIGURES_AT_ONCE: usize = 32;

/// The quantiles of each figure's draws, and the standard error that they imply.
struct Bands {
    lower: Vec<f64>,
    upper: Vec<f64>,
    errors: Vec<f64>,
}

impl Bands {
    fn of(draws: &[Vec<f64>], level: f64, wants_error: impl Fn(usize) -> bool + Sync) -> Self {
        let within_one = Normal::standard().cdf(1.0);
        let figure = |at: usize, values: &[f64]| {
            let known = (!all_finite(values))
                .then(|| Vec::from_iter(values.iter().copied().filter(|x| !x.is_nan())));
            let values = known.as_deref().unwrap_or(values);
            let Some(last) = values.len().checked_sub(1) else {
                return (f64::NAN, (f64::NAN, f64::NAN));
            };
            // Weibull's positions, at which a new draw falls below a quantile as often as it should.
            let quantiles = |tail: f64| {
                let place = (tail * (last + 2) as f64 - 1.0).clamp(0.0, last as f64);
                let ends = from_ends(values, [place.floor(), place.ceil()].map(|at| at as usize));
                ends.map(|[outer, inner]| outer + place.fract() * (inner - outer))
            };
            let [low, high] =
                if wants_error(at) { quantiles(1.0 - within_one) } else { [f64::NAN; 2] };
            let [lower, upper] = quantiles(0.5 - 0.5 * level);
            (lower, (upper, 0.5 * (high - low)))
        };
        // The draws are turned a few figures at a time, so that each line of the cache is read once.
        let figures = |first: usize| {
            let mut columns = vec![0.0; FIGURES_AT_ONCE * draws.len()];
            for (index, draw) in draws.iter().enumerate() {
                let slots = columns[index..].iter_mut().step_by(draws.len());
                slots.zip(&draw[first..]).for_each(|(slot, value)| *slot = *value);
            }
            Vec::from_iter(
                (first..draws[0].len())
                    .zip(columns.chunks(draws.len()))
                    .map(|(at, values)| figure(at, values)),
            )
        };
        let firsts = (0..draws[0].len()).into_par_iter().step_by(FIGURES_AT_ONCE);
        let (lower, (upper, errors)) = firsts.flat_map_iter(figures).unzip();
        Self { lower, upper, errors }
    }
}
