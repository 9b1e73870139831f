//! Finds what separates the cells.

use std::collections::BTreeMap;

use super::{
    cells::{Record, records, trim},
    number,
};
use crate::{
    Delimiter,
    time::{DateParser, time_of_day},
};

/// On a tie the earlier wins, since its mark is the less likely inside a cell.
const CANDIDATES: [Delimiter; 5] =
    [Delimiter::COMMA, Delimiter::TAB, Delimiter::SEMICOLON, Delimiter::BAR, Delimiter::SPACES];

/// The delimiter that Excel's `sep=;` line declares.
pub(super) fn declared(line: &[u8]) -> Option<Delimiter> {
    let line = line.strip_prefix(b"\"").unwrap_or(line);
    match line.strip_prefix(b"sep=")? {
        [mark, rest @ ..] if matches!(trim(rest), b"" | b"\"") => {
            char::from(*mark).to_string().parse().ok()
        }
        _ => None,
    }
}

/// The delimiter that turns the most text into numbers and dates, in rows of one width.
pub(super) fn detect(head: &[u8]) -> Delimiter {
    let first_line = head.split_inclusive(|&byte| byte == b'\n').next().unwrap_or_default();
    if let Some(delimiter) = declared(first_line) {
        return delimiter;
    }
    let mut best = (0, Delimiter::COMMA);
    let mut tried_one_column = false;
    for delimiter in CANDIDATES {
        // Marks that the text lacks all give the same single column.
        let is_absent = !head.iter().any(|&byte| delimiter.matches(byte));
        if is_absent && std::mem::replace(&mut tried_one_column, true) {
            continue;
        }
        let sample = sample(head, delimiter);
        if delimiter == Delimiter::COMMA && is_column_of_decimal_commas(&sample) {
            return Delimiter::SEMICOLON;
        }
        let (read, total) = readable_bytes(&sample);
        // Any sentence splits at its spaces, so they must explain most of the text.
        let is_plausible = delimiter != Delimiter::SPACES || 2 * read > total || best.0 == 0;
        if read > best.0 && is_plausible {
            best = (read, delimiter);
        }
    }
    best.1
}

fn sample(head: &[u8], delimiter: Delimiter) -> Vec<Record<'_>> {
    const RECORDS: usize = 200;
    const BYTES: usize = 32 << 10;
    let all = records(head, delimiter).filter(Record::has_content).take(RECORDS).enumerate();
    all.take_while(|(index, record)| *index < 6 || record.offset < BYTES).map(|(_, r)| r).collect()
}

/// In the later rows, the bytes of values in rows of the best width, and all bytes of cells.
fn readable_bytes(sample: &[Record<'_>]) -> (usize, usize) {
    let mut dates = DateParser::default();
    let mut is_value = |cell: &[u8]| {
        number::read(cell).is_some()
            || number::split_unit(cell).is_some_and(|(n, _)| number::read(n.as_bytes()).is_some())
            || dates.parse(cell).is_some()
            || time_of_day(cell).is_some()
    };
    let (mut by_width, mut total) = (BTreeMap::new(), 0);
    for record in sample[sample.len() / 2..].iter().rev().take(12) {
        let sizes = record.cells.iter().map(|cell| (cell, cell.len() + 1));
        total += sizes.clone().map(|(_, size)| size).sum::<usize>();
        let read: usize = sizes.filter(|(c, _)| c.is_empty() || is_value(c)).map(|(_, n)| n).sum();
        *by_width.entry(record.cells.len()).or_insert(0) += read;
    }
    (by_width.into_values().max().unwrap_or(0), total)
}

/// One name over rows such as `1,5`.
fn is_column_of_decimal_commas(sample: &[Record<'_>]) -> bool {
    let is_number =
        |row: &Record<'_>| number::parse(trim(row.text), crate::Decimal::Comma).is_some();
    matches!(sample, [name, rows @ ..] if name.cells.len() == 1
        && !is_number(name)
        && rows.first().is_some_and(|first| first.line == name.line + 1)
        && rows.iter().any(|row| row.cells.len() == 2)
        && rows.iter().all(is_number))
}
