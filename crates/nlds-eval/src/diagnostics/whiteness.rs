//! The portmanteau test: are the residuals uncorrelated in time?

use std::collections::BTreeSet;

use nlds_linalg::{Mat, Whitening, dot, multiply};
use nlds_model::{Group, Model, Samples};
use statrs::distribution::{ChiSquared, ContinuousCDF};

use super::SIGNIFICANCE;

/// The test looks this far back, or further for a model with many lags.
const LAGS: usize = 10;
/// Autocorrelations are reported at least this far back.
const SHOWN_LAGS: usize = 20;
/// Above this many states, each is tested against its own past only.
const MAX_JOINT_STATES: usize = 32;
/// A joint test needs this many samples per state, or the whitening is mostly chance.
const SAMPLES_PER_STATE: usize = 10;
/// Residuals whose whitening magnifies rounding by more than this are collinear.
const MAX_INFLATION: f64 = 1e10;

/// The portmanteau test of Box and Pierce (1970), in Hosking's (1980) form for several states.
///
/// It has no Ljung–Box weights, like statsmodels' unadjusted `test_whiteness`.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub struct Whiteness {
    /// How far back it looked.
    pub lags: usize,
    /// The sum of the squared correlations, each times the number of samples.
    pub statistic: f64,
    /// The degrees of freedom of its chi-squared law.
    pub degrees_of_freedom: usize,
    /// Small if the residuals are correlated.
    pub p_value: f64,
    /// The same, allowing for a variance that changes, by scaling each lag's correlations by their own size.
    /// It is never the smaller, and the check goes by it.
    pub robust_p_value: f64,
}

impl Whiteness {
    /// Whether the test fails only if the variance is taken as constant.
    pub fn is_explained_by_variance(&self) -> bool {
        self.p_value < SIGNIFICANCE && SIGNIFICANCE <= self.robust_p_value
    }
}

/// What a fit has taken out of its residuals.
pub struct Spent<'a> {
    /// The longest lag of a state, and the most terms that one has.
    pub lags: usize,
    pub terms: usize,
    /// The share of its samples that are examined. It has taken only that much out of them.
    pub share: f64,
    /// How many correlations among these states it has used up.
    pub correlations: &'a (dyn Fn(&[usize]) -> usize + Sync),
}

/// How far back the test looks, and how far back the autocorrelations are given.
fn reach(spent: &Spent<'_>, samples: &Samples<'_>) -> [usize; 2] {
    let most = samples.segments().iter().map(|segment| segment.rows.len()).max().unwrap_or(0) / 2;
    // The chi-squared law needs the test to look well beyond the lags that were fitted.
    let lags = LAGS.max(2 * (spent.lags + 1));
    [lags.min(most), lags.max(SHOWN_LAGS).min(most)]
}

/// A state's `residuals` with a `gap` of zeros between the segments, which keeps every product within one.
fn spaced(mut residuals: &[f64], samples: &Samples<'_>, gap: usize) -> Vec<f64> {
    let pieces = samples
        .segments()
        .iter()
        .map(|run| residuals.split_off(..run.rows.len()).unwrap_or_default());
    pieces.collect::<Vec<_>>().join(&vec![0.0; gap][..])
}

/// The autocorrelations of each state's standardised residuals.
pub fn autocorrelation(
    spent: &Spent<'_>,
    residuals: &[Vec<f64>],
    samples: &Samples<'_>,
) -> Vec<Vec<f64>> {
    let ([_, shown], count) = (reach(spent, samples), samples.len() as f64);
    let correlate = |column: Vec<f64>| {
        (1..=shown).map(|lag| dot(&column[lag..], &column[..column.len() - lag]) / count).collect()
    };
    residuals.iter().map(|column| spaced(column, samples, shown)).map(correlate).collect()
}

