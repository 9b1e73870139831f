//! Words that label rows: trials and totals.

use unicode_normalization::UnicodeNormalization;
use xxhash_rust::xxh3::xxh3_64;

use crate::names;
use crate::rows::{NO_LABEL, number_label};

/// Whether `cell` labels a row of totals.
pub(super) fn is_total(cell: &[u8]) -> bool {
    const LABELS: [&str; 8] =
        ["total", "totals", "grand total", "sum", "summe", "mean", "average", "count"];
    let cell = cell.strip_suffix(b":").unwrap_or(cell);
    cell.first().is_some_and(u8::is_ascii_alphabetic)
        && LABELS.iter().any(|label| cell.eq_ignore_ascii_case(label.as_bytes()))
}

/// Whether the first of `cells` that is filled labels a row of totals.
pub(super) fn starts_with_total(cells: &[impl AsRef<[u8]>]) -> bool {
    cells.iter().map(AsRef::as_ref).find(|cell| !cell.is_empty()).is_some_and(is_total)
}

/// The label of the trial that `cell` names, however its case, accents or digits are written.
pub(crate) fn label(cell: &[u8]) -> u64 {
    // Longer numbers would be rounded, and two trials merged.
    let number = (cell.len() <= 15).then(|| fast_float2::parse::<f64, _>(cell).ok()).flatten();
    match number {
        _ if cell.is_empty() => NO_LABEL,
        Some(number) if number.fract() == 0.0 || number.is_nan() => number_label(number),
        _ => match str::from_utf8(cell) {
            Ok(_) => xxh3_64(
                names::tidy(cell)
                    .trim_end_matches('.')
                    .nfkc()
                    .collect::<String>()
                    .to_lowercase()
                    .as_bytes(),
            ),
            Err(_) => xxh3_64(cell),
        },
    }
}
