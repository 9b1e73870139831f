//! A lag model as [`Dynamics`]: its memory is the rows that its lags reach.

use std::array;

use nlds_linalg::{InstructionSet, Mat, MatRef, Packed, in_pool, operator_norm};

use crate::weight_layout::WeightLayout;
use crate::{
    Calibration, Columns, Dynamics, Factor, Family, Link, Model, ModelError, Noise, PathBatch,
    Piecewise, Regressors, Stepper,
};

/// Near enough to −1 to cut off little noise, while its `log1p` is still moderate.
const LOG1P_FLOOR: f64 = -0.9;

impl Dynamics for Model {
    type Stepper = Predictor;

    fn columns(&self) -> &Columns {
        Model::columns(self)
    }

    fn noise(&self) -> &Noise {
        Model::noise(self)
    }

    fn family_of(&self, state: usize) -> Family {
        self.group_of(state).family
    }

    fn is_linear(&self) -> bool {
        is_affine(self.regressors()) && self.groups().iter().all(|group| group.link.is_identity())
    }

    /// Lemma 3's L · ‖A‖, for a model with one plain lag of the states.
    fn lipschitz(&self) -> Option<f64> {
        let regressors = Some(self.regressors()).filter(|z| is_affine(z) && z.state_lags() == 1)?;
        let mut matrix = Mat::zeros(regressors.states(), regressors.states());
        for &(term, factor) in &regressors.program().factors {
            if let Some(state) = factor.state(self.columns()) {
                matrix.col_mut(state).copy_from(self.weights().col(term));
            }
        }
        let slope = self.groups().iter().map(|group| group.link.lipschitz()).fold(0.0, f64::max);
        Some(slope * operator_norm(matrix.as_ref()).ok()?)
    }

    fn longest_lag(&self) -> usize {
        self.regressors().longest_lag()
    }

    fn input_delay(&self) -> usize {
        let factors = self.regressors().program().factors.iter().map(|&(_, factor)| factor);
        let inputs = self.regressors().states()..self.columns().recorded_width();
        let is_input = |factor: &Factor| factor.column().is_some_and(|at| inputs.contains(&at));
        factors.filter(is_input).map(Factor::lag).min().unwrap_or(0)
    }

    fn check_start(&self, rows: &[f64], first: usize) -> Result<(), ModelError> {
        self.regressors().check_transform(rows, first)
    }

    fn start(&self, rows: &[f64]) -> Vec<f64> {
        rows[rows.len() - self.longest_lag() * self.columns().width()..].to_vec()
    }

    fn check_families(&self) -> Result<(), ModelError> {
        self.groups().iter().try_for_each(|group| group.family.check_link(&group.link))
    }

    /// `log1p` cannot read −1. A state that was never seen below zero stays at zero or above.
    fn floor(&self, state: usize) -> Option<f64> {
        let range = self.calibration().and_then(|calibration| calibration.states[state].range);
        let floor = match range {
            Some([least, _]) if least >= 0.0 => 0.0,
            Some([least, _]) => least.min(LOG1P_FLOOR),
            None => LOG1P_FLOOR,
        };
        self.regressors().is_transformed(state).then_some(floor)
    }

    fn calibration(&self) -> Option<&Calibration> {
        Model::calibration(self)
    }

    fn lag_model(&self) -> Option<&Model> {
        Some(self)
    }

    fn stepper(&self) -> Predictor {
        Predictor::new(self, self.weights())
    }

    fn corrected_stepper(&self) -> Predictor {
        match self.calibration().and_then(|calibration| calibration.correction.as_ref()) {
            Some(correction) => Predictor::new(self, (self.weights() + correction).as_ref()),
            None => self.stepper(),
        }
    }
}

fn is_affine(regressors: &Regressors) -> bool {
    regressors.degree() == 1 && !regressors.is_transformed(0)
}

/// A [`Model`] laid out for stepping. A disturbance lists the states at lag 1, then at lag 2, and so on.
#[derive(Clone, Debug)]
pub struct Predictor {
    regressors: Regressors,
    weights: WeightLayout,
    /// Each state's link.
    links: Vec<Link>,
    has_one_link: bool,
    piecewise: Option<Piecewise>,
    reads_previous_row: bool,
    order: usize,
    z: Vec<f64>,
    means: Vec<f64>,
    /// A memory joined to the rows whose lags reach into it.
    window: Vec<f64>,
}

impl Stepper for Predictor {
    fn roll(
        &mut self,
        memory: &mut [f64],
        rows: &mut [f64],
        mut settle: impl FnMut(&[f64], &mut [f64]) + Send,
    ) {
        match (&self.weights, self.piecewise.filter(|_| self.reads_previous_row), memory.len()) {
            (WeightLayout::Dense(weights, _), Some(link), 1) => {
                Self::roll_in_registers::<1>(weights, link, memory, rows, settle);
            }
            (WeightLayout::Dense(weights, _), Some(link), 2) => {
                Self::roll_in_registers::<2>(weights, link, memory, rows, settle);
            }
            (WeightLayout::Dense(weights, _), Some(link), 3) => {
                Self::roll_in_registers::<3>(weights, link, memory, rows, settle);
            }
            (.., past) => {
                let (head, mut window) = (past.min(rows.len()), std::mem::take(&mut self.window));
                window.clear();
                window.extend_from_slice(memory);
                window.extend_from_slice(&rows[..head]);
                self.roll_in_place(&mut window, &mut settle);
                rows[..head].copy_from_slice(&window[past..]);
                if rows.len() > past {
                    self.roll_in_place(rows, &mut settle);
                    memory.copy_from_slice(&rows[rows.len() - past..]);
                } else {
                    memory.copy_from_slice(&window[head..]);
                }
                self.window = window;
            }
        }
    }

