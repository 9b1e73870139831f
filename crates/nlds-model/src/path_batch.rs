//! Many paths of one system, laid out so that they fill the lanes of a vector.

use nlds_linalg::Panel;

/// Paths that take their steps together. Each column has a value per path.
#[derive(Clone, Debug)]
pub struct PathBatch {
    /// A column for each entry of a path's memory.
    pub memory: Vec<Vec<f64>>,
    /// The row that is being stepped to: a column for each state, and then for each input.
    pub row: Vec<Vec<f64>>,
    /// Its predicted means, a column per state.
    pub means: Panel<f64>,
    /// Room for the regressors, and for the slots that they are made in.
    pub(crate) regressors: Panel<f64>,
    pub(crate) slots: Vec<f64>,
}

impl PathBatch {
    /// A path from each of `memories`, for a system with so many `states` in a row of this `width`.
    pub fn new(memories: &[&[f64]], states: usize, width: usize) -> Self {
        let (paths, length) = (memories.len(), memories.first().map_or(0, |memory| memory.len()));
        Self {
            memory: (0..length)
                .map(|at| memories.iter().map(|memory| memory[at]).collect())
                .collect(),
            row: vec![vec![0.0; paths]; width],
            means: Panel::new(paths, states),
            regressors: Panel::new(0, 0),
            slots: Vec::new(),
        }
    }

    /// How many paths there are.
    pub fn paths(&self) -> usize {
        self.means.rows()
    }

    /// The memory and the row of one path.
    pub(crate) fn path(&self, path: usize) -> [Vec<f64>; 2] {
        [&self.memory, &self.row].map(|columns| columns.iter().map(|column| column[path]).collect())
    }
}
