//! The arithmetic of a pass.

/// The arithmetic of a pass, cheapest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Precision {
    /// `f32`: twice as fast, and enough to get near a minimiser.
    Single,
    /// `f64`.
    Double,
}

impl Precision {
    /// The most that a Gram matrix summed in this precision may
    /// [magnify](nlds_linalg::Whitening::inflation) its rounding. Beyond that it takes a QR factor.
    pub fn inflation_limit(self) -> f64 {
        match self {
            Self::Single => 1e3,
            Self::Double => 1e8,
        }
    }
}
