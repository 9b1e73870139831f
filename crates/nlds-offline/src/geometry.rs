//! The first pass: coordinates in which the regressors are white, and the gradient at the start.

use nlds_linalg::{Float, Mat, Triangle, Whitening, mirror};
use nlds_model::{Block, Link, Precision, Samples, Scaling};

use crate::{FitError, Penalty};

/// The most that a Gram matrix may magnify its rounding, in single and in double precision.
const SINGLE_INFLATION: f64 = 1e3;
const DOUBLE_INFLATION: f64 = 1e8;
/// Single precision pays for its conversions from this many weights.
const SINGLE_WEIGHTS: usize = 16;
/// A scaled regressor with a smaller mean square than this is constant, or was scaled badly.
const VANISHING: f64 = 1e-6;
/// The scaling is first guessed from this many stretches of this many samples.
const PILOT: (usize, usize) = (16, 32);

/// What a solver knows of the samples before its first step.
pub struct Geometry {
    pub scaling: Scaling,
    /// The mean Gram matrix of the scaled regressors.
    pub gram: Mat<f64>,
    /// Whitens `gram` plus the ridge. Under a lasso, which is tied to its axes, it is the identity.
    pub whitening: Whitening,
    pub dropped: Vec<usize>,
    /// The arithmetic that is good enough for early passes, and that `gram` was summed in.
    pub draft: Precision,
    pub origins: Vec<Origin>,
    /// The proxy loss's gradient at the origins, a column per state.
    pub origin_gradient: Mat<f64>,
}

/// Where one state's search begins: no weight but an intercept that predicts about its mean.
#[derive(Clone, Copy)]
pub struct Origin {
    pub intercept: f64,
    /// A typical slope of the link, for the length of the first step.
    pub slope: f64,
    /// About the size of the state's values.
    pub magnitude: f64,
}

impl Geometry {
    /// Tries the cheapest arithmetic first. Also returns the number of passes made.
    pub fn measure(
        samples: &Samples<'_>,
        link: &Link,
        penalty: Penalty,
        exact_gram: bool,
    ) -> Result<(Self, usize), FitError> {
        let regressors = samples.regressors();
        let pilot = samples.thinned(PILOT.0, PILOT.1);
        let origins = origins(&pilot, link);
        let levels: Vec<f64> = origins.iter().map(|origin| link.value(origin.intercept)).collect();
        let mut ridge = vec![penalty.ridge; regressors.count()];
        ridge[regressors.intercept().unwrap_or(regressors.count())..].fill(0.0);
        let mut passes = 0;
        let assemble = |scaling, (gram, origin_gradient), whitening: Whitening, draft| Self {
            dropped: whitening.dropped().to_vec(),
            scaling,
            gram,
            whitening,
            draft,
            origins: origins.clone(),
            origin_gradient,
        };

        if penalty.is_none() {
            let scaling = Scaling::standard(&pilot);
            let wide = regressors.count() * regressors.states() >= SINGLE_WEIGHTS;
            let single = wide && !exact_gram && !link.is_identity();
            let attempts =
                [(Precision::Single, SINGLE_INFLATION), (Precision::Double, DOUBLE_INFLATION)];
            for (draft, limit) in attempts.into_iter().skip(usize::from(!single)) {
                passes += 1;
                let sums = match draft {
                    Precision::Single => moments::<f32>(samples, &scaling, &levels),
                    Precision::Double => moments::<f64>(samples, &scaling, &levels),
                };
                let sound = sums.1.is_all_finite() && vanishing(&sums.0).is_empty();
                if let Some(whitening) = cholesky(&sums.0, &ridge, limit).filter(|_| sound) {
                    return Ok((assemble(scaling, sums, whitening, draft), passes));
                }
            }
        }

        let scaling = Scaling::standard(samples);
        let sums = moments::<f64>(samples, &scaling, &levels);
        passes += 3;
        check_overflow(samples, &sums)?;
        let constant = vanishing(&sums.0);
        let whitening = if penalty.lasso > 0.0 {
            Whitening::identity(regressors.count())
        } else if let Some(whitening) = cholesky(&sums.0, &ridge, DOUBLE_INFLATION)
            && (constant.is_empty() || penalty.ridge > 0.0)
        {
            whitening
        } else {
            passes += 1;
            orthogonalise(samples, &scaling, &ridge)
        };
        let mut geometry = assemble(scaling, sums, whitening, Precision::Double);
        geometry.dropped.extend(constant);
        geometry.dropped.sort_unstable();
        geometry.dropped.dedup();
        Ok((geometry, passes))
    }
}

