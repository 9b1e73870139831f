//! The first pass: coordinates in which the regressors are white, and the gradient at the start.

use nlds_linalg::{Mat, Triangle, Whitening};
use nlds_model::{Block, Link, Precision, Samples, Scaling};

use crate::moments::Moments;
use crate::{FitError, Penalty};

/// Single precision saves time that matters from this many multiplications in a pass.
const SINGLE_WORK: usize = 1 << 15;
/// From this many regressors per state, a linear lasso spends most of its time on the Gram matrix.
const WIDE_LASSO: usize = 100;
/// The scaling is first guessed from this many stretches of this many samples.
const PILOT: (usize, usize) = (16, 32);

/// What a solver knows of the samples before its first step.
pub struct Geometry {
    pub scaling: Scaling,
    /// The sums at the origins.
    pub moments: Moments,
    /// Whitens the Gram matrix plus the ridge. Under a lasso, which is tied to its axes, it is the identity.
    pub whitening: Whitening,
    pub dropped: Vec<usize>,
    /// The arithmetic that is good enough for early passes, and that `moments` was summed in.
    pub draft: Precision,
    pub origins: Vec<Origin>,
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
        ridge[regressors.varying()..].fill(0.0);
        let mut passes = 0;
        let mut sum = |scaling: &Scaling, precision| {
            passes += 1;
            Moments::sum(samples, scaling, &levels, precision, link.is_identity())
        };
        let whiten = |moments: &Moments, precision: Precision| {
            let by_gram = || cholesky(&moments.gram, &ridge, precision.inflation_limit());
            let axes = || Whitening::identity(regressors.count());
            match precision {
                _ if penalty.lasso == 0.0 => by_gram(),
                Precision::Single => by_gram().map(|_| axes()),
                Precision::Double => Some(axes()),
            }
        };

        let rough = Scaling::standard(&pilot);
        let drafts = !exact_gram && single_precision_pays(samples, link, penalty);
        let cheapest = if drafts { rough.least_precision() } else { Precision::Double };
        for draft in [Precision::Single, Precision::Double].into_iter().filter(|&p| p >= cheapest) {
            let sound =
                Some((sum(&rough, draft), rough.clone())).filter(|(moments, _)| moments.is_sound());
            // A penalty is defined on regressors that are exactly standard.
            let standard = |(moments, rough): (Moments, _)| {
                moments.standardised(rough, regressors.intercept())
            };
            if let Some((moments, scaling)) =
                if penalty.is_none() { sound } else { sound.and_then(standard) }
                && let Some(whitening) = whiten(&moments, draft)
            {
                return Ok((
                    Self { scaling, moments, whitening, dropped: Vec::new(), draft, origins },
                    passes,
                ));
            }
        }

        let scaling = Scaling::standard(samples);
        let moments = sum(&scaling, Precision::Double);
        passes += 2;
        check_overflow(samples, &moments)?;
        let mut dropped = moments.vanishing();
        let by_gram = whiten(&moments, Precision::Double)
            .filter(|_| dropped.is_empty() || !penalty.is_none());
        let whitening = by_gram.unwrap_or_else(|| {
            passes += 1;
            orthogonalise(samples, &scaling, &ridge)
        });
        dropped.extend(whitening.dropped());
        dropped.sort_unstable();
        dropped.dedup();
        Ok((
            Self { scaling, moments, whitening, dropped, draft: Precision::Double, origins },
            passes,
        ))
    }
}

/// Whether rounded sums save more than the exact pass that must then follow them costs.
fn single_precision_pays(samples: &Samples<'_>, link: &Link, penalty: Penalty) -> bool {
    let (count, states) = (samples.regressors().count(), samples.regressors().states());
    let large = samples.len() * count * states >= SINGLE_WORK;
    if link.is_identity() {
        large && penalty.lasso > 0.0 && count >= WIDE_LASSO * states && samples.len() > count
    } else {
        large && penalty.is_none()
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
    let offsets: Vec<f64> = scaling.offsets().collect();
    Whitening::from_triangle(&triangle, &offsets)
}

fn check_overflow(
    samples: &Samples<'_>,
    Moments { gram, cross, .. }: &Moments,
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
