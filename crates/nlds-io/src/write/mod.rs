//! Writing files, so that a failure leaves any earlier one whole.

mod output;
mod replacement;
mod table;

pub use output::{Output, check_outputs};
pub use table::{TableWriter, write_table};
