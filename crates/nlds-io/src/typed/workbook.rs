//! One sheet of an Excel workbook, as a spreadsheet would save it to CSV but with every digit.

use std::io::{self, Cursor, Read, Write};

use calamine::{Cell, DataRef, Reader, SheetType, SheetVisible, Xlsx, XlsxError};
use jiff::SignedDuration;
use jiff::civil::{DateTime, Time, date};
use zip::ZipArchive;

use super::shared::{damaged, read_whole};
use super::{AsText, push_words};
use crate::bytes::ByteSource;
use crate::limits::{MAX_WORKBOOK_BYTES, reserve};
use crate::names::Directory;
use crate::text::{Reading, read_number};
use crate::{Decimal, ErrorKind, ReadOptions};

/// A sheet with this many rows of numbers has a table, and is not a cover or a list of notes.
const TABLE_ROWS: usize = 8;
/// A cell of a time format with fewer days than this is a time of day or a duration, and no date.
const LEAST_DATE: f64 = 366.0;

type Result<T> = std::result::Result<T, ErrorKind>;
type Workbook<'a> = Xlsx<Cursor<&'a [u8]>>;

pub(super) fn open(source: ByteSource, options: &ReadOptions) -> Result<AsText> {
    let file = read_whole(source.bytes)?;
    check_archive(&file)?;
    let mut book: Workbook<'_> = Xlsx::new(Cursor::new(&file[..])).map_err(damaged)?;
    let sheets = book.sheets_metadata().iter().filter(|sheet| sheet.typ == SheetType::WorkSheet);
    let (sheets, dialect) = (Vec::from_iter(sheets.cloned()), &options.conventions.dialect);
    let directory = Directory::new(sheets.iter().map(|sheet| (&*sheet.name, None)));
    let name = match dialect.sheet.as_ref().map(|name| (name, directory.find(name))) {
        Some((_, Ok(place))) => &sheets[place].name,
        // Future inputs need not be on a sheet with the name of the data's.
        Some((name, Err(_))) if !options.is_for_future() => {
            let sheets = sheets.into_iter().map(|sheet| sheet.name).collect();
            return Err(ErrorKind::UnknownSheet { name: name.clone(), sheets });
        }
        _ => {
            let mut best = (0, None);
            for sheet in sheets.iter().filter(|sheet| sheet.visible == SheetVisible::Visible) {
                let rows = if best.0 < TABLE_ROWS {
                    rows_of_numbers(&mut book, &sheet.name).map_err(damaged)?
                } else {
                    0
                };
                best = if rows > best.0 { (rows, Some(&sheet.name)) } else { best };
            }
            best.1.ok_or(ErrorKind::NoRows)?
        }
    };

    let epoch = if book.has_1904_epoch() { date(1904, 1, 1) } else { date(1899, 12, 30) };
    let (mut reader, mut cells) = (book.worksheet_cells_reader(name).map_err(damaged)?, Vec::new());
    while let Some(cell) = reader.next_cell().map_err(damaged)? {
        reserve(&mut cells, 1)?;
        cells.extend((*cell.get_value() != DataRef::Empty).then_some(cell));
    }
    cells.sort_by_key(Cell::get_position);
    let decimal = dialect.decimal.unwrap_or_else(|| decimal_mark(&cells));
    let text = Box::new(Cursor::new(to_text(&cells, decimal, epoch.into())?));
    Ok(AsText { text, format: format!("the sheet {name:?} of a workbook"), decimal })
}

/// Refuses an archive that is no workbook, is too large, or is not what its index says.
fn check_archive(file: &[u8]) -> Result<()> {
    let mut archive = ZipArchive::new(Cursor::new(file)).map_err(damaged)?;
    if archive.index_for_name("xl/workbook.xml").is_none() {
        return Err(ErrorKind::OtherFormat("a zip archive that is no .xlsx workbook"));
    }
    let parts = 0..archive.len();
    let size = |part| archive.by_index_raw(part).map(|part| u128::from(part.size()));
    if parts.clone().map(size).sum::<std::result::Result<u128, _>>().map_err(damaged)?
        > MAX_WORKBOOK_BYTES.into()
    {
        return Err(ErrorKind::WorkbookTooLarge);
    }
    for part in parts {
        let part = archive.by_index(part).map_err(damaged)?;
        let size = part.size();
        if io::copy(&mut part.take(size + 1), &mut io::sink()).map_err(damaged)? != size {
            return Err(damaged("a part is not of its stated size"));
        }
    }
    Ok(())
}

