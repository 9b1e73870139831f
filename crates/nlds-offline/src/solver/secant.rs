//! One state's limited-memory BFGS search, in whitened coordinates, from gradients alone.
//!
//! Whitening leaves a Hessian that is near a multiple of the identity, which the Barzilai–Borwein
//! length finds. The remembered steps correct the few directions in which it is not.

use std::collections::VecDeque;

use nlds_linalg::{Mat, add_scaled, dot, norm};

const MEMORY: usize = 10;
/// A step has overshot if the loss climbs at its end this steeply, against the fall at its start.
const OVERSHOOT: f64 = 0.9;

pub struct Search {
    /// The gradient at the last point accepted.
    gradient: Vec<f64>,
    /// From that point to the one on trial.
    step: Vec<f64>,
    /// Earlier steps, the changes in gradient over them, and the products of the two.
    memory: VecDeque<(Vec<f64>, Vec<f64>, f64)>,
    length: f64,
    /// The least and greatest lengths that the link's slopes allow.
    lengths: (f64, f64),
    /// An estimate of the inverse Hessian, which takes the place of `length` until a step overshoots.
    inverse: Option<Mat<f64>>,
    /// Everything is kept in units of the first gradient, so that no product overflows.
    unit: f64,
    /// Whether the step is too long to say anything of the curvature at its end.
    leaping: bool,
}

impl Search {
    pub fn new(gradient: &[f64], slope: f64, (least_slope, greatest_slope): (f64, f64)) -> Self {
        let unit = Some(norm(gradient)).filter(|size| size.is_normal()).unwrap_or(1.0);
        let mut search = Self {
            gradient: gradient.iter().map(|entry| entry / unit).collect(),
            step: Vec::new(),
            memory: VecDeque::new(),
            length: 1.0 / slope,
            lengths: (1.0 / greatest_slope, 1.0 / least_slope),
            inverse: None,
            unit,
            leaping: false,
        };
        search.plan();
        search
    }

    /// The step from the last point accepted to the next to try.
    pub fn step(&self) -> impl Iterator<Item = f64> {
        self.step.iter().map(|entry| entry * self.unit)
    }

    /// The size of the gradient at the last point accepted.
    pub fn gradient_norm(&self) -> f64 {
        norm(&self.gradient) * self.unit
    }

    /// Takes the gradient at the point on trial. Returns whether that point is accepted.
    pub fn update(&mut self, gradient: &[f64]) -> bool {
        let gradient: Vec<f64> = gradient.iter().map(|entry| entry / self.unit).collect();
        let (before, after) = (dot(&self.gradient, &self.step), dot(&gradient, &self.step));
        if !after.is_finite() || after > OVERSHOOT * before.abs() {
            let to_the_bottom = if after.is_finite() { before / (before - after) } else { 0.0 };
            self.step.iter_mut().for_each(|entry| *entry *= to_the_bottom.clamp(0.1, 0.5));
            self.inverse = None;
            return false;
        }
        let mut change = gradient.clone();
        add_scaled(&mut change, -1.0, &self.gradient);
        let curvature = after - before;
        if curvature > 0.0 && !std::mem::take(&mut self.leaping) {
            self.length =
                (curvature / dot(&change, &change)).max(self.lengths.0).min(self.lengths.1);
            self.memory.truncate(MEMORY - 1);
            self.memory.push_front((std::mem::take(&mut self.step), change, curvature));
        }
        self.gradient = gradient;
        self.plan();
        true
    }

    /// Accepts the point on trial, after a step too short for its two gradients to be compared.
    pub fn replace(&mut self, gradient: &[f64]) {
        self.gradient = gradient.iter().map(|entry| entry / self.unit).collect();
        self.plan();
    }

    /// Plans from an `inverse` Hessian, in place of what it has learned of the curvature.
    pub fn precondition(&mut self, inverse: Mat<f64>) {
        self.inverse = Some(inverse);
        self.memory.clear();
        self.plan();
    }

    /// Goes back to where it began, with `gradient` there, and plans `step` in place of its own.
    ///
    /// What it has learned of the curvature is kept.
    pub fn rewind(&mut self, gradient: &[f64], step: &[f64]) {
        [self.gradient, self.step] =
            [gradient, step].map(|vector| vector.iter().map(|entry| entry / self.unit).collect());
        self.leaping = true;
    }

    /// The two-loop recursion.
    fn plan(&mut self) {
        let mut step: Vec<f64> = self.gradient.iter().map(|entry| -entry).collect();
        let mut shares = Vec::with_capacity(self.memory.len());
        for (earlier, change, curvature) in &self.memory {
            let share = dot(earlier, &step) / curvature;
            add_scaled(&mut step, -share, change);
            shares.push(share);
        }
        match &self.inverse {
            Some(inverse) => {
                step = (0..step.len()).map(|row| dot(inverse.col_as_slice(row), &step)).collect();
            }
            None => step.iter_mut().for_each(|entry| *entry *= self.length),
        }
        for ((earlier, change, curvature), share) in self.memory.iter().zip(shares).rev() {
            let correction = share - dot(change, &step) / curvature;
            add_scaled(&mut step, correction, earlier);
        }
        self.step = step;
    }
}
