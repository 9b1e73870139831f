//! Are the states measured with noise?
//!
//! If `y = x + v`, a model of `y` does better once it takes from each lag the part of `v` that the
//! innovations have revealed. That correction has one unknown for each sensor: its variance, which
//! cannot be negative. The innovations come from a regression with more lags, as in Hannan and
//! Rissanen's method, and a one-sided score test asks whether the correction helps.
//!
//! Further lags help as well, and they also hide the noise. So the correction is tried at low
//! orders too, and each time it must stand up to the best few further lags.

use nlds_linalg::{Mat, add_scaled, as_column, dot, multiply, sum};
use nlds_model::{Factor, Model, Samples, Trajectory};
use statrs::distribution::{ContinuousCDF, Normal};

use super::REFUTING;
use super::auxiliary::{Linearised, Projection, TermList, Terms, each, inverse_root, products};
use crate::samples::spread;

/// The test looks at about this many values, and at no fewer than `MIN_WINDOW` samples.
const MAX_VALUES: usize = 1 << 14;
const MIN_WINDOW: usize = 4096;
/// The cost grows as the square of the states, so only this many are tested, with as many inputs.
const MAX_STATES: usize = 8;
/// A sensor as noisy as its state leaves under 5% of its echo after this many further lags.
const FURTHER_LAGS: usize = 3;
/// With fewer samples for each term, the innovations are mostly chance.
const SAMPLES_PER_TERM: usize = 8;
/// The orders up to this are tried, and the model's own.
const LOW_ORDERS: usize = 3;
/// The correction depends on the weights, which it changes. They have settled after this many rounds.
const ROUNDS: usize = 3;
/// A term costs this many times ln n. That is twice Schwarz's price, since terms are picked from many.
const PRICE: f64 = 2.0;
/// A lead of this much in twice the log-likelihood decides between two explanations. The wrong one
/// gains it with a chance of at most Φ(−√5), which is 1.3%.
const DECISIVE: f64 = 5.0;
/// A term of which the others leave less than this fraction adds nothing.
const COLLINEAR: f64 = 1e-8;

/// The states whose sensors look noisy, or `None` if the data allows no test.
///
/// `candidates` are the states that may be tested, the likeliest first.
pub fn test(model: &Model, data: &Trajectory<'_>, candidates: &[usize]) -> Option<Vec<usize>> {
    let order = model.regressors().state_lags();
    let mut states = candidates[..candidates.len().min(MAX_STATES)].to_vec();
    states.sort_unstable();
    if order == 0 || states.is_empty() {
        return None;
    }
    let test = [FURTHER_LAGS, 1]
        .into_iter()
        .find_map(|further| SensorTest::new(model, data, &states, further))?;
    let orders = Vec::from_iter((1..order.min(LOW_ORDERS + 1)).chain([order]));
    let found = each(&test.samples, &orders, |&order| test.noisy_sensors(order, candidates.len()));
    let noisy = found.into_iter().flatten().next();
    Some(noisy.unwrap_or_default().into_iter().map(|sensor| states[sensor]).collect())
}

/// One way in which a term depends on a lagged state: it is that state times its `cofactor`.
struct Dependence {
    term: usize,
    sensor: usize,
    lag: usize,
    cofactor: usize,
}

/// For each lag, what the earlier innovations say of that lag's noise, per unit of a sensor's variance.
type Revealed = Vec<Vec<f64>>;

struct SensorTest<'a> {
    model: &'a Model,
    states: &'a [usize],
    samples: Samples<'a>,
    list: TermList,
    terms: Terms,
    dependences: Vec<Dependence>,
    /// The places of the plain lags, up to the furthest.
    lags: Vec<usize>,
    equations: Vec<Linearised>,
    /// Each equation's innovation variance.
    variances: Vec<f64>,
    /// One for each sensor.
    revealed: Vec<Revealed>,
}

