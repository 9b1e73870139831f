//! Finds the header and the first row of data among titles, comments and units.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};

use super::cells::{Cell, Splitter, TextRecord, comment_text, trim};
use super::delimiter::declared;
use super::number::{self, Missing};
use super::profile::Profile;
use crate::error::excerpt;
use crate::plan::Kind;
use crate::time::Hint;
use crate::{Delimiter, Dialect, ErrorKind, Result};

/// Where the table starts, by index among the records of the head.
pub(super) struct TableStart {
    /// The header's record.
    pub header: Option<usize>,
    /// Its cells, one for each column.
    pub names: Option<Vec<Vec<u8>>>,
    /// The header is the `0,1,2` of pandas.
    pub is_numbered: bool,
    pub data: usize,
    pub width: usize,
}

/// The table as its later rows show it, where no title or header is.
struct Body<'a> {
    profiles: Vec<Profile>,
    value_columns: usize,
    missing: &'a Missing,
}

/// What a row holds in the columns where the body has values.
#[derive(Clone, Copy, Default)]
struct RowMatch {
    values: usize,
    words: usize,
    filled: usize,
}

impl TableStart {
    /// That of a partition, which has its names and then its rows, whatever those hold.
    pub fn of_partition(records: &[TextRecord<'_>]) -> Result<Self> {
        let [header, _, ..] = records else { return Err(ErrorKind::NoRows.into()) };
        let (names, is_numbered) = (Some(header.owned_cells()), is_pandas_header(records, true)?);
        Ok(Self { header: Some(0), names, is_numbered, data: 1, width: header.cells.len() })
    }
}

pub(super) fn locate(
    records: &[TextRecord<'_>],
    delimiter: Delimiter,
    missing: &Missing,
    format: Option<&str>,
    dialect: &Dialect,
) -> Result<TableStart> {
    let has_header = dialect.header;
    let is_content =
        |&index: &usize| records[index].has_content() && declared(records[index].text).is_none();
    let content: Vec<_> = (0..records.len()).filter(is_content).collect();
    let later: Vec<_> = content[content.len() / 2..].iter().map(|&index| &records[index]).collect();
    let body = Body::of(&later, missing, format).ok_or(ErrorKind::NoRows)?;
    let width = body.profiles.len();

    let is_full = |&&index: &&usize| {
        let fit = body.fit(&records[index]);
        fit.words == 0 && 2 * fit.values > body.value_columns
    };
    let above = content.iter().take_while(|index| !is_full(index)).copied();
    let mut header = body.best_header(records, above).filter(|_| has_header != Some(false));
    let mut is_numbered = false;
    if dialect.header_line.is_some() {
        // The lines above it have been passed over.
        header = Some(0);
        is_numbered = records[0].has_content() && is_pandas_header(records, true)?;
    }
    let is_data = |record: &TextRecord<'_>| {
        let fit = body.fit(record);
        let is_whole = record.cells.len() >= width && fit.filled == body.value_columns;
        fit.values > 0 || (is_whole && (fit.words == 0 || has_header == Some(false)))
    };
    let first = content.iter().copied().find(|&index| is_data(&records[index]));
    let first = first.ok_or(ErrorKind::NoRows)?;

    if header.is_none() && has_header != Some(false) {
        is_numbered = is_pandas_header(&records[first..], has_header.is_some())?;
        header = (is_numbered || has_header.is_some()).then_some(first);
        if header.is_none() && body.may_be_codes(&records[first]) {
            return Err(
                ErrorKind::AmbiguousHeader(excerpt(records[first].text)).at(records[first].line)
            );
        }
    }
    let Some(header) = header else {
        let commented = (has_header.is_none())
            .then(|| commented_names(&records[..first], delimiter, width))
            .flatten();
        let (header, names) = commented.unzip();
        return Ok(TableStart { header, names, is_numbered, data: first, width });
    };

    let is_above_data = |record: &&TextRecord<'_>| {
        trim(record.text).is_empty() || comment_text(record.text).is_some() || body.is_units(record)
    };
    let data = header + 1 + records[header + 1..].iter().take_while(is_above_data).count();
    let first_row = records.get(data).ok_or(ErrorKind::NoRows)?;
    let names = body.align(&records[header], first_row, delimiter)?;
    Ok(TableStart {
        header: Some(header),
        width: names.len(),
        names: Some(names),
        is_numbered,
        data,
    })
}

