//! The non-decreasing function φ that is applied to each coordinate.

mod exp;
mod piecewise;
mod sigmoid;
mod smooth_leaky;
mod softplus;
mod spelling;
mod tanh;

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use nlds_linalg::{Float, InstructionSet};
pub use piecewise::Piecewise;
use serde::Deserialize;

use crate::ModelError;

/// A non-decreasing function, with what estimators need to know of it.
///
/// Implement it for a link of your own, and pass that to [`Link::custom`]. If `value` and `slope`
/// are `#[inline(always)]` and free of calls, they are compiled to vector code.
pub trait LinkFunction: Send + Sync {
    /// φ(u).
    fn value(&self, u: f64) -> f64;

    /// φ(u) in single precision, for the early passes of a fit.
    #[inline(always)]
    fn single_value(&self, u: f32) -> f32 {
        self.value(u.into()) as f32
    }

    /// φ′(u). At a corner, the slope on either side.
    fn slope(&self, u: f64) -> f64;

    /// An antiderivative of φ: the φ̄ of equation 3.
    fn integral(&self, u: f64) -> f64;

    /// The greatest slope, L of Assumption 1. It may be infinite.
    fn lipschitz(&self) -> f64;

    /// The least slope, ζ of Assumption 1. Zero if the link flattens out anywhere.
    fn expansivity(&self) -> f64;

    /// The bound on |φ″| of Assumption 2, if there is one.
    fn curvature_bound(&self) -> Option<f64> {
        None
    }

    /// The limits of φ at −∞ and at +∞.
    fn range(&self) -> (f64, f64) {
        (f64::NEG_INFINITY, f64::INFINITY)
    }

    /// A lower bound on the slope from `low` to `high`.
    ///
    /// The default is right for a slope that has no dip: one that only rises, only falls, or rises
    /// and then falls. For any other, return [`expansivity`](Self::expansivity).
    fn least_slope(&self, low: f64, high: f64) -> f64 {
        self.slope(low).min(self.slope(high))
    }

    /// This link as plain numbers, if it has that form, so that tight loops can inline it.
    fn piecewise(&self) -> Option<Piecewise> {
        None
    }

    /// Replaces each entry by φ of it. This and the next three are compiled anew for each link.
    fn apply(&self, set: InstructionSet, entries: &mut [f64]) {
        replace(
            set,
            entries,
            #[inline(always)]
            move |u| self.value(u),
        );
    }

    /// The same in single precision.
    fn apply_single(&self, set: InstructionSet, entries: &mut [f32]) {
        replace(
            set,
            entries,
            #[inline(always)]
            move |u| self.single_value(u),
        );
    }

    /// Replaces each entry by φ′ of it.
    fn apply_slope(&self, set: InstructionSet, entries: &mut [f64]) {
        replace(
            set,
            entries,
            #[inline(always)]
            move |u| self.slope(u),
        );
    }

    /// Replaces each entry by φ̄ of it.
    fn apply_integral(&self, set: InstructionSet, entries: &mut [f64]) {
        replace(
            set,
            entries,
            #[inline(always)]
            move |u| self.integral(u),
        );
    }
}

#[inline(always)]
fn replace<T: Copy>(set: InstructionSet, entries: &mut [T], function: impl Fn(T) -> T) {
    set.vectorize(
        #[inline(always)]
        move || {
            for entry in entries {
                *entry = function(*entry);
            }
        },
    );
}

/// A shared handle to a [`LinkFunction`].
///
/// A built-in link is a value: its kind and its parameters, which it is compared by, parsed from and
/// saved as. A custom link equals only its own clones, and cannot be saved.
///
/// ```
/// let link: nlds_model::Link = "leaky-relu:0.5".parse()?;
/// assert_eq!((link.value(-2.0), link.expansivity()), (-1.0, 0.5));
/// # Ok::<(), nlds_model::ModelError>(())
/// ```
#[derive(Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct Link {
    function: Arc<dyn LinkFunction>,
    name: Arc<LinkName>,
}

