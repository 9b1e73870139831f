//! The estimators behind one interface, and the warm-up that two of them start from.

use nlds_model::{Mat, Model, Regressors, Samples, Scaling};
use nlds_offline::{Fit, FitError, Offline, Penalty};
use serde::{Deserialize, Serialize};

use crate::recursive::Recursive;
use crate::sgd::{Published, Tuned, check_bound};
use crate::{Method, Online, Sgd, StreamError, residuals};

/// The warm-up takes at least this many samples, and this many per regressor.
const WARM_UP: (usize, usize) = (2048, 32);
/// A warm-up without a minimiser doubles until it holds this many values.
const WARM_UP_VALUES: usize = 1 << 22;
/// A block holds about this many values at most, which bounds the memory and a snapshot's size.
const BLOCK_VALUES: usize = 1 << 17;
/// A block adds one sample to every so many before it, so the weights that it meets are not stale.
const GROWTH: usize = 8;
/// Self-tuned SGD averages evenly within a block, so its blocks are shorter than a random walk's turns.
const TUNED_GROWTH: usize = 64;
/// If they are there, SGD is handed this many regressors and targets at a time, and at least this
/// many samples, to be worth sharing among threads.
const ROUND: (usize, usize) = (1 << 19, 2048);
/// SGD measures the noise on this many of the latest samples.
const RECENT: usize = 4096;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Stage {
    /// Collecting this many samples for an offline fit.
    WarmUp(usize),
    Recursive(Recursive),
    Tuned(Tuned),
    Published(Published),
}

/// The offline fit of the first samples, with a column of weights per state on scaled regressors.
pub struct Start {
    pub scaling: Scaling,
    pub weights: Mat<f64>,
}

impl Stage {
    pub fn first(options: &Online, regressors: &Regressors) -> Self {
        let count = regressors.count();
        let length = WARM_UP.0.max(WARM_UP.1 * count);
        match options.method {
            Method::Sgd(Sgd { step: Some(_), .. }) => Self::Published(Published::new(regressors)),
            Method::Recursive { half_life: Some(samples) } => {
                Self::WarmUp(length.min(((2.0 * samples) as usize).max(4 * count)))
            }
            _ => Self::WarmUp(length),
        }
    }

    /// Whether this can be a stage of `options`, which one from a damaged snapshot may not be.
    pub fn fits(&self, options: &Online, regressors: &Regressors) -> bool {
        match (self, options.method) {
            (Self::WarmUp(_), _) => true,
            (Self::Recursive(stage), Method::Recursive { .. }) => stage.fits(options, regressors),
            (Self::Tuned(stage), Method::Sgd(_)) => stage.fits(regressors),
            (Self::Published(stage), Method::Sgd(sgd)) => {
                sgd.step.is_some() && stage.fits(regressors)
            }
            _ => false,
        }
    }

    /// How many learned samples [`estimate`](Self::estimate) needs to see again.
    pub fn recent_samples(options: &Online, regressors: &Regressors) -> usize {
        match options.method {
            Method::Recursive { .. } => 0,
            Method::Sgd(_) => (BLOCK_VALUES / regressors.columns().width()).clamp(1024, RECENT),
        }
    }

    /// How many samples the next block holds.
    pub fn block_length(&self, options: &Online, regressors: &Regressors) -> usize {
        // Factoring the curvature must not outweigh summing it.
        let (count, width) = (regressors.count(), regressors.columns().width());
        let longest = (BLOCK_VALUES / width).max(8 * count);

        match (self, options.method) {
            (Self::WarmUp(length), _) => *length,
            (Self::Recursive(stage), method) => {
                let half_life = method.half_life().unwrap_or(f64::INFINITY);
                (stage.samples().min((2.0 * half_life) as usize) / GROWTH).clamp(1, longest)
            }
            (Self::Tuned(stage), Method::Sgd(sgd)) => (stage.samples() / TUNED_GROWTH)
                .min(longest.min(round(regressors)))
                .max(2 * count)
                .next_multiple_of(sgd.span()),
            (_, Method::Sgd(sgd)) => sgd.span(),
            (_, Method::Recursive { .. }) => unreachable!("a stage fits its method"),
        }
    }

    /// How many blocks of this length one call of [`learn`](Self::learn) can take.
    pub fn appetite(&self, regressors: &Regressors, block: usize) -> usize {
        if matches!(self, Self::Published(_)) { round(regressors).div_ceil(block) } else { 1 }
    }