fn words<'a>(cell: &'a Cell<DataRef<'_>>) -> Option<&'a [u8]> {
    match cell.get_value() {
        DataRef::String(words) | DataRef::DateTimeIso(words) | DataRef::DurationIso(words) => {
            Some(words.as_bytes())
        }
        DataRef::SharedString(words) => Some(words.as_bytes()),
        _ => None,
    }
}

/// How many rows of a sheet have a number, up to [`TABLE_ROWS`].
fn rows_of_numbers(book: &mut Workbook<'_>, sheet: &str) -> std::result::Result<usize, XlsxError> {
    let (mut reader, mut rows) = (book.worksheet_cells_reader(sheet)?, Vec::new());
    while rows.len() < TABLE_ROWS
        && let Some(cell) = reader.next_cell()?
    {
        let is_number = matches!(cell.get_value(), DataRef::Int(_) | DataRef::Float(_));
        if is_number || words(&cell).and_then(read_number).is_some() {
            rows.push(cell.get_position().0);
            rows.dedup();
        }
    }
    Ok(rows.len())
}

/// The mark that most of the numbers that are stored as text show.
fn decimal_mark(cells: &[Cell<DataRef<'_>>]) -> Decimal {
    let vote = |reading| match reading {
        Reading::Only(Decimal::Comma, _) => 1,
        Reading::Only(Decimal::Point, _) => -1,
        _ => 0,
    };
    let commas: i64 = cells.iter().filter_map(words).filter_map(read_number).map(vote).sum();
    if commas > 0 { Decimal::Comma } else { Decimal::Point }
}

/// A line for each row from the first of the sheet, so that a message's line is its row.
fn to_text(cells: &[Cell<DataRef<'_>>], decimal: Decimal, epoch: DateTime) -> Result<Vec<u8>> {
    let columns = cells.iter().map(|cell| cell.get_position().1);
    let (first, last) = columns.clone().min().zip(columns.max()).ok_or(ErrorKind::NoRows)?;
    let rows = cells.last().map_or(0, |cell| u64::from(cell.get_position().0) + 1);
    let separators = rows.saturating_mul(u64::from(last - first) + 1);
    // One string may be shared by many cells.
    let length = cells
        .iter()
        .filter_map(words)
        .map(|words| words.len() as u64)
        .fold(separators, u64::saturating_add);
    if length > MAX_WORKBOOK_BYTES {
        return Err(ErrorKind::WorkbookTooLarge);
    }
    let (mut text, mut cells) = (Vec::new(), cells.iter().peekable());
    reserve(&mut text, length as usize)?;
    for row in (0..=u32::MAX).take(rows as usize) {
        for column in first..=last {
            if let Some(cell) = cells.next_if(|cell| cell.get_position() == (row, column)) {
                push_cell(&mut text, cell, decimal, epoch);
            }
            text.push(if column == last { b'\n' } else { b',' });
        }
    }
    cells.next().map_or(Ok(text), |_| Err(damaged("it has a cell twice")))
}

fn push_cell(text: &mut Vec<u8>, cell: &Cell<DataRef<'_>>, decimal: Decimal, epoch: DateTime) {
    let _ = match cell.get_value() {
        DataRef::Float(number) if decimal == Decimal::Comma => {
            write!(text, "\"{}\"", number.to_string().replace('.', ","))
        }
        DataRef::Float(number) => write!(text, "{number}"),
        DataRef::Int(number) => write!(text, "{number}"),
        DataRef::Bool(truth) => write!(text, "{truth}"),
        DataRef::Error(_) => write!(text, "#N/A"),
        DataRef::DateTime(time) => {
            // A spreadsheet keeps milliseconds.
            let elapsed = SignedDuration::from_millis((time.as_f64() * 86_400e3).round() as i64);
            let is_date = !time.is_duration() && time.as_f64() >= LEAST_DATE;
            match epoch.checked_add(elapsed) {
                Ok(day) if is_date && day.time() == Time::midnight() => {
                    write!(text, "{}", day.date())
                }
                Ok(moment) if is_date => write!(text, "{moment}"),
                Ok(end) if time.as_f64() >= 0.0 => {
                    write!(text, "{:02}{}", elapsed.as_hours(), end.strftime(":%M:%S%.f"))
                }
                Ok(day) if !time.is_duration() => write!(text, "{day}"),
                _ => write!(text, "{}", time.as_f64()),
            }
        }
        _ => return push_words(text, words(cell).unwrap_or_default()),
    };
}
