//! The command, run as a user would run it.

mod fit;
mod predict;
mod report;
mod simulate;
mod support;