impl<'a> SensorTest<'a> {
    fn new(
        model: &'a Model,
        data: &'a Trajectory<'_>,
        states: &'a [usize],
        further: usize,
    ) -> Option<Self> {
        let (regressors, columns) = (model.regressors(), model.columns());
        let mut list = TermList::new(model);
        let reach = regressors.longest_lag() + further;
        let inputs = (columns.states().len()..columns.width()).take(MAX_STATES);
        let lagged = |column| (1..=reach).map(move |lag| vec![Factor::Lagged { column, lag }]);
        let lags = states.iter().copied().chain(inputs).flat_map(lagged);
        let lags: Vec<usize> = lags.map(|factors| list.place(factors)).collect();
        let dependences = dependences(model, states, &mut list)?;

        let all = Samples::of_regressors(data, list.regressors(model)?, 0).ok()?;
        let samples = spread(&all, (MAX_VALUES / states.len()).max(MIN_WINDOW));
        if samples.len() < SAMPLES_PER_TERM * samples.regressors().count() {
            return None;
        }
        let terms = Terms::new(&samples);
        let equations = terms.linearise(model, &list, &samples, states);
        let (variances, revealed) = (Vec::new(), Vec::new());
        let mut test = Self {
            model,
            states,
            samples,
            list,
            terms,
            dependences,
            lags,
            equations,
            variances,
            revealed,
        };
        (test.variances, test.revealed) = test.smooth()?;
        Some(test)
    }

    /// The innovations' variances, and the fixed-lag smoother of the sensors' noise.
    fn smooth(&self) -> Option<(Vec<f64>, Vec<Revealed>)> {
        let (count, sensors) = (self.samples.len(), self.states.len());
        let (mut innovations, mut weights) = (Mat::zeros(count, sensors), Vec::new());
        let fit = |&index: &usize| {
            let (equation, mut places) =
                (&self.equations[index], self.own_terms(index, usize::MAX));
            places.extend(&self.lags);
            places.sort_unstable();
            places.dedup();
            Some(Projection::new(&self.terms, equation, &places)?.fit_one(&equation.response))
        };
        for (index, fit) in
            each(&self.samples, &Vec::from_iter(0..sensors), fit).into_iter().enumerate()
        {
            let (own, left) = fit?;
            innovations.col_as_slice_mut(index).copy_from_slice(&left);
            weights.push(own);
        }
        let degrees_of_freedom = (count - self.samples.regressors().count()) as f64;
        let covariance = products(innovations.as_ref()) / degrees_of_freedom;
        let root = inverse_root(covariance.as_ref(), &Vec::from_iter(0..sensors))?;
        let precision = multiply(root.as_ref(), root.transpose());
        let weighted = multiply(innovations.as_ref(), precision.as_ref());

        let of_sensor = |sensor: usize| {
            let mut revealed = vec![self.delayed(weighted.col_as_slice(sensor))];
            for lag in 1..self.model.regressors().state_lags() {
                let mut known = revealed[lag - 1].clone();
                for (index, weights) in weights.iter().enumerate() {
                    let innovation = weighted.col_as_slice(index);
                    self.subtract_effect(&mut known, (index, weights), (sensor, lag), innovation);
                }
                revealed.push(self.delayed(&known));
            }
            revealed
        };
        let variances = (0..sensors).map(|index| covariance[(index, index)]).collect();
        Some((variances, (0..sensors).map(of_sensor).collect()))
    }

    /// The sensors that are noisy, if a model of this `order` with noisy sensors explains the data.
    fn noisy_sensors(&self, order: usize, candidates: usize) -> Option<Vec<usize>> {
        let fit = |index: usize| {
            let equation = &self.equations[index];
            let projection = Projection::new(&self.terms, equation, &self.own_terms(index, order))?;
            let (weights, residuals) = projection.fit_one(&equation.response);
            Some(Restricted { projection, weights, residuals })
        };
        let fits: Vec<_> = (0..self.states.len()).map(fit).collect::<Option<_>>()?;
        let weights: Vec<_> = fits.iter().map(|fit| fit.weights.clone()).collect();
        let mut correction = self.correction(&fits, &weights, order);
        let suspects = self.significant(&correction.scores, candidates)?;

        let price = PRICE * (self.samples.len() as f64).ln();
        for _ in 1..ROUNDS {
            let variances = correction.evidence.select(0.0, true).1;
            let corrected = fits.iter().zip(&correction.shifts).map(|(fit, shifts)| {
                let shift = multiply(shifts.as_ref(), as_column(&variances));
                fit.weights.iter().zip(shift.col_as_slice(0)).map(|(w, shift)| w - shift).collect()
            });
            correction = self.correction(&fits, &corrected.collect::<Vec<_>>(), order);
        }
        let by_lags =
            (0..fits.len()).map(|at| self.further_lags(at, &fits[at]).select(price, false).0);
        let lead = correction.evidence.select(price, true).0 - by_lags.sum::<f64>();
        // Where the model has those further lags, they are the explanation until they are beaten.
        let needed =
            if order < self.model.regressors().state_lags() { DECISIVE } else { -DECISIVE };
        (lead > needed).then_some(suspects)
    }

