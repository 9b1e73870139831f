//! Shocked paths beside unshocked twins with the same noise (Koop, Pesaran and Potter, 1996).

use nlds_linalg::{Mat, add_scaled};
use nlds_model::{PathBatch, Preprocessing, Stepper};

use super::disturbances::Disturbances;
use super::operating::Start;

/// A linear model is moved by this multiple of each shock, beside which its intercept is lost in
/// rounding. It is a power of two, so that dividing by it is exact.
pub const AMPLIFIED: f64 = (1_u128 << 100) as f64;

/// Paths and their twins are stepped together in batches of about this many.
const BATCH_PATHS: usize = 256;

/// A start, and the noise that follows it.
pub struct Path {
    pub start: Start,
    pub noise: Vec<f64>,
}

enum Push {
    /// Added to the states at step 0.
    States(Vec<f64>),
    /// Added to an input from step 0 on. These come last, in the order of the inputs.
    Input(f64),
}

pub struct Experiment<'a> {
    pub law: &'a Disturbances,
    pub preprocessing: &'a Preprocessing,
    pub shocked: &'a [usize],
    /// The columns of the recorded inputs.
    pub inputs: std::ops::Range<usize>,
    pub size: f64,
    /// The steps of a path, with step 0.
    pub rows: usize,
    /// Each state's centre, and how far from it a path has run away. A linear model has none.
    pub fence: Option<Vec<[f64; 2]>>,
}

/// Sums over paths: of the changes, by push, step and state, and of the paths that stayed, by push.
#[derive(Clone)]
pub struct Changes {
    sums: Vec<f64>,
    pub paths: Vec<f64>,
}

impl Changes {
    pub fn merge(mut self, other: &Self) -> Self {
        add_scaled(&mut self.sums, 1.0, &other.sums);
        add_scaled(&mut self.paths, 1.0, &other.paths);
        self
    }

    pub fn means(&self) -> Vec<f64> {
        let each = self.sums.len() / self.paths.len().max(1);
        let mut means = self.sums.clone();
        for (means, paths) in means.chunks_mut(each.max(1)).zip(&self.paths) {
            means.iter_mut().for_each(|mean| *mean /= paths);
        }
        means
    }
}

impl Experiment<'_> {
    /// The unit shocks, those along the columns of `root`, and the inputs' steps.
    pub fn pushes(&self) -> usize {
        2 * self.shocked.len() + self.inputs.len()
    }

    /// What each push changes along `paths`. Differences are summed, to give changes of level.
    pub fn run(&self, mut stepper: impl Stepper, root: &Mat<f64>, paths: &[Path]) -> Changes {
        let (states, gain) = (root.nrows(), if self.fence.is_none() { AMPLIFIED } else { 1.0 });
        let size = gain * self.size;
        let unit = |&at: &usize| (0..states).map(|state| size * f64::from(state == at)).collect();
        let orthogonal = |&at: &usize| root.col(at).iter().map(|entry| size * entry).collect();
        let shocks = self.shocked.iter().map(unit).chain(self.shocked.iter().map(orthogonal));
        let steps = self.inputs.clone().map(|_| Push::Input(size));
        // The twin comes first.
        let all = [vec![0.0; states]].into_iter().chain(shocks).map(Push::States).chain(steps);
        let (pushes, each): (Vec<_>, _) = (all.collect(), self.rows * states);
        let (mut sums, mut counts) = (vec![0.0; self.pushes() * each], vec![0.0; self.pushes()]);
        for paths in paths.chunks(BATCH_PATHS.div_ceil(pushes.len())) {
            let (seen, stays) = self.follow(&mut stepper, paths, &pushes);
            for (path, stays) in
                stays.chunks(pushes.len()).enumerate().filter(|(_, stays)| stays[0])
            {
                let columns = seen
                    .chunks(paths.len() * pushes.len())
                    .map(|column| &column[path * pushes.len()..]);
                for push in (0..counts.len()).filter(|push| stays[push + 1]) {
                    let pairs = sums[push * each..].iter_mut().zip(columns.clone());
                    pairs.for_each(|(sum, values)| {
                        *sum += (values[push + 1] - values[0]) * gain.recip()
                    });
                    counts[push] += 1.0;
                }
            }
        }
        for sums in sums.chunks_mut(each) {
            for &state in self.preprocessing.difference.iter().filter(|&&column| column < states) {
                (state + states..each).step_by(states).for_each(|at| sums[at] += sums[at - states]);
            }
        }
        Changes { sums, paths: counts }
    }

    /// Each of `paths` after each of the `pushes`: its states, by step, state, path and push, and whether
    /// it does not run away. A count or an event is replaced by its mean, which varies less.
    fn follow(
        &self,
        stepper: &mut impl Stepper,
        paths: &[Path],
        pushes: &[Push],
    ) -> (Vec<f64>, Vec<bool>) {
        let (states, width) = (self.inputs.start, paths[0].start.rows.len() / self.rows);
        let memories = paths.iter().flat_map(|path| pushes.iter().map(|_| &path.start.memory[..]));
        let mut batch = PathBatch::new(&Vec::from_iter(memories), states, width);
        let (mut seen, mut stays) =
            (Vec::with_capacity(self.rows * states * batch.paths()), vec![true; batch.paths()]);
        for step in 0..self.rows {
            for (column, values) in batch.row.iter_mut().enumerate().skip(states) {
                let is_held = step == 0 || !self.preprocessing.difference.contains(&column);
                for (values, path) in values.chunks_mut(pushes.len()).zip(paths) {
                    values.fill(path.start.rows[step * width + column]);
                    if is_held && self.inputs.contains(&column) {
                        let push = pushes.len() - (self.inputs.end - column);
                        if let Push::Input(size) = pushes[push] {
                            values[push] += size;
                        }
                    }
                }
            }
            stepper.predict(&mut batch, &mut |_, _| {});
            for (state, values) in batch.row[..states].iter_mut().enumerate() {
                let (means, first) = (batch.means.column(state), seen.len());
                values.copy_from_slice(means);
                for (values, path) in
                    values.chunks_mut(pushes.len()).zip(paths).filter(|_| self.fence.is_some())
                {
                    self.law.scatter(state, path.noise[step * states + state], values);
                }
                seen.extend_from_slice(if self.law.is_additive(state) { values } else { means });
                let lanes = values.iter_mut().zip(&mut seen[first..]).zip(pushes.iter().cycle());
                for ((value, seen), push) in lanes.take_while(|_| step == 0) {
                    let Push::States(shock) = push else { continue };
                    let (drawn, moved) = (*value, *value + shock[state]);
                    *value =
                        if self.fence.is_none() { moved } else { self.law.confine(state, moved) };
                    *seen =
                        if self.law.is_additive(state) { *value } else { *seen + (*value - drawn) };
                }
                if let Some([centre, reach]) = self.fence.as_ref().map(|fence| fence[state]) {
                    stays
                        .iter_mut()
                        .zip(&*values)
                        .for_each(|(stays, value)| *stays &= (value - centre).abs() <= reach);
                }
            }
            stepper.advance(&mut batch);
        }
        (seen, stays)
    }
}
