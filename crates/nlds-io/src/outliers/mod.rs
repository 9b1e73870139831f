//! Finds missing-value codes, and lone values that are absurdly far from their columns.
//!
//! The second are the additive outliers of Fox (1972). A shock that the dynamics carry on is his
//! innovation outlier, and is data.

mod bulk;
mod codes;

use std::borrow::Cow;

pub(crate) use self::bulk::SAMPLED_ROWS;
use self::bulk::{Bulk, FENCE, outside};
use self::codes::is_conventional;
use crate::ReadOptions;
use crate::plan::Plan;

/// A lone value is absurd at this many times the distance of the furthest real one. Where that is
/// itself further out than this, the tails are heavy, and it is the factor.
const ABSURD: f64 = 10.0;
/// Counts come in bursts, so a high one is absurd only this many spreads out.
const ABSURD_COUNT: f64 = 1_000.0;
/// A code is this many times as far out as any real value on its side.
const ISOLATED: f64 = 2.0;
/// A shock is carried on if a state near it goes this fraction as far out.
const ECHO: f64 = 0.02;
/// Causes and echoes are sought this many rows away, or as far as the model's lags.
const LEAST_REACH: usize = 5;
/// A level that an input holds for a tenth of the rows is not told apart by the states' response.
const RARE: usize = 10;
/// A stream's bulks are measured again at least this often.
const STALE_ROWS: usize = 65_536;

/// A value that is not data.
pub(crate) struct Outlier {
    /// Its place among the values that were searched.
    pub place: usize,
    pub is_code: bool,
}

/// Searches the rows of one series, all at once or batch by batch.
pub(crate) struct OutlierSearch {
    states: usize,
    reach: usize,
    /// The latest rows, as they came.
    context: Vec<f64>,
    bulks: Vec<Bulk>,
    /// How many more rows those may serve.
    fresh_rows: usize,
    /// For each column, the distance of its furthest real value so far.
    furthest: Vec<f64>,
    /// The negative codes so far. A logger uses the same one for all its columns.
    codes: Vec<f64>,
}

impl OutlierSearch {
    /// For a series of which so many `rows` are at hand.
    pub fn new(plan: &Plan, options: &ReadOptions, rows: usize) -> Self {
        let (width, context) = (plan.width(), &options.context);
        // Series that have models of their own have scales of their own.
        let needs_context =
            rows < SAMPLED_ROWS && plan.series_labels == 0 && context.len().is_multiple_of(width);
        Self {
            states: plan.states.len(),
            reach: options.longest_lag.clamp(LEAST_REACH, SAMPLED_ROWS),
            context: if needs_context { context.clone() } else { Vec::new() },
            bulks: Vec::new(),
            fresh_rows: 0,
            furthest: vec![FENCE; width],
            codes: Vec::new(),
        }
    }

    /// The outliers among the next rows, in order.
    pub fn find(&mut self, values: &[f64]) -> Vec<Outlier> {
        let (width, before) = (self.furthest.len(), self.context.len());
        let rows = values.len() / width;
        let mut found = Vec::new();
        if rows <= self.fresh_rows && self.codes.is_empty() && (rows == 0 || self.accept(values)) {
            self.fresh_rows -= rows;
        } else {
            let joined: Cow<'_, [f64]> =
                if before == 0 { values.into() } else { [&self.context, values].concat().into() };
            self.bulks = Bulk::of_columns(&joined, width);
            self.fresh_rows =
                if before < SAMPLED_ROWS * width { before / width } else { STALE_ROWS };
            found = self.judge(&joined);
            found.retain(|outlier| outlier.place >= before);
            found.iter_mut().for_each(|outlier| outlier.place -= before);
        }
        self.context.extend(&values[values.len().saturating_sub(SAMPLED_ROWS * width)..]);
        self.context.drain(..self.context.len().saturating_sub(SAMPLED_ROWS * width));
        found
    }

    /// Takes `values` as real if all that lie outside the bulks at hand are ordinary tails.
    ///
    /// A long batch nearly always has a few of those, and to judge it would slow a stream by a third.
    fn accept(&mut self, values: &[f64]) -> bool {
        let (width, mut suspects) = (self.bulks.len(), outside(values, &self.bulks));
        suspects.sort_unstable_by(|&a, &b| values[a].total_cmp(&values[b]));
        let distance = |at: usize| self.bulks[at % width].distance(values[at]);
        let is_mild = |&at: &usize| distance(at) < ABSURD * FENCE && !is_conventional(values[at]);
        // In a short batch, a code's repeats may be among the earlier rows.
        let are_tails = (suspects.is_empty() || values.len() >= SAMPLED_ROWS * width)
            && suspects.iter().all(is_mild)
            && suspects.windows(2).all(|pair| values[pair[0]] != values[pair[1]]);
        for &at in suspects.iter().filter(|_| are_tails) {
            self.furthest[at % width] = self.furthest[at % width].max(distance(at));
        }
        are_tails
    }