    /// The sensors that the scores point to, unless they may be chance. Half of the level goes to
    /// the sensors one by one, and half to all together.
    fn significant(&self, scores: &Mat<f64>, candidates: usize) -> Option<Vec<usize>> {
        // Each score is divided by its own size, which holds whatever the noise's variance and tails.
        let p_value = |scores: &[f64]| {
            let z = sum(scores) / dot(scores, scores).sqrt();
            if z.is_finite() { Normal::standard().sf(z) } else { 1.0 }
        };
        let level = if candidates > 1 { REFUTING / 2.0 } else { REFUTING };
        let below = |level: f64| {
            let sensors = 0..scores.ncols();
            Vec::from_iter(sensors.filter(|&sensor| p_value(scores.col_as_slice(sensor)) < level))
        };
        let pooled = multiply(scores.as_ref(), as_column(&self.variances));
        // States that were picked for looking noisy cannot be pooled.
        let is_general = candidates == scores.ncols() && p_value(pooled.col_as_slice(0)) < level;
        let clear = below(level / candidates as f64);
        if clear.is_empty() { is_general.then(|| below(0.5)) } else { Some(clear) }
    }

    /// The regression of every equation's residuals on its correction for each sensor.
    fn correction(
        &self,
        fits: &[Restricted<'_>],
        weights: &[Vec<f64>],
        order: usize,
    ) -> Correction {
        let (count, sensors) = (self.samples.len(), self.states.len());
        let (mut scores, mut gram) = (Mat::zeros(count, sensors), Mat::zeros(sensors, sensors));
        let mut shifts = Vec::new();
        for (index, (fit, weights)) in fits.iter().zip(weights).enumerate() {
            let mut columns = Mat::zeros(count, sensors);
            for (sensor, revealed) in self.revealed.iter().enumerate() {
                let column = columns.col_as_slice_mut(sensor);
                for (lag, noise) in (1..=order).zip(revealed) {
                    self.subtract_effect(column, (index, weights), (sensor, lag), noise);
                }
            }
            let (shift, new) = fit.projection.fit(columns.as_ref());
            let precision = self.variances[index].recip();
            gram += products(new.as_ref()) * precision;
            for sensor in 0..sensors {
                let parts = scores
                    .col_as_slice_mut(sensor)
                    .iter_mut()
                    .zip(new.col_as_slice(sensor))
                    .zip(&fit.residuals);
                parts.for_each(|((score, new), residual)| *score += precision * residual * new);
            }
            shifts.push(shift);
        }
        let cross = (0..sensors).map(|sensor| sum(scores.col_as_slice(sensor))).collect();
        let floors = (0..sensors).map(|sensor| COLLINEAR * gram[(sensor, sensor)]).collect();
        Correction { scores, shifts, evidence: Evidence { gram, cross, floors } }
    }

    /// The regression of one equation's residuals on every term that its fit left out.
    fn further_lags(&self, index: usize, fit: &Restricted<'_>) -> Evidence {
        let (gram, variance) = (&self.equations[index].gram, self.variances[index]);
        let explained = multiply(fit.projection.root.transpose(), gram.as_ref());
        let cross = fit.projection.cross(as_column(&fit.residuals)) / variance;
        Evidence {
            gram: (gram - products(explained.as_ref())) / variance,
            cross: cross.col_as_slice(0).to_vec(),
            floors: (0..gram.nrows()).map(|at| COLLINEAR * gram[(at, at)] / variance).collect(),
        }
    }

    /// The constant, and an equation's terms whose states go back at most `order` steps.
    fn own_terms(&self, index: usize, order: usize) -> Vec<usize> {
        let (model, terms) = (self.model, &self.model.group_of(self.states[index]).terms);
        let is_near =
            |factor: Factor| factor.state(model.columns()).is_none() || factor.lag() <= order;
        let near = terms.iter().filter(|&&term| model.regressors().factors(term).all(is_near));
        let places = near.map(|&term| self.list.of_model[term]).filter(|&place| place > 0);
        [0].into_iter().chain(places).collect()
    }

    /// Subtracts from `out` the derivative of an equation by a sensor's lag, times `values`.
    fn subtract_effect(
        &self,
        out: &mut [f64],
        (index, weights): (usize, &[f64]),
        (sensor, lag): (usize, usize),
        values: &[f64],
    ) {
        let (mut level, slopes) = (0.0, &self.equations[index].slopes);
        for found in self.dependences.iter().filter(|of| (of.sensor, of.lag) == (sensor, lag)) {
            let (weight, cofactor) = (weights[found.term], found.cofactor);
            level += weight * if cofactor == 0 { 1.0 } else { self.terms.centres[cofactor] };
            if cofactor > 0 {
                let parts = out
                    .iter_mut()
                    .zip(slopes)
                    .zip(values)
                    .zip(self.terms.centred.col_as_slice(cofactor));
                parts.for_each(|(((out, slope), value), moving)| {
                    *out -= weight * slope * moving * value
                });
            }
        }
        out.iter_mut()
            .zip(slopes)
            .zip(values)
            .for_each(|((out, slope), value)| *out -= level * slope * value);
    }

    /// Each sample's predecessor in `values`, or zero where a segment starts.
    fn delayed(&self, values: &[f64]) -> Vec<f64> {
        let mut delayed = Vec::with_capacity(values.len());
        for segment in self.samples.segments() {
            let start = delayed.len();
            delayed.push(0.0);
            delayed.extend_from_slice(&values[start..start + segment.rows.len() - 1]);
        }
        delayed
    }
}

/// The product rule for each term of `list`, to which any missing cofactors are added.
fn dependences(model: &Model, states: &[usize], list: &mut TermList) -> Option<Vec<Dependence>> {
    let (regressors, mut found) = (list.regressors(model)?, Vec::new());
    for term in 0..regressors.count() {
        let factors: Vec<Factor> = regressors.factors(term).collect();
        for (at, factor) in factors.iter().enumerate() {
            if let Some(sensor) = states.iter().position(|&state| factor.column() == Some(state)) {
                let cofactor = list.place([&factors[..at], &factors[at + 1..]].concat());
                found.push(Dependence { term, sensor, lag: factor.lag(), cofactor });
            }
        }
    }
    Some(found)
}

/// One equation, fitted at some order with clean sensors.
struct Restricted<'a> {
    projection: Projection<'a>,
    weights: Vec<f64>,
    residuals: Vec<f64>,
}

