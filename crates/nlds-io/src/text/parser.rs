//! Turns a chunk of lines into rows.
//!
//! Most lines are plain, and one pass both splits and reads them. Any line that this pass cannot
//! finish is read again through the CSV library, which also finds what is wrong with it.

use std::collections::HashMap;

use nlds_linalg::InstructionSet;

use super::cells::{Splitter, check_width, comment_text, count_lines, record_length, trim};
use super::chunks::TextChunk;
use super::decimal::leading_decimals;
use super::label::{is_total, label, starts_with_total};
use super::layout::Layout;
use super::number;
use super::plain::{Slot, leading_cell, leading_number};
use super::profile::{Unreadable, part_of_year};
use crate::error::excerpt;
use crate::plan::{Plan, Use};
use crate::rows::{Gap, NO_LABEL, Rows, Tally, joint_label};
use crate::time::{DateParser, Field, Readings, join};
use crate::{Delimiter, ErrorKind};

pub(super) fn parse(chunk: &TextChunk, layout: &Layout, plan: &Plan) -> Rows {
    // Lines may be blank, but each value takes up at least a separator.
    let lines = (count_lines(&chunk.text) as usize).min(chunk.text.len() / plan.width());
    let mut parser = Parser::new(layout, plan, lines);
    let (mut text, mut line) = (&chunk.text[..], chunk.first_line);
    let mut splitter = None;
    loop {
        (text, line) = parser.plain_lines(text, line);
        if text.is_empty() {
            break;
        }
        let splitter = splitter.get_or_insert_with(|| Splitter::new(layout.delimiter));
        let record = record_length(text, layout.delimiter, false).map(|length| &text[..length]);
        let outcome = record.ok_or(ErrorKind::OpenQuote).and_then(|record| {
            let cells: Vec<_> = splitter.split(record).collect();
            check_width(record, cells.len(), layout.delimiter)?;
            Ok((record, parser.any_record(record, &cells)?))
        });
        let outcome = match outcome {
            Err(_) | Ok((_, Some(Gap::Footer(_)))) if layout.skips_bad_rows => {
                let line = text.split_inclusive(|&byte| byte == b'\n').next().unwrap_or(text);
                Ok((line, Some(Gap::Unreadable)))
            }
            other => other,
        };
        match outcome {
            Ok((record, gap)) => {
                match gap {
                    Some(gap) => parser.rows.gaps.push((parser.rows.lines.len(), line, gap)),
                    None => parser.keep_row(line),
                }
                (text, line) = (&text[record.len()..], line + count_lines(record));
            }
            Err(problem) => {
                parser.rows.error = Some(problem.at(line));
                break;
            }
        }
    }
    parser.finish()
}

pub(super) struct Parser<'a> {
    layout: &'a Layout,
    plan: &'a Plan,
    slots: Vec<Option<Slot>>,
    readings_kept: usize,
    dates: DateParser<'a>,
    pub rows: Rows,
    /// Where the row being read starts in `rows.values`, which always has room for it.
    row_start: usize,
    /// The clock's columns, what each has given, and the last of them in the row.
    fields: &'a [(usize, Field)],
    parts: Vec<Readings>,
    last_field: usize,
    pub time: Readings,
    /// For each column, its place among the labels.
    label_places: Vec<Option<usize>>,
    /// The last cells that labelled a row, and the label that they make unless one has changed.
    label_cells: Vec<Vec<u8>>,
    label: Option<u64>,
    known_labels: HashMap<Vec<Vec<u8>>, u64>,
    /// For each counter, its last value and its last step.
    counters: Vec<[f64; 2]>,
    /// For each watched column, its last cell, and whether that was a number unless it was missing.
    watched: Vec<(Vec<u8>, Option<bool>)>,
}

impl<'a> Parser<'a> {
    /// With room for so many `lines`.
    pub fn new(layout: &'a Layout, plan: &'a Plan, lines: usize) -> Self {
        let mut rows = Rows::new(plan.width());
        rows.values = vec![0.0; (lines + 1) * plan.width()];
        rows.lines.reserve(lines);
        let fields = plan.clock.as_ref().map_or(&[][..], |clock| &clock.fields);
        if plan.uses.iter().any(|action| matches!(action, Use::Watch | Use::Counter)) {
            rows.tallies = vec![Tally::default(); plan.uses.len()];
        }
        Self {
            layout,
            plan,
            slots: Slot::for_columns(layout, plan),
            readings_kept: plan.readings(),
            dates: DateParser::new(
                plan.clock.as_ref().and_then(|plan| plan.clock.format.as_deref()),
            ),
            counters: vec![[f64::NAN; 2]; rows.tallies.len()],
            watched: vec![(Vec::new(), None); rows.tallies.len()],
            rows,
            row_start: 0,
            fields,
            parts: vec![[0.0; 2]; fields.len()],
            last_field: fields.iter().map(|field| field.0).max().unwrap_or(0),
            time: [0.0; 2],
            label_places: (0..plan.uses.len())
                .map(|c| plan.labels.iter().position(|&l| l == c))
                .collect(),
            label_cells: vec![Vec::new(); plan.labels.len()],
            label: None,
            known_labels: HashMap::new(),
        }
    }