/// The test, unless the segments are too short for it.
pub fn test(
    spent: &Spent<'_>,
    residuals: &[Vec<f64>],
    autocorrelation: &[Vec<f64>],
    samples: &Samples<'_>,
) -> Option<Whiteness> {
    let lengths = || samples.segments().iter().map(|segment| segment.rows.len());
    let ([lags, _], count) = (reach(spent, samples), samples.len() as f64);
    let spaced = |state: usize| spaced(&residuals[state], samples, lags);
    let varies = |&state: &usize| residuals[state].iter().any(|&value| value != 0.0);
    let varying: Vec<usize> = (0..residuals.len()).filter(varies).collect();
    let is_joint = varying.len() <= MAX_JOINT_STATES.min(samples.len() / SAMPLES_PER_STATE);
    let columns: Vec<Vec<f64>> = varying.iter().copied().map(spaced).collect();
    let (squares, inflations, degrees_of_freedom): (Vec<f64>, Vec<f64>, _) =
        match is_joint.then(|| whiten(&columns, count)).flatten() {
            Some(whitened) => {
                let squares =
                    (1..=lags).map(|lag| covariance(&whitened, lag, count).squared_norm_l2());
                let mut sizes = vec![0.0; whitened.nrows()];
                for column in (0..columns.len()).map(|state| whitened.col_as_slice(state)) {
                    sizes
                        .iter_mut()
                        .zip(column)
                        .for_each(|(size, x)| *size += x * x / columns.len() as f64);
                }
                let tested = varying.len().pow(2) * lags;
                let fitted = spent.share * (spent.correlations)(&varying) as f64;
                (
                    squares.collect(),
                    inflations(&[sizes], lags, count),
                    tested.saturating_sub(fitted.round() as usize),
                )
            }
            // The lags that were fitted still count here, which errs on the side of passing.
            None => {
                let pull = spent.share * spent.terms as f64 / count;
                let squares = |lag| own_squares(autocorrelation, lag, pull);
                let sizes = |column: &Vec<f64>| column.iter().map(|value| value * value).collect();
                let sizes: Vec<_> = columns.iter().map(sizes).collect();
                (
                    (0..lags).map(squares).collect(),
                    inflations(&sizes, lags, count),
                    varying.len() * lags,
                )
            }
        };
    // With one segment each weight is the usual n. With many it allows for the pairs that cuts remove.
    let pairs = |lag| lengths().map(|length| length.saturating_sub(lag)).sum::<usize>() as f64;
    let weights: Vec<_> = (1..=lags).map(|lag| count * (count - lag as f64) / pairs(lag)).collect();
    let statistic = dot(&squares, &weights);
    let law = ChiSquared::new(degrees_of_freedom as f64).ok().filter(|_| statistic.is_finite());
    let test = |law: ChiSquared| {
        let robust = (0..lags).map(|lag| squares[lag] * weights[lag] / inflations[lag]).sum();
        let [p_value, robust_p_value] = [statistic, robust].map(|value| law.sf(value));
        Whiteness { lags, statistic, degrees_of_freedom, p_value, robust_p_value }
    };
    law.map(test)
}

/// For each lag, how much more a correlation varies than under a constant variance, from columns of
/// squared residuals whose mean is 1.
fn inflations(sizes: &[Vec<f64>], lags: usize, count: f64) -> Vec<f64> {
    let at = |lag: usize| {
        let products = sizes.iter().map(|sizes| dot(&sizes[lag..], &sizes[..sizes.len() - lag]));
        (products.sum::<f64>() / (count * sizes.len() as f64)).max(1.0)
    };
    (1..=lags).map(at).collect()
}

/// How many correlations among `states` the fit has used up: one for each lagged state that each
/// state depends on (Lütkepohl, *New Introduction to Multiple Time Series Analysis*, chapter 5).
pub fn fitted_lags(model: &Model, states: &[usize]) -> usize {
    let of_group = |group: &Group| {
        let factors = group.terms.iter().flat_map(|&term| model.regressors().factors(term));
        let lagged =
            factors.filter(|factor| factor.column().is_some_and(|at| states.contains(&at)));
        let members = group.states.iter().filter(|state| states.contains(state));
        members.count() * lagged.collect::<BTreeSet<_>>().len()
    };
    // Each sensor's variance uses up one more.
    let sensors = model.noise().sensor_sigma.as_ref().map_or(0, |_| states.len());
    sensors + model.groups().iter().map(of_group).sum::<usize>()
}

/// The sum of the states' squared autocorrelations at one lag.
///
/// Fitting p regressors to n samples lowers them all by up to p / n, the `pull`, which is taken out.
fn own_squares(autocorrelation: &[Vec<f64>], lag: usize, pull: f64) -> f64 {
    let values = || autocorrelation.iter().map(|state| state[lag]);
    let bias = (values().sum::<f64>() / autocorrelation.len() as f64).max(-pull).min(0.0);
    values().map(|value| (value - bias).powi(2)).sum()
}

/// The residuals in coordinates where they are uncorrelated, unless they are collinear.
fn whiten(columns: &[Vec<f64>], count: f64) -> Option<Mat<f64>> {
    let length = columns.first()?.len();
    let residuals = Mat::from_fn(length, columns.len(), |row, state| columns[state][row]);
    let whitening = Whitening::from_gram(covariance(&residuals, 0, count).as_ref())
        .filter(|whitening| whitening.inflation() < MAX_INFLATION)?;
    Some(multiply(residuals.as_ref(), whitening.basis()))
}

fn covariance(of: &Mat<f64>, lag: usize, count: f64) -> Mat<f64> {
    let pairs = of.nrows() - lag;
    multiply(of.subrows(lag, pairs).transpose(), of.subrows(0, pairs)) / count
}
