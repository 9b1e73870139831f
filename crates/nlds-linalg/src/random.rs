//! Random matrices.

use faer::Mat;
use rand::Rng;
use rand_distr::{Distribution, StandardNormal};

/// An orthogonal matrix drawn uniformly (from the Haar measure).
pub fn random_orthogonal(size: usize, rng: &mut dyn Rng) -> Mat<f64> {
    let qr = Mat::<f64>::from_fn(size, size, |_, _| StandardNormal.sample(rng)).qr();
    let q = qr.compute_Q();
    // QR fixes each column's sign by convention, which would bias the draw.
    Mat::from_fn(size, size, |i, j| q[(i, j)] * qr.R()[(j, j)].signum())
}