impl<'a> Body<'a> {
    fn of(rows: &[&TextRecord<'_>], missing: &'a Missing, format: Option<&str>) -> Option<Self> {
        let rows = &rows[rows.len().saturating_sub(100)..];
        let mut widths = BTreeMap::new();
        for row in rows.iter().filter(|row| row.text.iter().any(u8::is_ascii_digit)) {
            *widths.entry(row.cells.len()).or_insert(0) += 1;
        }
        let usual = widths.into_iter().max_by_key(|&(_, count)| count).map(|(width, _)| width);
        let profile = |column| {
            let cells: Vec<_> = rows.iter().map(|row| row.cell(column)).collect();
            Profile::of(&cells, missing, format, false)
        };
        let profiles: Vec<_> =
            (0..usual.unwrap_or(rows.last()?.cells.len())).map(profile).collect();
        let value_columns = profiles.iter().filter(|profile| profile.holds_values()).count();
        (value_columns > 0).then_some(Self { profiles, value_columns, missing })
    }

    fn fit(&self, record: &TextRecord<'_>) -> RowMatch {
        let mut fit = RowMatch::default();
        for (profile, cell) in self.profiles.iter().zip(&record.cells) {
            if profile.holds_values() && !cell.is_empty() {
                fit.filled += 1;
                if profile.admits(cell) {
                    fit.values += 1;
                } else if !self.missing.has_word(cell) {
                    fit.words += 1;
                }
            }
        }
        fit
    }

    /// The row with the most distinct names. Of equals, the first that no blank line or setting,
    /// such as `Rate,100`, parts from the data.
    fn best_header(
        &self,
        records: &[TextRecord<'_>],
        above: impl Iterator<Item = usize>,
    ) -> Option<usize> {
        let width = self.profiles.len();
        let (mut group, mut previous) = (0, 0);
        let ranked = above.filter_map(|index| {
            let (record, fit) = (&records[index], self.fit(&records[index]));

            let follows_blank = records[previous..index].iter().any(|r| r.filled_width() == 0);
            group += usize::from(follows_blank || (fit.values > 0 && fit.words > 0));
            previous = index;
            let cells = record.cells.iter().take(width).enumerate();
            let names: HashSet<_> = cells
                .filter(|(at, cell)| *at == 0 || !cell.is_empty())
                .map(|(_, cell)| cell)
                .collect();
            let rank = (names.len(), record.filled_width() <= width, fit.values == 0, group);
            self.may_be_header(record).then_some((rank, Reverse(index)))
        });
        ranked.max().map(|(_, Reverse(index))| index)
    }

    fn may_be_header(&self, record: &TextRecord<'_>) -> bool {
        let fit = self.fit(record);
        let width = self.profiles.len();
        let leaves_index_nameless = record.cell(0).is_empty() || record.cells.len() + 1 == width;
        let names_enough = 2 * (fit.filled + usize::from(leaves_index_nameless && width > 2))
            > self.value_columns
            || (width == 2 && record.cell(0).is_empty());
        // Such as `date,2019,2020` or `time,400,410`.
        let names_by_number = || {
            let name = String::from_utf8_lossy(record.cell(0));
            let is_time =
                self.profiles[0].kind != Kind::Number || Hint::of_name(&name, true).is_some();
            !name.contains(|c: char| c.is_ascii_digit())
                && !self.profiles[0].admits(record.cell(0))
                && (is_time || are_codes(record.cells[1..record.filled_width()].iter()))
        };
        let first_is_word =
            self.profiles[0].holds_values() && !self.missing.has_word(record.cell(0));
        fit.words > 0
            && names_enough
            && (fit.words > fit.values || (first_is_word && names_by_number()))
    }

    /// Whether `record` is like `1,2,3`, over columns in which every number has a fraction.
    fn may_be_codes(&self, record: &TextRecord<'_>) -> bool {
        let numeric =
            || self.profiles.iter().zip(&record.cells).filter(|(p, _)| p.kind == Kind::Number);
        let has_fractions = |profile: &Profile| {
            profile.values.len() >= 5 && profile.values.iter().all(|value| value.fract() != 0.0)
        };
        are_codes(numeric().map(|(_, cell)| cell))
            && numeric().all(|(profile, _)| has_fractions(profile))
    }

    fn is_units(&self, record: &TextRecord<'_>) -> bool {
        let has_number =
            |cell: &Cell<'_>| cell.split(|&b| b == b' ').any(|w| number::read(w).is_some());
        let mut own =
            self.profiles.iter().zip(&record.cells).filter(|(p, _)| p.kind != Kind::Empty);
        let fit = self.fit(record);
        fit.values == 0 && fit.words > 0 && !own.any(|(_, cell)| has_number(cell))
    }

    /// The header's cells, one for each column.
    fn align(
        &self,
        header: &TextRecord<'_>,
        row: &TextRecord<'_>,
        delimiter: Delimiter,
    ) -> Result<Vec<Vec<u8>>> {
        let width = self.profiles.len();
        let mut names = header.owned_cells();
        let is_aligned = delimiter == Delimiter::SPACES;
        if is_aligned && names.len() > width {
            names = names_with_spaces(header, width);
        }
        if names.len() + 1 == width && self.profiles[width - 1].kind != Kind::Empty {
            let is_stamp = |pair: &[Profile]| {
                matches!((pair[0].kind, pair[1].kind), (Kind::Date { .. }, Kind::TimeOfDay))
            };
            let first = &self.profiles[0];
            let labels_rows = first.kind != Kind::Number || first.values.is_sorted_by(|a, b| a < b);
            match self.profiles.windows(2).position(is_stamp) {
                Some(date) if is_aligned => names.insert(date + 1, b"time of day".to_vec()),
                // R and pandas write no name over the labels of the rows. Between commas, an
                // extra cell is more likely half of a number.
                _ if labels_rows
                    && (delimiter != Delimiter::COMMA || row.text.starts_with(b"\"")) =>
                {
                    names.insert(0, Vec::new());
                }
                _ => {}
            }
        }
        if is_aligned && names.len() != width {
            return Err(ErrorKind::RowWidth { found: names.len(), expected: width }.at(header.line));
        }
        Ok(names)
    }
}

/// Whether there are several cells, all whole numbers and rising, as channels or years are.
fn are_codes<'a>(cells: impl Iterator<Item = &'a Cell<'a>>) -> bool {
    let codes: Option<Vec<u64>> =
        cells.map(|cell| str::from_utf8(cell).ok()?.parse().ok()).collect();
    codes.is_some_and(|codes| codes.len() > 1 && codes.is_sorted_by(|a, b| a < b))
}

/// Names such as `Time (s)` in a table that is aligned with spaces.
fn names_with_spaces(header: &TextRecord<'_>, width: usize) -> Vec<Vec<u8>> {
    let text = String::from_utf8_lossy(header.text).replace('\t', "  ");
    let parts = text.split("  ").map(str::trim).filter(|part| !part.is_empty());
    let by_wide_gaps: Vec<_> = parts.map(|part| part.as_bytes().to_vec()).collect();
    if by_wide_gaps.len() == width {
        return by_wide_gaps;
    }
    let groups = header.cells.chunk_by(|_, next| matches!(next.first(), Some(b'(' | b'[')));
    groups.map(|words| words.join(&b' ')).collect()
}

/// Whether the first of `rows` is the `0,1,2` that pandas writes for columns with no names.
fn is_pandas_header(rows: &[TextRecord<'_>], is_known_header: bool) -> Result<bool> {
    let first = &rows[0];
    let has_index = first.cell(0).is_empty();
    let numbers = &first.cells[usize::from(has_index)..first.filled_width()];
    if !numbers.iter().enumerate().all(|(index, cell)| **cell == *index.to_string().as_bytes()) {
        return Ok(false);
    }
    let below = || rows[1..].iter().filter(|row| row.has_content());
    let counts_from = |start: usize| {
        below().zip(start..).take(5).all(|(row, count)| row.cell(0) == count.to_string().as_bytes())
    };
    let all_whole =
        || below().all(|row| row.cells.concat().iter().all(|b| b.is_ascii_digit() || *b == b'-'));
    match numbers.len() {
        _ if is_known_header || (has_index && counts_from(0)) => Ok(true),
        _ if counts_from(1) => Ok(false),
        3.. => Ok(true),
        2 if !all_whole() => Ok(true),
        _ => Err(ErrorKind::AmbiguousHeader(excerpt(first.text)).at(first.line)),
    }
}

/// The names in a comment just above the data, as NumPy's `savetxt` writes them.
fn commented_names(
    above: &[TextRecord<'_>],
    delimiter: Delimiter,
    width: usize,
) -> Option<(usize, Vec<Vec<u8>>)> {
    let line = trim(above.last()?.text);
    // A mark that starts other names too, as in `%CPU,%MEM`, is part of the first.
    let is_shared = line.windows(2).any(|pair| delimiter.matches(pair[0]) && pair[1] == line[0]);
    let text = comment_text(line).map(|text| if is_shared { line } else { text })?;
    let names: Vec<_> = Splitter::new(delimiter).split(text).map(<[u8]>::to_vec).collect();
    let is_remark = |name: &Vec<u8>| {
        name.contains(&b':') || name.contains(&b'=') || number::read(name).is_some()
    };
    let is_sentence =
        width == 1 && names.iter().any(|name| name.contains(&b' ') || name.is_empty());
    (names.len() == width && !is_sentence && !names.iter().any(is_remark))
        .then(|| (above.len() - 1, names))
}