struct Correction {
    /// Each sample's score for each sensor's variance.
    scores: Mat<f64>,
    /// For each equation, how far a unit of each sensor's variance moves its weights back.
    shifts: Vec<Mat<f64>>,
    evidence: Evidence,
}

/// The normal equations of some further terms, in units of the innovations' variance.
struct Evidence {
    gram: Mat<f64>,
    cross: Vec<f64>,
    /// A term whose diagonal entry falls below this repeats others.
    floors: Vec<f64>,
}

impl Evidence {
    /// Forward selection, in which each term costs `price`. Returns the net gain in twice the
    /// log-likelihood, and the weights.
    fn select(&self, price: f64, positive_only: bool) -> (f64, Vec<f64>) {
        let (mut gram, mut cross) = (self.gram.clone(), self.cross.clone());
        let (mut net, mut chosen) = (0.0, Vec::new());
        loop {
            let is_open = |&at: &usize| {
                gram[(at, at)] > self.floors[at] && (cross[at] > 0.0 || !positive_only)
            };
            let gains =
                (0..cross.len()).filter(is_open).map(|at| (at, cross[at].powi(2) / gram[(at, at)]));
            let best = gains.max_by(|a, b| a.1.total_cmp(&b.1)).filter(|best| best.1 > price);
            let Some((term, gain)) = best else { break };
            let (column, pivot) = (gram.col(term).to_owned(), gram[(term, term)]);
            let weight = cross[term] / pivot;
            add_scaled(&mut cross, -weight, gram.col_as_slice(term));
            gram -= &column * column.transpose() / pivot;
            net += gain - price;
            chosen.push(term);
        }
        let weights = inverse_root(self.gram.as_ref(), &chosen).map(|root| {
            let whitened = multiply(root.transpose(), as_column(&self.cross));
            multiply(root.as_ref(), whitened.as_ref()).col_as_slice(0).to_vec()
        });
        (net, weights.unwrap_or_else(|| vec![0.0; cross.len()]))
    }
}