#[derive(PartialEq)]
enum LinkName {
    BuiltIn { kind: &'static str, parameters: Vec<f64> },
    Custom(String),
}

impl Link {
    /// A link of your own, which `Display` names. Models that use it work everywhere but in files.
    pub fn custom(function: impl LinkFunction + fmt::Display + 'static) -> Self {
        Self {
            name: Arc::new(LinkName::Custom(function.to_string())),
            function: Arc::new(function),
        }
    }

    fn built_in(kind: &'static str, given: &[f64], function: impl LinkFunction + 'static) -> Self {
        let name = LinkName::BuiltIn { kind, parameters: given.to_vec() };
        Self { function: Arc::new(function), name: Arc::new(name) }
    }

    /// Whether φ(u) = u, which makes the proxy loss that of least squares.
    pub fn is_identity(&self) -> bool {
        self.expansivity() == 1.0 && self.lipschitz() == 1.0 && self.value(0.0) == 0.0
    }

    /// Sets `slopes` to φ′ of each of `predictors`.
    pub fn slopes_into<T: Float>(
        &self,
        set: InstructionSet,
        predictors: &[T],
        slopes: &mut Vec<f64>,
    ) {
        slopes.resize(predictors.len(), 0.0);
        set.vectorize(
            #[inline(always)]
            || {
                slopes
                    .iter_mut()
                    .zip(predictors)
                    .for_each(|(slot, predictor)| *slot = predictor.widen())
            },
        );
        self.apply_slope(set, slopes);
    }

    /// Replaces each entry `u` by the error `φ(u) − target`.
    pub fn subtract_targets<T: Float>(
        &self,
        set: InstructionSet,
        entries: &mut [T],
        targets: &[T],
    ) {
        if let Some(link) = self.piecewise().map(|piecewise| piecewise.function()) {
            return set.vectorize(
                #[inline(always)]
                move || {
                    for (entry, &target) in entries.iter_mut().zip(targets) {
                        *entry = link(*entry) - target;
                    }
                },
            );
        }
        if size_of::<T>() == size_of::<f32>() {
            self.apply_single(set, bytemuck::cast_slice_mut(entries));
        } else {
            self.apply(set, bytemuck::cast_slice_mut(entries));
        }
        set.vectorize(
            #[inline(always)]
            move || entries.iter_mut().zip(targets).for_each(|(entry, &target)| *entry -= target),
        );
    }

    /// A `u` with φ(u) = `value`, or `None` unless `value` is strictly inside the link's range.
    pub fn inverse(&self, value: f64) -> Option<f64> {
        let (least, greatest) = self.range();
        if !(least < value && value < greatest) {
            return None;
        }
        // Bisect the doubles in their own order, so that every magnitude takes 64 steps.
        let double = |rank: i64| f64::from_bits(rank.unsigned_abs()).copysign(rank as f64);
        let (mut low, mut high) = (-(f64::MAX.to_bits() as i64), f64::MAX.to_bits() as i64);
        while low + 1 < high {
            let middle = low.midpoint(high);
            *(if self.value(double(middle)) < value { &mut low } else { &mut high }) = middle;
        }
        Some(double(high))
    }
}

fn check_leak(slope: f64) -> Result<f64, ModelError> {
    ModelError::require("the link's slope", slope, (0.0..=1.0).contains(&slope), "from 0 to 1")
}

impl Deref for Link {
    type Target = dyn LinkFunction;

    fn deref(&self) -> &Self::Target {
        &*self.function
    }
}

impl fmt::Debug for Link {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Link({self})")
    }
}

impl PartialEq for Link {
    fn eq(&self, other: &Self) -> bool {
        match *self.name {
            LinkName::BuiltIn { .. } => self.name == other.name,
            LinkName::Custom(_) => Arc::ptr_eq(&self.name, &other.name),
        }
    }
}
