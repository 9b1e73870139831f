//! Which rows a checkpoint has learned, known by their content and never by a file's name.

use nlds_io::Batch;
use serde::{Deserialize, Serialize};

use super::timeline::Timeline;

/// Marks are one row apart for every so many rows before them.
const MARK_SPACING: u64 = 8;
/// Rows that change this often are not alike by chance, as the idle starts of two logs are.
const TELLING: u64 = 8;
/// While it is unclear whether rows are new, at most this many values wait in memory.
const MOST_HELD: usize = 1 << 21;

#[derive(Default, Serialize, Deserialize)]
pub struct Ledger {
    /// One for each DATA, with the one that was learned from last at the end.
    records: Vec<Record>,
    pub timeline: Timeline,
}

/// The rows seen of one DATA.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Record {
    /// At ever wider spacings, and then at the last row.
    marks: Vec<Mark>,
    /// The last rows, which the lags of the next one reach.
    seeds: Vec<f64>,
}

/// The digest of a DATA's first `rows` rows.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
struct Mark {
    rows: u64,
    digest: u64,
}

impl Ledger {
    /// Whether each record's marks rise from the first row, as they do when they are written.
    pub fn is_sound(&self) -> bool {
        self.records.iter().all(|Record { marks, .. }| {
            marks.first().is_some_and(|mark| mark.rows == 1)
                && marks.is_sorted_by(|a, b| a.rows < b.rows && b.rows < u64::MAX / 4)
        })
    }
}

impl Record {
    fn rows(&self) -> u64 {
        self.marks.last().map_or(0, |mark| mark.rows)
    }
}

/// Where the new rows of a DATA begin.
pub struct Resumption {
    /// The rows before them.
    pub rows: u64,
    /// Whether they directly follow the last row learned.
    pub follows_last: bool,
    /// The rows that their lags reach.
    pub seeds: Vec<f64>,
    /// Whether the DATA begins as one that was read before.
    pub familiar: bool,
}

/// A DATA that is most of one read before, with a change between these two rows.
pub struct Edited(pub u64, pub u64);

/// One DATA as it is read, compared with every record.
#[derive(Default)]
pub struct Comparison {
    marks: Vec<Mark>,
    /// The records that match so far, each with how many of its marks have been met.
    candidates: Vec<(usize, usize)>,
    /// The longest record that has matched to its end, or the one that is being written.
    matched: Option<usize>,
    /// The rows up to the last mark met.
    verified: u64,
    /// Whether the first rows up to that mark were [`TELLING`].
    familiar: bool,
    changes: u64,
    edited: Option<Edited>,
    /// The batches since the end of `matched`, unless they were too many.
    held: Vec<Batch>,
    held_values: usize,
}

impl Comparison {
    pub fn new(ledger: &Ledger) -> Self {
        Self {
            candidates: (0..ledger.records.len()).map(|record| (record, 0)).collect(),
            ..Self::default()
        }
    }

    /// Takes the next batch. Returns the batches that can now be told to hold new rows.
    pub fn compare(&mut self, ledger: &Ledger, batch: Batch) -> Result<Vec<Batch>, Edited> {
        let end = batch.rows_before + batch.len() as u64;
        let mark_at = |rows: u64| Mark {
            rows,
            digest: batch.digests[(rows - batch.rows_before - 1) as usize],
        };
        let next =
            |mark: Option<&Mark>| mark.map_or(1, |mark| mark.rows + 1 + mark.rows / MARK_SPACING);
        while next(self.marks.last()) <= end {
            self.marks.push(mark_at(next(self.marks.last())));
        }
        if self.candidates.is_empty() {
            return Ok(vec![batch]);
        }

        for (index, mut met) in std::mem::take(&mut self.candidates) {
            let marks = &ledger.records[index].marks;
            let reached = marks.partition_point(|mark| mark.rows <= end);
            met +=
                marks[met..reached].iter().take_while(|&&mark| mark == mark_at(mark.rows)).count();
            let verified = met.checked_sub(1).map_or(0, |last| marks[last].rows);
            if verified > self.verified {
                self.verified = verified;
                self.familiar |=
                    self.changes + count_changes(&batch, verified - batch.rows_before) >= TELLING;
            }
            if met == marks.len() && verified >= self.resumption(ledger).rows {
                (self.matched, self.edited, self.held_values) = (Some(index), None, 0);
                self.held.clear();
            } else if met == reached && met < marks.len() {
                self.candidates.push((index, met));
            } else if met < reached && 2 * verified >= ledger.records[index].rows() {
                self.edited = Some(Edited(verified, marks[met].rows));
            }
        }
        self.changes += count_changes(&batch, batch.len() as u64);
        if self.held_values > MOST_HELD {
            self.held.clear();
        }
        self.held_values +=
            batch.values.len() + batch.len() + batch.times.len() + batch.digests.len();
        self.held.push(batch);
        if self.candidates.is_empty() { self.release(ledger, end) } else { Ok(Vec::new()) }
    }

    /// The batches that were still in doubt when the DATA ended after `rows`, if they are new.
    pub fn finish(&mut self, ledger: &Ledger, rows: u64) -> Result<Vec<Batch>, Edited> {
        let is_seen = self.verified == rows || self.familiar;
        if std::mem::take(&mut self.candidates).is_empty() || is_seen {
            return Ok(Vec::new());
        }
        self.release(ledger, rows)
    }

    fn release(&mut self, ledger: &Ledger, rows: u64) -> Result<Vec<Batch>, Edited> {
        let first_new = self.resumption(ledger).rows;
        let is_whole = self.held.first().is_some_and(|batch| batch.rows_before <= first_new);
        match self.edited.take().filter(|edited| self.familiar && edited.0 > first_new) {
            // A clock tells the new rows of an edited file from the old.
            Some(edited) if !ledger.timeline.orders_rows() => Err(edited),
            _ if !is_whole && !ledger.timeline.orders_rows() => Err(Edited(self.verified, rows)),
            _ => Ok(std::mem::take(&mut self.held)),
        }
    }

    pub fn resumption(&self, ledger: &Ledger) -> Resumption {
        let record = self.matched.map(|index| &ledger.records[index]);
        Resumption {
            rows: record.map_or(0, Record::rows),
            follows_last: self.matched.is_some_and(|index| index + 1 == ledger.records.len()),
            seeds: record.map(|record| record.seeds.clone()).unwrap_or_default(),
            familiar: self.familiar,
        }
    }

    /// Records that the DATA has been learned up to and including `row` of `batch`.
    pub fn record(&mut self, ledger: &mut Ledger, batch: &Batch, row: usize, seeds: &[f64]) {
        let last = Mark { rows: batch.rows_before + row as u64 + 1, digest: batch.digests[row] };
        let earlier = self.marks.iter().copied().take_while(|mark| mark.rows < last.rows);
        if let Some(index) = self.matched {
            ledger.records.remove(index);
        }
        self.matched = Some(ledger.records.len());
        ledger
            .records
            .push(Record { marks: earlier.chain([last]).collect(), seeds: seeds.to_vec() });
    }
}

/// How often a row differs from the one before among the first `rows` of `batch`, up to [`TELLING`].
fn count_changes(batch: &Batch, rows: u64) -> u64 {
    let width = batch.values.len() / batch.len();
    let values = batch.values.chunks(width).take(rows as usize);
    let differ = |(a, b): &(&[f64], &[f64])| a.iter().zip(*b).any(|(a, b)| a.total_cmp(b).is_ne());
    values.clone().zip(values.skip(1)).filter(differ).take(TELLING as usize).count() as u64
}
