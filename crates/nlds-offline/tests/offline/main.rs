//! The offline estimators against independent tools, the paper's figures and their own invariants.

mod bounds;
mod failures;
mod invariants;
mod oracles;
mod paper;
mod support;
mod uncertainty;
