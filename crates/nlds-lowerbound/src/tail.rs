//! The part below zero of a sum S of independent chains, by inverting its Laplace transform.
//!
//! Along any line Re s = c > 0, E[(−S)ᵏ; S < 0] = k! / 2πi · ∫ E exp(−sS) / sᵏ⁺¹ ds. Through the
//! saddle point the integrand is a smooth bell, so the trapezoid rule keeps its relative accuracy
//! however small the tail is.

use std::f64::consts::PI;

use num_complex::Complex64;

use crate::chain::Chain;

/// The noise alone damps the integrand by exp(−count · ω² / 2), which is 3e-18 at this reach.
const REACH: f64 = 9.0;
const NODES_PER_WIDTH: f64 = 8.0;

/// E[(−S)ᵏ; S < 0] for k = `power`, where S is the sum of `count` copies of `chain`.
pub fn partial_moment(chain: &Chain, count: f64, power: u8) -> f64 {
    let pole = f64::from(power + 1);
    let saddle = saddle_point(chain, count, pole);
    let spacing = (count + pole / (saddle * saddle)).sqrt().recip() / NODES_PER_WIDTH;
    let integrand = |node: u32| {
        let s = Complex64::new(saddle, f64::from(node) * spacing);
        (count * chain.log_transform(s) - pole * s.ln()).exp().re
    };
    let nodes = (REACH / count.sqrt() / spacing) as u32;
    let half_line = 0.5 * integrand(0) + (1..=nodes).map(integrand).sum::<f64>();
    (1..=power).map(f64::from).product::<f64>() * half_line * spacing / PI
}

/// Where the integrand is least on the real axis. That is below 2 even for a single chain.
fn saddle_point(chain: &Chain, count: f64, pole: f64) -> f64 {
    let (mut low, mut high) = (0.0_f64, 2.0);
    for _ in 0..24 {
        let middle = low.midpoint(high);
        let falling = count * chain.log_transform_slope(middle) < pole / middle;
        *(if falling { &mut low } else { &mut high }) = middle;
    }
    high
}