    fn judge(&mut self, values: &[f64]) -> Vec<Outlier> {
        let width = self.bulks.len();
        let mut suspects = vec![Vec::new(); width];
        outside(values, &self.bulks).into_iter().for_each(|at| suspects[at % width].push(at));
        let repeated = |column: usize| {
            let has_noise = column < self.states && self.bulks[column].is_continuous;
            codes::repeated(suspects[column].iter().map(|&at| values[at])).filter(|_| has_noise)
        };
        let repeated: Vec<Option<f64>> = (0..width).map(repeated).collect();

        let (mut lone, mut codes) = (Vec::new(), Vec::new());
        for (column, suspects) in suspects.into_iter().enumerate() {
            let may_be_code =
                |&at: &usize| is_conventional(values[at]) || repeated[column] == Some(values[at]);
            let (candidates, mut real): (Vec<_>, Vec<_>) =
                suspects.into_iter().partition(may_be_code);
            lone.extend(self.take_lone(values, column, &mut real));
            codes.extend(self.codes_among(values, column, candidates, &real));
        }
        for code in codes.iter().map(|&at| values[at]).filter(|&code| code < 0.0) {
            if !self.codes.contains(&code) {
                self.codes.push(code);
            }
        }
        codes.extend(self.known_codes(values));

        let marked = |is_code| move |place| Outlier { place, is_code };
        let mut found: Vec<_> = codes
            .into_iter()
            .map(marked(true))
            .chain(lone.into_iter().map(marked(false)))
            .collect();
        found.sort_by_key(|outlier| outlier.place);
        found.dedup_by_key(|outlier| outlier.place);
        found
    }

    /// Removes the absurd lone values from the `suspects` of one column, and returns them.
    fn take_lone(
        &mut self,
        values: &[f64],
        column: usize,
        suspects: &mut Vec<usize>,
    ) -> Vec<usize> {
        let bulk = self.bulks[column];
        if !bulk.is_continuous {
            return Vec::new();
        }
        let distance = |at: usize| bulk.distance(values[at]);
        let is_burst = |at: usize| bulk.may_be_counts && values[at] > bulk.centre;
        let least = |at| if is_burst(at) { ABSURD_COUNT } else { ABSURD * FENCE };
        let is_lone = |at: &mut usize| distance(*at) >= least(*at) && !self.is_carried(values, *at);
        let mut lone: Vec<usize> = suspects.extract_if(.., is_lone).collect();
        lone.sort_by(|&a, &b| distance(b).total_cmp(&distance(a)));
        let furthest = &mut self.furthest[column];
        *furthest = suspects.iter().map(|&at| distance(at)).fold(*furthest, f64::max);
        while let Some(at) = lone.pop_if(|at| distance(*at) < *furthest * furthest.max(ABSURD)) {
            *furthest = furthest.max(distance(at));
            suspects.push(at);
        }
        lone
    }

    /// Those `candidates` of one column that stand well apart from its `real` suspects.
    fn codes_among(
        &self,
        values: &[f64],
        column: usize,
        mut candidates: Vec<usize>,
        real: &[usize],
    ) -> Vec<usize> {
        let bulk = self.bulks[column];
        let side = |at: usize| usize::from(values[at] > bulk.centre);
        let distance = |at: usize| (values[at] - bulk.centre).abs();
        let mut furthest = [0.0_f64; 2];
        for &at in real {
            furthest[side(at)] = furthest[side(at)].max(distance(at));
        }
        // A positive number may as well be the level at which something is on.
        let positive = || candidates.iter().filter(|&&at| values[at] > 0.0);
        let may_be_on = bulk.is_constant
            || column >= self.states
                && (!bulk.is_continuous
                    || RARE * positive().count() > values.len() / self.bulks.len()
                    || positive().any(|&at| self.is_carried(values, at)));
        candidates.retain(|&at| {
            (values[at] < 0.0 || !may_be_on) && distance(at) >= ISOLATED * furthest[side(at)]
        });
        candidates
    }

    /// The places of the known codes, in each column that has no real value as low.
    fn known_codes(&self, values: &[f64]) -> Vec<usize> {
        let (width, mut places) = (self.bulks.len(), Vec::new());
        let mut least = vec![f64::INFINITY; width];
        for (row, values) in values.chunks(width).enumerate().take_while(|_| !self.codes.is_empty())
        {
            for (column, value) in values.iter().enumerate() {
                if self.codes.contains(value) {
                    places.push(row * width + column);
                } else {
                    least[column] = least[column].min(*value);
                }
            }
        }
        places.retain(|&at| values[at] < least[at % width]);
        places
    }

    /// Whether the value at `place` has a cause or an echo in the rows around it.
    fn is_carried(&self, values: &[f64], place: usize) -> bool {
        let width = self.bulks.len();
        let (row, column) = (place / width, place % width);
        let (is_state, distance) =
            (column < self.states, self.bulks[column].distance(values[place]));
        let end = values.len().min((row + self.reach + 1) * width);
        (row.saturating_sub(self.reach) * width..end).any(|at| {
            let (other, value) = (at % width, values[at]);
            let least = match (is_state, other < self.states) {
                _ if at == place => return false,
                _ if other == column => ECHO * distance,
                // A faulty logger spoils whole rows, and a discrete state is often outside.
                (true, true) if at / width == row => return false,
                (_, true) if !self.bulks[other].is_continuous => return false,
                (true, true) => ECHO * distance,
                (false, false) => return false,
                (true, false) | (false, true) => FENCE,
            };
            let is_code = || is_conventional(value) && (other < self.states || value < 0.0);
            self.bulks[other].distance(value) > least.max(FENCE) && !is_code()
        })
    }
}