fn origins(pilot: &Samples<'_>, link: &Link) -> Vec<Origin> {
    let mut means = vec![[0.0; 2]; pilot.regressors().states()];
    let weight = 1.0 / pilot.len() as f64;
    for row in pilot.targets() {
        for ([mean, magnitude], value) in means.iter_mut().zip(row) {
            *mean += value * weight;
            *magnitude += value.abs() * weight;
        }
    }
    let origin = |[mean, magnitude]: [f64; 2]| {
        let intercept =
            pilot.regressors().intercept().and_then(|_| link.inverse(mean)).unwrap_or(0.0);
        let middle = 0.5 * (link.expansivity() + link.lipschitz());
        let preferred = if link.expansivity() > 0.0 { middle } else { link.slope(intercept) };
        let slope = [preferred, middle].into_iter().find(|slope| slope.is_normal()).unwrap_or(1.0);
        Origin { intercept, slope, magnitude }
    };
    means.into_iter().map(origin).collect()
}

/// The mean Gram matrix, and the mean of `z[t] · (levels − x[t])ᵀ`.
fn moments<T: Float>(
    samples: &Samples<'_>,
    scaling: &Scaling,
    levels: &[f64],
) -> (Mat<f64>, Mat<f64>) {
    let (set, count) = (samples.instruction_set(), samples.regressors().count());
    let share = |block: &mut Block<'_, T>| {
        let (mut gram, mut cross) = (Mat::zeros(count, count), Mat::zeros(count, levels.len()));
        let mut errors = block.scratch(levels.len());
        while block.advance() {
            errors.set_rows(block.samples().len());
            for (state, &level) in levels.iter().enumerate() {
                let pairs = errors.column_mut(state).iter_mut().zip(block.targets().column(state));
                pairs.for_each(|(error, &target)| *error = T::narrow(level) - target);
            }
            block.regressors().add_gram(set, &mut gram);
            block.regressors().add_cross(set, &errors, &mut cross);
        }
        [gram, cross].map(|sums| T::widen_matrix(sums.as_ref(), 1.0 / samples.len() as f64))
    };
    let [gram, cross] =
        samples.reduce(scaling, share, |[mut gram, mut cross], [more_gram, more_cross]| {
            gram += more_gram;
            cross += more_cross;
            [gram, cross]
        });
    (mirror(gram.as_ref()), cross)
}

fn vanishing(gram: &Mat<f64>) -> Vec<usize> {
    (0..gram.ncols()).filter(|&regressor| gram[(regressor, regressor)] < VANISHING).collect()
}

fn cholesky(gram: &Mat<f64>, ridge: &[f64], limit: f64) -> Option<Whitening> {
    let mut gram = gram.clone();
    for (regressor, ridge) in ridge.iter().enumerate() {
        gram[(regressor, regressor)] += ridge;
    }
    Whitening::from_gram(gram.as_ref()).filter(|whitening| whitening.inflation() <= limit)
}

/// Whitens by QR, which tells a repeated regressor from a merely ill-conditioned one.
fn orthogonalise(samples: &Samples<'_>, scaling: &Scaling, ridge: &[f64]) -> Whitening {
    let share = |block: &mut Block<'_, f64>| {
        let mut triangle = Triangle::new(ridge.len());
        while block.advance() {
            triangle.absorb(block.regressors().as_ref());
        }
        triangle
    };
    let mut triangle = samples.reduce(scaling, share, Triangle::merge);
    triangle.add_diagonal(ridge);
    let offsets: Vec<f64> =
        scaling.centres().iter().zip(scaling.gains()).map(|(c, g)| c * g).collect();
    Whitening::from_triangle(&triangle, &offsets)
}

fn check_overflow(
    samples: &Samples<'_>,
    (gram, cross): &(Mat<f64>, Mat<f64>),
) -> Result<(), FitError> {
    let regressors = samples.regressors();
    let broken = (0..gram.ncols()).filter(|&regressor| !gram[(regressor, regressor)].is_finite());
    let mut names: Vec<String> = broken.map(|regressor| regressors.name(regressor)).collect();
    if names.is_empty() {
        let broken = (0..cross.ncols()).filter(|&state| !cross.col(state).is_all_finite());
        names = regressors.columns().states_at(broken);
    }
    if names.is_empty() { Ok(()) } else { Err(FitError::Overflow { names }) }
}
