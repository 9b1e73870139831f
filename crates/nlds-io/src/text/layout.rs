//! Everything that the head of a text file settles about the rest.

use std::collections::BTreeMap;

use super::cells::{TextRecord, check_width, records, trim};
use super::chunks::TextChunk;
use super::label::{is_total, label, starts_with_total};
use super::number::Missing;
use super::profile::{NumberStyle, Profile, decimal_mark};
use super::transpose::first_time;
use super::{delimiter, header};
use crate::limits::HEAD_ROWS;
use crate::plan::{Column, Corrections, Kind, Plan};

use crate::rows::joint_label;
use crate::{
    Conventions, Decimal, Delimiter, Dialect, ErrorKind, FileReport, ReadOptions, Reason, Result,
    Role, TimeColumn, names,
};

pub(super) struct Layout {
    pub delimiter: Delimiter,
    pub missing: Missing,
    pub styles: Vec<NumberStyle>,
    /// The header's cells, to know it if it comes again.
    pub header: Option<Vec<Vec<u8>>>,
    /// The fewest cells that a row may have.
    pub least_width: usize,
    /// Whether a blank line follows every row.
    pub is_double_spaced: bool,
    /// Whether `Total` in the first column labels rows of data.
    pub totals_are_data: bool,
    pub skips_bad_rows: bool,
}

pub(super) struct Sniffed {
    pub layout: Layout,
    pub plan: Plan,
    pub report: FileReport,
    /// The offset and line at which the data starts.
    pub start: (usize, u64),
    pub rows_seen: usize,
}

pub(super) fn sniff(
    chunk: &TextChunk,
    dialect: &Dialect,
    options: &ReadOptions,
    corrections: &Corrections,
) -> Result<Sniffed> {
    let head = &chunk.text[..];
    if head.iter().take(512).filter(|&&byte| byte == 0).count() > head.len().min(512) / 8 {
        return Err(ErrorKind::Binary.into());
    }
    let delimiter = delimiter::detect(head, dialect)?;
    let records = first_records(head, delimiter, chunk.first_line)?;
    let Conventions { missing, time, clock: earlier, .. } = &options.conventions;
    let missing = Missing::new(missing);
    let format = dialect
        .time_format
        .as_deref()
        .or(earlier.as_ref().and_then(|clock| clock.format.as_deref()));
    let start = match corrections.is_partition {
        true => header::TableStart::of_partition(&records)?,
        false => header::locate(&records, delimiter, &missing, format, dialect)?,
    };
    // A note over the header again starts another table.
    let body = &records[start.data..];
    let is_header = |row: &TextRecord<'_>| {
        start.header.is_some_and(|header| records[header].cells == row.cells)
    };
    let end = body
        .windows(2)
        .position(|pair| start.width > 1 && pair[0].filled_width() == 1 && is_header(&pair[1]));
    let mut rows: Vec<_> =
        body[..end.unwrap_or(body.len())].iter().filter(|row| row.has_content()).collect();
    // The sums at the foot say nothing of what a column holds: no quarter is 146.
    let totals_are_data = rows.iter().rev().skip(4).any(|row| is_total(row.cell(0)));
    let is_totals = |row: &&TextRecord<'_>| !totals_are_data && starts_with_total(&row.cells);
    if !rows.iter().all(is_totals) {
        rows.retain(|row| !is_totals(row));
    }

    let mut names: Vec<_> = match &start.names {
        Some(cells) => cells.iter().map(|cell| names::tidy(cell)).collect(),
        None => vec![String::new(); start.width],
    };
    // A format such as `%s` fits many columns, so it goes to the one that is named, or the first.
    let is_clock = |name: &String| matches!(time, TimeColumn::Named(own) if names::fold(own) == names::fold(name));
    let first_timed = names.iter().position(is_clock).unwrap_or(0);
    let (mut profiles, mut unused, mut has_dates) = (Vec::new(), format, false);
    for column in 0..start.width {
        let cells: Vec<_> = rows.iter().map(|row| row.cell(column)).collect();
        let profile =
            Profile::of(&cells, &missing, unused.filter(|_| column >= first_timed), has_dates);
        unused = unused.filter(|_| profile.format.is_none());
        has_dates |= matches!(profile.kind, Kind::Date { .. });
        profiles.push(profile);
    }
    let starts_with_labels = profiles.first().is_some_and(|first| first.kind == Kind::Text);
    let mut above = records[..=start.data]
        .iter()
        .filter(|_| starts_with_labels && !has_dates && *time == TimeColumn::Auto);
    if let Some(times) =
        above.find(|record| first_time(record, format).is_some_and(|cell| cell > 0))
    {
        return Err(ErrorKind::Transposed.at(times.line));
    }
    let needs_clock = dialect.time_format.is_some() && !options.is_for_future();
    if let Some(format) = unused.filter(|_| needs_clock && !has_dates) {
        return Err(ErrorKind::UnusedFormat(format.to_owned()).into());
    }
    // Trailing separators make no columns, unless a column that starts late hides among them.
    let is_real =
        |&column: &usize| !names[column].is_empty() || profiles[column].kind != Kind::Empty;
    let real_width = (0..start.width).rfind(is_real).map_or(0, |last| last + 1);

    let decimal = decimal_mark(profiles.iter().filter(|profile| profile.kind == Kind::Number));
    let style = |profile: &Profile| {
        let decimal = dialect.decimal.or(decimal_mark([profile])).or(decimal);
        NumberStyle::new(decimal, delimiter, profile)
    };
    let styles: Vec<_> = profiles.iter().map(style).collect();

    let has_index = start.names.is_some()
        && real_width > 1
        && profiles[0].kind != Kind::Empty
        && (matches!(&*names[0], "" | "#") || names[0].starts_with("Unnamed: "));
    let aliases = name_columns(&mut names, has_index, start.is_numbered);
    let described = names.into_iter().zip(aliases).zip(profiles).enumerate();
    let columns: Vec<_> = described
        .map(|(index, ((name, alias), profile))| Column {
            name,
            alias,
            is_index: has_index && index == 0,
            kind: profile.kind,
            format: profile.format,
            head: profile.values,
        })
        .collect();
    let labels = |columns: &[usize]| {
        let labelled = rows.iter().filter(|_| !columns.is_empty());
        labelled.map(|row| joint_label(columns.iter().map(|&c| label(row.cell(c))))).collect()
    };
    let plan = Plan::new(&columns, options, corrections, labels)?;

    let mut report = FileReport { format: describe(delimiter, &styles), ..FileReport::default() };
    report.columns = plan.columns.clone();
    let last_used = plan.columns.iter().rposition(|column| column.role != Role::Empty);
    report.columns.truncate(real_width.max(last_used.map_or(0, |last| last + 1)));
    report.leave_out(Reason::Preamble, chunk.first_line - 1, Some(1));
    for (index, record) in records[..start.data].iter().enumerate() {
        let reason = match start.header {
            Some(header) if index == header => continue,
            Some(header) if index > header && record.has_content() => Reason::Units,
            _ => Reason::Preamble,
        };
        report.leave_out(reason, 1, Some(record.line));
    }

    let is_blank = |record: &TextRecord<'_>| trim(record.text).is_empty();
    let layout = Layout {
        delimiter,
        styles,
        header: start.header.map(|header| records[header].owned_cells()),
        least_width: least_width(&rows, real_width, delimiter),
        is_double_spaced: body.len() >= 5 && body.iter().skip(1).step_by(2).all(is_blank),
        totals_are_data,
        skips_bad_rows: options.skip_bad_rows,
        missing,
    };
    let first = &records[start.data];
    Ok(Sniffed { layout, plan, report, start: (first.offset, first.line), rows_seen: rows.len() })
}