    pub fn finish(mut self) -> Rows {
        self.rows.values.truncate(self.row_start);
        self.layout.missing.mask_all(&mut self.rows.values);
        self.rows
    }

    #[inline(always)]
    pub fn keep_row(&mut self, line: u64) {
        self.row_start += self.rows.width;
        if self.rows.values.len() == self.row_start {
            self.rows.values.resize(self.row_start + self.rows.width, 0.0);
        }
        self.rows.lines.push(line);
        for reading in 0..self.readings_kept {
            self.rows.times[reading].push(self.time[reading]);
        }
        if !self.label_cells.is_empty() {
            let label = self.label.unwrap_or_else(|| self.new_label());
            self.rows.labels.push(*self.label.insert(label));
        }
    }

    fn new_label(&mut self) -> u64 {
        if let Some(&known) = self.known_labels.get(&self.label_cells) {
            return known;
        }
        let joint = joint_label(self.label_cells.iter().map(|cell| label(cell)));
        let id = self.plan.id(self.label_cells.iter().map(|cell| crate::names::tidy(cell)));
        self.rows.ids.extend((joint != NO_LABEL).then_some((joint, id)));
        self.known_labels.insert(self.label_cells.clone(), joint);
        joint
    }

    /// Reads the plain rows that start `text` at `line`. Returns the rest, and its line.
    fn plain_lines<'t>(&mut self, mut text: &'t [u8], mut line: u64) -> (&'t [u8], u64) {
        InstructionSet::best().vectorize_with(
            #[inline(always)]
            move |set| {
                while let Some(rest) = self.plain_line(set, text) {
                    self.keep_row(line);
                    (text, line) = (rest, line + 1);
                }
                (text, line)
            },
        )
    }

    /// Reads the first line of `text` and returns the rest, if that line is a plain row.
    #[inline(always)]
    fn plain_line<'t>(&mut self, set: InstructionSet, mut text: &'t [u8]) -> Option<&'t [u8]> {
        let delimiter = self.layout.delimiter;
        let mut has_content = false;
        let mut column = 0;
        while column < self.slots.len() {
            if column > 0 {
                text = text.split_first().filter(|(first, _)| delimiter.matches(**first))?.1;
            }
            if let Some(Slot { place, mark, followers }) = self.slots[column] {
                let values = &mut self.rows.values[self.row_start + place..][..=followers];
                if let (count @ 1.., rest) =
                    leading_decimals(set, text, (mark, delimiter.0), values)
                {
                    (column, text, has_content) = (column + count, rest, true);
                    continue;
                }
            }
            let before_padding = text;
            while let [first @ (b' ' | b'\t'), rest @ ..] = text
                && (*first == b' ' || delimiter == Delimiter::SPACES)
            {
                text = rest;
            }
            if let Some(Slot { place, mark, .. }) = self.slots[column]
                && let Some((value, rest)) = leading_number(set, text, mark, delimiter)
            {
                self.rows.values[self.row_start + place] = value;
                (text, has_content) = (rest, true);
            } else {
                let cell;
                (cell, text) = leading_cell(
                    if delimiter == Delimiter::SPACES { text } else { before_padding },
                    delimiter,
                )?;
                if !has_content && (comment_text(cell).is_some() || is_total(cell)) {
                    return None;
                }
                has_content |= !cell.is_empty();
                self.take(column, cell).ok()?;
            }
            column += 1;
        }
        while let [first, rest @ ..] = text {
            match first {
                b'\n' => return has_content.then_some(rest),
                &first if delimiter.ends_cell(first) || first == b' ' => text = rest,
                _ => break,
            }
        }
        None
    }

    /// Reads any record as the current row, or says why it is not one.
    fn any_record(&mut self, record: &[u8], cells: &[&[u8]]) -> Result<Option<Gap>, ErrorKind> {
        let filled = cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1);
        if filled == 0 {
            return Ok(Some(if trim(record).is_empty() { Gap::Blank } else { Gap::EmptyCells }));
        }
        let read = self.take_all(cells, filled);
        // A label such as `#a` starts a row, but `# a` starts a comment.
        if let Some(text) =
            comment_text(record).filter(|text| read.is_err() || text.starts_with(b" "))
        {
            // No lag may cross a row that was only commented out.
            let mut splitter = Splitter::new(self.layout.delimiter);
            let inner: Vec<_> = splitter.split(trim(text)).collect();
            let is_row = inner.len() >= self.layout.least_width
                && inner.iter().any(|cell| number::read(cell).is_some());
            let is_row = is_row && self.take_all(&inner, inner.len()).is_ok();
            return Ok(Some(if is_row { Gap::Blank } else { Gap::Comment }));
        }
        if read.is_err() && self.layout.header.as_ref().is_some_and(|header| header == cells) {
            return Ok(Some(Gap::RepeatedHeader));
        }
        let mut words = cells.iter().filter(|cell| !cell.is_empty());
        let is_timed = read.is_ok() && self.readings_kept > 0 && !self.time[0].is_nan();
        let is_totals = !self.layout.totals_are_data && !is_timed && starts_with_total(cells);
        let is_note = read.is_err()
            && self.layout.least_width > 1
            && !cells[0]
                .first()
                .is_none_or(|first| first.is_ascii_digit() || b"+-.".contains(first))
            && (self.layout.delimiter == Delimiter::SPACES
                || filled == 1
                || cells.len() < self.layout.least_width)
            && words.all(|cell| number::read(cell).is_none());
        // Below a note and the header again, rows that do not go on like these are another table.
        let mut since_last_row =
            self.rows.gaps.iter().rev().take_while(|gap| gap.0 == self.rows.lines.len());
        let is_other_table = read.is_err()
            && since_last_row.any(|gap| gap.2 == Gap::RepeatedHeader)
            && since_last_row.any(|gap| matches!(gap.2, Gap::Footer(_)));
        if is_totals || is_note || is_other_table {
            Ok(Some(Gap::Footer(excerpt(record))))
        } else {
            read.map(|()| None)
        }
    }

    fn take_all(&mut self, cells: &[&[u8]], filled: usize) -> Result<(), ErrorKind> {
        let width = self.plan.uses.len();
        if cells.len() < self.layout.least_width || filled > width {
            let found = if filled > width { filled } else { cells.len() };
            let expected = if filled > width { width } else { self.layout.least_width };
            return Err(ErrorKind::RowWidth { found, expected });
        }
        for index in 0..width {
            let cell = cells.get(index).copied().unwrap_or_default();
            self.take(index, cell).map_err(|fault| {
                let (column, value) = (self.plan.name(index), excerpt(cell));
                match fault {
                    Unreadable::Word => ErrorKind::NotANumber { column, value },
                    Unreadable::Ambiguous => ErrorKind::AmbiguousNumber { column, value },
                    Unreadable::Infinite => ErrorKind::Infinite { column, value },
                    Unreadable::OtherUnit => ErrorKind::MixedUnits { column, value },
                    Unreadable::NotATime => ErrorKind::NotATime { column, value },
                }
            })?;
        }
        Ok(())
    }

    pub fn take(&mut self, column: usize, cell: &[u8]) -> Result<(), Unreadable> {
        if let Some(place) =
            self.label_places[column].filter(|&place| self.label_cells[place] != cell)
        {
            cell.clone_into(&mut self.label_cells[place]);
            self.label = None;
        }
        match self.plan.uses[column] {
            Use::Skip => {}
            Use::Value(place) => {
                self.rows.values[self.row_start + place] = self.number(column, cell)?
            }
            Use::Watch => {
                // Most such cells repeat the one above, and a word is slow to rule out as a number.
                let (last, is_number) = &mut self.watched[column];
                if last != cell {
                    cell.clone_into(last);
                    *is_number =
                        (!self.layout.missing.has_word(cell)).then(|| number::read(cell).is_some());
                }
                is_number.iter().for_each(|&is_number| self.rows.tallies[column].count(is_number));
            }
            Use::Counter => {
                let (value, [last, usual]) =
                    (self.number(column, cell).unwrap_or(f64::NAN), self.counters[column]);
                self.rows.tallies[column]
                    .count(value == last || (value - last - usual).abs() > 1e-6 * usual.abs());
                self.counters[column] = [value, value - last];
            }
            Use::Clock(_) if self.fields.len() == 1 => {
                self.time = self.part(column, self.fields[0].1, cell)?
            }
            Use::Clock(index) => {
                self.parts[index] = self.part(column, self.fields[index].1, cell)?;
                if column == self.last_field {
                    let parts =
                        self.fields.iter().zip(&self.parts).map(|(field, &part)| (field.1, part));
                    self.time = join(parts).ok_or(Unreadable::NotATime)?;
                }
            }
        }
        Ok(())
    }

    /// What a cell of the clock gives to its row's time.
    #[inline(always)]
    fn part(&mut self, column: usize, field: Field, cell: &[u8]) -> Result<Readings, Unreadable> {
        let part = match field {
            Field::Date => self.dates.parse(cell).map(|stamp| stamp.readings),
            Field::TimeOfDay => self.dates.time_of_day(cell).map(|seconds| [seconds; 2]),
            _ => match self.number(column, cell) {
                Err(Unreadable::Ambiguous) => return Err(Unreadable::Ambiguous),
                number => number
                    .ok()
                    .or_else(|| part_of_year(cell))
                    .and_then(|n| field.read(n))
                    .map(|n| [n; 2]),
            },
        };
        let missing = || self.layout.missing.has_word(cell).then_some([f64::NAN; 2]);
        part.or_else(missing).ok_or(Unreadable::NotATime)
    }

    fn number(&self, column: usize, cell: &[u8]) -> Result<f64, Unreadable> {
        let missing = &self.layout.missing;
        if cell.is_empty() {
            return Ok(f64::NAN);
        }
        match self.layout.styles[column].read(cell).map(|number| missing.mask(number)) {
            Ok(number) if number.is_infinite() => Err(Unreadable::Infinite),

            Err(_) if missing.has_word(cell) => Ok(f64::NAN),
            other => other,
        }
    }
}
