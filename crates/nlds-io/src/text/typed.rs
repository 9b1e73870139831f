//! Rows from typed columns. Numbers and times are copied, and only other cells are spelled and read.

use std::sync::Arc;

use super::cells::trim;
use super::chunks::TextChunk;
use super::is_enough_for_head;
use super::label::is_total;
use super::layout::{Layout, Sniffed, sniff};
use super::parser::{self, Parser};
use crate::plan::{Corrections, Plan, Use};
use crate::reader::RowBatches;
use crate::rows::Rows;
use crate::time::Field;
use crate::typed::{Batch, Cells, Typed, header};
use crate::{FileReport, ReadOptions, Result};

/// Settles the columns from the first rows of `table`, as if it were CSV.
pub(crate) fn read_typed<'a>(
    mut table: Typed<'a>,
    options: &ReadOptions,
    corrections: &Corrections,
) -> Result<(RowBatches<'a>, Arc<Plan>, FileReport)> {
    let marks_missing = corrections.is_partition;
    let mut head = TextChunk { text: header(&table.names), first_line: 1, unfinished: false };
    let (mut early, mut lines) = (Vec::new(), 1);
    while !is_enough_for_head(&head, lines)
        && let Some(batch) = table.batches.next()
    {
        // The rows before the damage are still good.
        let batch = match batch {
            Err(problem) if lines > 1 => {
                early.push(Err(problem));
                break;
            }
            batch => batch?,
        };
        let mut rows = batch.rows.clone();
        while !is_enough_for_head(&head, lines)
            && let Some(row) = rows.next()
        {
            Batch { columns: (*batch.columns).into(), rows: row..row + 1 }
                .write(marks_missing, &mut head.text);
            lines += 1;
        }
        early.push(Ok(batch));
    }
    let Sniffed { layout, plan, report, start: (_, first_line), .. } =
        sniff(&head, &options.conventions.dialect, options, corrections)?;

    let (plan, mut line) = (Arc::new(plan), 2);
    let own_plan = Arc::clone(&plan);
    let read = move |batch: std::result::Result<Batch<'a>, crate::ErrorKind>| match batch {
        Ok(mut batch) => {
            // Rows of units may come before the data.
            let skipped = (first_line.saturating_sub(line) as usize).min(batch.rows.len());
            let first = line + skipped as u64;
            line += batch.rows.len() as u64;
            batch.rows.start += skipped;
            copy(&batch, first, &layout, &own_plan).unwrap_or_else(|| {
                let mut chunk = TextChunk { first_line: first, ..TextChunk::default() };
                batch.write(marks_missing, &mut chunk.text);
                parser::parse(&chunk, &layout, &own_plan)
            })
        }
        Err(problem) => Rows { error: Some(problem.into()), ..Rows::default() },
    };
    Ok((Box::new(early.into_iter().chain(table.batches).map(read)), plan, report))
}

/// The rows that the text of `batch` would give. `None` if any is empty, wrong or a row of totals.
fn copy(batch: &Batch<'_>, first_line: u64, layout: &Layout, plan: &Plan) -> Option<Rows> {
    let Batch { columns, rows } = batch;
    let (width, mut parser) = (plan.width(), Parser::new(layout, plan, rows.len()));
    let (times, mut spelled) = (times(batch, layout, plan), Vec::new());
    for (column, cells) in columns.iter().enumerate().take(plan.uses.len()) {
        let place = if let Use::Value(place) = plan.uses[column] { place } else { 0 };
        let slots = parser.rows.values[place..].iter_mut().step_by(width);
        match (plan.uses[column], cells) {
            (Use::Value(_), Cells::Floats(cells)) => {
                slots.zip(&cells[rows.clone()]).for_each(|(slot, cell)| *slot = *cell)
            }
            (Use::Value(_), Cells::Integers(cells)) => {
                slots.zip(&cells[rows.clone()]).for_each(|(slot, cell)| *slot = *cell as f64)
            }
            (Use::Clock(_), _) if times.is_some() => {}
            (_, Cells::Text(_)) if column == 0 => spelled.push(column),
            (Use::Skip, _) if !plan.labels.contains(&column) => {}
            _ => spelled.push(column),
        }
    }
    let mut text = Vec::new();
    for (index, row) in rows.clone().enumerate() {
        for &column in &spelled {
            text.clear();
            columns[column].spell(row, &mut text);
            let cell = trim(&text);
            parser.take(column, cell).ok().filter(|()| column > 0 || !is_total(cell))?;
        }
        times.iter().for_each(|times| parser.time = [times[index]; 2]);
        parser.keep_row(first_line + index as u64);
    }
    let found = parser.finish();
    let is_plain = |row: &[f64]| {
        !row.iter().any(|value| value.is_infinite())
            && (times.is_some() || !row.iter().all(|value| value.is_nan()))
    };
    (nlds_linalg::all_finite(&found.values) || found.values.chunks(width).all(is_plain))
        .then_some(found)
}

/// The time of every row, if the clock is one column of times or numbers with none missing.
fn times(Batch { columns, rows }: &Batch<'_>, layout: &Layout, plan: &Plan) -> Option<Vec<f64>> {
    let &[(column, field)] = &plan.clock.as_ref()?.fields[..] else { return None };
    let time = |row| match (&columns[column], field) {
        (Cells::Times(times), Field::Date) => times.seconds(row),
        (_, Field::Date | Field::TimeOfDay) => None,
        (cells, _) => {
            let number = Some(layout.missing.mask(cells.number(row)?)).filter(|x| x.is_finite())?;
            field.read(number)
        }
    };
    rows.clone().map(time).collect()
}