    /// Learns from whole blocks. False if it needs them again, as the start of a longer block.
    ///
    /// An error's row is the index of the last sample in the block that failed.
    pub fn learn(&mut self, options: &Online, samples: &Samples<'_>) -> Result<bool, StreamError> {
        match (&mut *self, &options.method) {
            (Self::WarmUp(length), _) => {
                let may_grow = *length * samples.regressors().columns().width() < WARM_UP_VALUES;
                match warm_up(options, samples) {
                    Ok(fit) => *self = Self::after(options, samples, &fit)?,
                    Err(StreamError::WarmUp {
                        cause: FitError::NoMinimiser { .. } | FitError::NotConverged { .. },
                        ..
                    }) if may_grow => {
                        *length *= 2;
                        return Ok(false);
                    }
                    Err(error) => return Err(error),
                }
            }
            (Self::Recursive(stage), _) => stage.learn(options, samples)?,
            (Self::Tuned(stage), Method::Sgd(sgd)) => stage.learn(&options.link, sgd, samples)?,
            (Self::Published(stage), Method::Sgd(sgd)) => {
                stage.learn(&options.link, sgd, samples)?
            }
            (_, Method::Recursive { .. }) => unreachable!("a stage fits its method"),
        }
        Ok(true)
    }

    /// The model and the dropped regressors if the stream ended with the samples `waiting`.
    pub fn estimate(
        &self,
        options: &Online,
        waiting: &Samples<'_>,
        recent: &Samples<'_>,
    ) -> Result<(Model, Vec<usize>), StreamError> {
        let (link, regressors) = (&options.link, waiting.regressors());
        let (weights, dropped) = match (self, &options.method) {
            (Self::WarmUp(_), method) => {
                let fit = warm_up(options, waiting)?;
                if method.half_life().is_none() {
                    return Ok((fit.model, fit.dropped));
                }
                return Self::after(options, waiting, &fit)?.estimate(
                    options,
                    &waiting.select([]),
                    recent,
                );
            }
            (Self::Recursive(stage), _) => {
                let mut stage = stage.clone();
                if !waiting.is_empty() {
                    stage.learn(options, waiting)?;
                }
                return stage.estimate(options, regressors);
            }
            (Self::Tuned(stage), Method::Sgd(sgd)) => {
                let mut stage = stage.clone();
                let whole_buffers = 0..waiting.len() / sgd.span() * sgd.span();
                if !whole_buffers.is_empty() {
                    stage.learn(link, sgd, &waiting.select([whole_buffers]))?;
                }
                stage.estimate()
            }
            (Self::Published(stage), Method::Sgd(sgd)) => {
                (stage.estimate(sgd, waiting.len())?, Vec::new())
            }
            (_, Method::Recursive { .. }) => unreachable!("a stage fits its method"),
        };
        let noise =
            residuals::measure(link, weights.as_ref(), options.family_of(recent), recent).noise(0);
        Ok((Model::new(link.clone(), regressors.clone(), weights, noise)?, dropped))
    }

    /// The stage that follows a warm-up on `samples`.
    fn after(options: &Online, samples: &Samples<'_>, fit: &Fit) -> Result<Self, StreamError> {
        let scaling = Scaling::standard(samples);
        let weights = scaling.scale_weights(fit.model.weights()).transpose().to_owned();
        let start = Start { scaling, weights };
        Ok(match &options.method {
            Method::Recursive { .. } => Self::Recursive(Recursive::new(options, start, samples)?),
            Method::Sgd(sgd) => Self::Tuned(Tuned::new(&options.link, sgd, start, samples)),
        })
    }
}

fn round(regressors: &Regressors) -> usize {
    (ROUND.0 / (regressors.count() + regressors.states())).max(ROUND.1)
}

fn warm_up(options: &Online, samples: &Samples<'_>) -> Result<Fit, StreamError> {
    if let Method::Sgd(sgd) = &options.method {
        check_bound(sgd, samples, samples.len())?;
    }
    let penalty = Penalty { ridge: options.ridge, lasso: 0.0 };
    let offline = Offline::new(options.link.clone()).penalty(penalty).family(options.family);
    offline.fit_samples(samples).map_err(|cause| match cause {
        FitError::TooFewSamples { samples, needed, .. } => {
            StreamError::TooFewSamples { samples, needed, remedy: "lower the lags or the degree" }
        }
        cause => StreamError::WarmUp { samples: samples.len(), cause },
    })
}