    fn predict(&mut self, batch: &mut PathBatch, shift: &mut dyn FnMut(usize, &mut [f64])) {
        let set = InstructionSet::best();
        set.vectorize(
            #[inline(always)]
            || self.regressors.evaluate_batch(batch),
        );
        self.weights.apply_batch(set, &batch.regressors, &mut batch.means);
        for (state, link) in self.links.iter().enumerate() {
            shift(state, batch.means.column_mut(state));
            if !link.is_identity() {
                link.apply(set, batch.means.column_mut(state));
            }
        }
    }

    fn advance(&mut self, PathBatch { memory, row, .. }: &mut PathBatch) {
        if let Some(last) = memory.len().checked_sub(row.len()) {
            memory.rotate_left(row.len());
            memory[last..].swap_with_slice(row);
        }
    }

    #[inline(always)]
    fn regressors(&mut self, memory: &[f64], row: &[f64]) -> &[f64] {
        self.window.clear();
        self.window.extend_from_slice(memory);
        self.window.extend_from_slice(row);
        self.regressors.evaluate(&self.window, &mut self.z);
        &self.z[..self.regressors.count()]
    }

    fn order(&self) -> usize {
        self.order
    }

    fn propagate(&mut self, memory: &mut [f64], row: &[f64], disturbance: &mut [f64]) {
        let Self { regressors, weights, links, z, means, .. } = self;
        let window = [memory, row].concat();
        let (mut changes, mut moved) = (vec![0.0; z.len()], means.clone());
        memory.copy_from_slice(&window[row.len()..]);
        regressors.evaluate(&window, z);
        regressors.differentiate(z, disturbance, &mut changes);
        InstructionSet::best().vectorize(
            #[inline(always)]
            || {
                weights.apply(&z[..regressors.count()], means, false, |u| u);
                weights.apply(&changes[..regressors.count()], &mut moved, true, |u| u);
            },
        );
        disturbance.rotate_right(links.len().min(self.order));
        for (state, (entry, link)) in disturbance.iter_mut().zip(links).enumerate() {
            *entry = link.slope(means[state]) * moved[state];
        }
    }
}

impl Predictor {
    fn new(model: &Model, weights: MatRef<'_, f64>) -> Self {
        let (regressors, weights) = (model.regressors().clone(), WeightLayout::new(model, weights));
        Self {
            links: (0..regressors.states()).map(|i| model.group_of(i).link.clone()).collect(),
            has_one_link: model.link().is_some(),
            piecewise: model.link().and_then(|link| link.piecewise()),
            reads_previous_row: regressors.is_previous_row(),
            order: regressors.state_lags() * regressors.states(),
            z: vec![0.0; regressors.program().slots],
            means: vec![0.0; weights.padded_rows()],
            window: Vec::new(),
            regressors,
            weights,
        }
    }

    /// With so few states, storing and loading them would take longer than the step itself.
    fn roll_in_registers<const N: usize>(
        weights: &Packed,
        link: Piecewise,
        memory: &mut [f64],
        rows: &mut [f64],
        mut settle: impl FnMut(&[f64], &mut [f64]),
    ) {
        let columns: [[f64; N]; N] =
            array::from_fn(|column| array::from_fn(|row| weights.entry(row, column)));
        let mut last: [f64; N] = array::from_fn(|state| memory[state]);
        for row in rows.as_chunks_mut::<N>().0 {
            let predictor = |state| (0..N).map(|other| columns[other][state] * last[other]).sum();
            settle(&array::from_fn::<f64, N, _>(|state| link.at(predictor(state))), row);
            last = *row;
        }
        memory.copy_from_slice(&last);
    }

    /// Steps through `rows`, the first of which only seed the lags.
    fn roll_in_place(
        &mut self,
        rows: &mut [f64],
        settle: &mut (impl FnMut(&[f64], &mut [f64]) + Send),
    ) {
        let set = InstructionSet::best();
        let shared = matches!(&self.weights, WeightLayout::Dense(packed, _) if packed.is_shared());
        let mut steps = || {
            set.vectorize(
                #[inline(always)]
                || self.step_through(set, rows, settle),
            )
        };
        if shared { in_pool(steps) } else { steps() }
    }

    #[inline(always)]
    fn step_through(
        &mut self,
        set: InstructionSet,
        rows: &mut [f64],
        settle: &mut impl FnMut(&[f64], &mut [f64]),
    ) {
        let Self { ref regressors, ref weights, ref links, piecewise, reads_previous_row, .. } =
            *self;
        let (z, means) = (&mut self.z[..], &mut self.means[..]);
        let (width, states) = (regressors.columns().width(), regressors.states());
        let (lag, count) = (regressors.longest_lag(), regressors.count());
        let inlined = move |u| piecewise.map_or(u, |piecewise| piecewise.at(u));
        for row in lag..rows.len() / width {
            let window = &mut rows[(row - lag) * width..][..(lag + 1) * width];
            if !reads_previous_row {
                regressors.evaluate(window, z);
            }
            let vector = if reads_previous_row { &window[..width] } else { &z[..count] };
            weights.apply(vector, means, row % 2 == 1, inlined);
            if piecewise.is_none() {
                apply_links(set, links, self.has_one_link, means);
            }
            settle(&means[..states], &mut window[lag * width..][..states]);
        }
    }
}

/// Turns linear predictors, which are padded to a multiple of four, into means.
#[inline(always)]
fn apply_links(set: InstructionSet, links: &[Link], are_equal: bool, predictors: &mut [f64]) {
    if are_equal {
        links[0].apply(set, &mut predictors[..links.len().next_multiple_of(4)]);
    } else {
        predictors.iter_mut().zip(links).for_each(|(u, link)| *u = link.value(*u));
    }
}