/// Enough records to judge by, and few enough that a wide table is judged quickly.
fn first_records(
    head: &[u8],
    delimiter: Delimiter,
    first_line: u64,
) -> Result<Vec<TextRecord<'_>>> {
    const CELLS: usize = 40_000;
    let (mut first, mut rows, mut cells) = (Vec::new(), 0, 0);
    for mut record in records(head, delimiter).take(20 * HEAD_ROWS) {
        record.line += first_line - 1;
        check_width(record.text, record.cells.len(), delimiter)
            .map_err(|kind| kind.at(record.line))?;
        rows += usize::from(record.has_content());
        cells += record.cells.len();
        first.push(record);
        if rows >= HEAD_ROWS || (cells >= CELLS && rows >= 12) || cells >= 50 * CELLS {
            return Ok(first);
        }
    }
    let read =
        first.last().map_or((0, first_line), |last| (last.offset + last.text.len(), last.line + 1));
    if read.0 < head.len() && rows < 3 && first.len() < 20 * HEAD_ROWS {
        return Err(ErrorKind::OpenQuote.at(read.1));
    }
    Ok(first)
}

/// Names the nameless columns by their place, not counting an index. Returns the numbers that
/// pandas gave them, if it did.
fn name_columns(names: &mut [String], has_index: bool, is_numbered: bool) -> Vec<Option<String>> {
    let mut aliases = vec![None; names.len()];
    for (column, name) in names.iter_mut().enumerate() {
        match column.checked_sub(usize::from(has_index)) {
            None if name.is_empty() => "index".clone_into(name),
            Some(place) if is_numbered || name.is_empty() => {
                let old = std::mem::replace(name, names::unnamed(place));
                aliases[column] = (!old.is_empty()).then_some(old);
            }
            _ => {}
        }
    }
    names::number_repeats(names);
    aliases
}

/// Some programs drop the separators of empty cells at the end of a row. One short row among full
/// ones, though, has been cut.
fn least_width(rows: &[&TextRecord<'_>], width: usize, delimiter: Delimiter) -> usize {
    let mut counts = BTreeMap::new();
    for row in
        rows.iter().filter(|row| row.cells.iter().any(|cell| super::number::read(cell).is_some()))
    {
        *counts.entry(row.cells.len().min(width)).or_insert(0) += 1;
    }
    let may_be_ragged = delimiter != Delimiter::SPACES;
    let common = counts.into_iter().find(|&(_, count)| may_be_ragged && count >= 3);
    common.map_or(width, |(width, _)| width)
}

fn describe(delimiter: Delimiter, styles: &[NumberStyle]) -> String {
    let has_commas = styles.iter().any(|style| style.decimal == Some(Decimal::Comma));
    let layout =
        if styles.len() > 1 { format!("{delimiter}-separated text") } else { "text".to_owned() };
    if has_commas { layout + " with decimal commas" } else { layout }
}
