//! Parquet files, workbooks and frames. Their first rows are written out as CSV, so that one reader
//! finds the header, the clock and the ids of every format.

mod cells;
mod frame;
#[cfg(feature = "parquet")]
mod parquet;
#[cfg(any(feature = "parquet", feature = "xlsx"))]
mod shared;
#[cfg(feature = "xlsx")]
mod workbook;

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

pub use self::cells::{Cells, Texts, Times};
pub use self::frame::Frame;
use crate::bytes::{ByteSource, Content};
use crate::plan::{Corrections, Plan};
use crate::reader::Format;
use crate::text::{Text, read_typed};
use crate::{Decimal, Delimiter, Dialect, ErrorKind, FileReport, ReadOptions, Result};

/// A table whose columns have names and types.
pub(crate) struct Typed<'a> {
    pub names: Vec<String>,
    pub rows: usize,
    /// Its format in words, for a report.
    format: &'static str,
    pub batches: Box<dyn Iterator<Item = Result<Batch<'a>, ErrorKind>> + Send + 'a>,
}

/// Some `rows` of the `columns`.
#[derive(Clone)]
pub(crate) struct Batch<'a> {
    pub columns: Cow<'a, [Cells<'a>]>,
    pub rows: Range<usize>,
}

/// A batch has about 16,000 cells, which stay in the cache.
fn batch_rows(columns: usize) -> usize {
    (1_usize << 14).div_ceil(columns).max(16)
}

/// A workbook's sheet as CSV.
struct AsText {
    text: crate::bytes::Bytes,
    /// Its format in words, for a report.
    format: String,
    decimal: Decimal,
}

type Opened<'a> = (Format<'a>, Arc<Plan>, FileReport);

/// Opens a Parquet file or a workbook.
pub(crate) fn open(
    source: ByteSource,
    options: &ReadOptions,
    corrections: &Corrections,
) -> Result<Opened<'static>> {
    let sheet: Result<AsText, _> = match source.content {
        #[cfg(feature = "parquet")]
        Content::Parquet => {
            return shared::guarded(|| parquet::open(source))?.read(options, corrections);
        }
        #[cfg(feature = "xlsx")]
        Content::Workbook => shared::guarded(|| workbook::open(source, options)),
        other => {
            Err(ErrorKind::NeedsFeature(if other == Content::Parquet { "parquet" } else { "xlsx" }))
        }
    };
    let AsText { text, format, decimal } = sheet?;
    let (source, options) = (ByteSource::in_memory(text, Content::Text), as_csv(options, decimal));
    let (text, plan, report) = Text::open(source, &options, corrections, false)?;
    Ok((Format::Text(text), plan, FileReport { format, ..report }))
}

impl<'a> Typed<'a> {
    pub(crate) fn read(
        self,
        options: &ReadOptions,
        corrections: &Corrections,
    ) -> Result<Opened<'a>> {
        let (format, count, mut options) =
            (self.format.to_owned(), self.rows, as_csv(options, Decimal::Point));
        let dialect = &mut options.conventions.dialect;
        (dialect.header, dialect.header_line) = (Some(true), 1.try_into().ok());
        // Rows that are to become columns have no types in common.
        let (rows, plan, report) = if dialect.transpose {
            let mut text = header(&self.names);
            for batch in self.batches {
                batch?.write(false, &mut text);
            }
            let source = ByteSource::in_memory(std::io::Cursor::new(text), Content::Text);
            let (text, plan, report) = Text::open(source, &options, corrections, false)?;
            (Format::Text(text), plan, report)
        } else {
            let (batches, plan, report) = read_typed(self, &options, corrections)?;
            (Format::Batches { batches, count }, plan, report)
        };
        Ok((rows, plan, FileReport { format, ..report }))
    }
}

/// The options for an ambiguous text file that have no meaning here are passed over.
fn as_csv(options: &ReadOptions, decimal: Decimal) -> ReadOptions {
    let mut options = options.clone();
    let dialect = &mut options.conventions.dialect;
    let (delimiter, decimal) = (Some(Delimiter::COMMA), Some(decimal));
    *dialect = Dialect { delimiter, decimal, encoding: None, ..dialect.clone() };
    options
}

impl Batch<'_> {
    /// Appends its lines. With `marks_missing`, a row with no values is not an empty line.
    pub(crate) fn write(&self, marks_missing: bool, text: &mut Vec<u8>) {
        let mut cell = Vec::new();
        for row in self.rows.clone() {
            for cells in self.columns.iter() {
                let start = text.len();
                if let Cells::Text(_) = cells {
                    cell.clear();
                    cells.spell(row, &mut cell);
                    push_words(text, &cell);
                } else {
                    cells.spell(row, text);
                }
                // A blank line need not be a row.
                if text.len() == start && (marks_missing || self.columns.len() == 1) {
                    text.extend(b"NA");
                }
                text.push(b',');
            }
            end_line(text);
        }
    }
}

pub(crate) fn header(names: &[String]) -> Vec<u8> {
    let mut text = Vec::new();
    for name in names {
        push_words(&mut text, name.as_bytes());
        text.push(b',');
    }
    end_line(&mut text);
    text
}

/// Appends `words` as one cell on one line, which cannot be taken for a comment.
fn push_words(text: &mut Vec<u8>, words: &[u8]) {
    let is_plain = words.first().is_none_or(u8::is_ascii_alphanumeric)
        && !words.iter().any(|byte| b",\"\r\n".contains(byte));
    if is_plain {
        return text.extend_from_slice(words);
    }
    text.push(b'"');
    for &byte in words {
        match byte {
            b'"' => text.extend_from_slice(b"\"\""),
            b'\r' | b'\n' => text.push(b' '),
            _ => text.push(byte),
        }
    }
    text.push(b'"');
}

fn end_line(text: &mut Vec<u8>) {
    text.pop();
    text.push(b'\n');
}
