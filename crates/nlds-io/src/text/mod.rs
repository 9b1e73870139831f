//! Delimited text: its head is sniffed, then its chunks are parsed side by side.

mod cells;
mod chunks;
mod decimal;
mod delimiter;
mod digits;
mod header;
mod label;
mod layout;
mod number;
mod parser;
mod plain;
mod profile;
mod transpose;
mod typed;

use std::collections::VecDeque;
use std::convert::identity;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, sync_channel};
use std::time::{Duration, Instant};

use chunks::TextChunk;
pub(crate) use label::label;
use layout::{Layout, Sniffed, sniff};
pub(crate) use number::Missing;
#[cfg(feature = "xlsx")]
pub(crate) use number::{Reading, read as read_number};
pub(crate) use typed::read_typed;

use crate::bytes::ByteSource;
use crate::limits::{HEAD_ROWS, reserve};
use crate::plan::{Corrections, Plan};
use crate::prefetch::{Poll, Prefetch};
use crate::rows::{Gap, Rows};
use crate::{Dialect, ErrorKind, FileReport, MAX_LINE_BYTES, ReadOptions, Result};

/// How long a live pipe's first rows wait for more before they are judged alone.
const HEAD_PATIENCE: Duration = Duration::from_millis(300);
/// The fewest rows of a live pipe that are judged alone.
const LEAST_LIVE_ROWS: usize = 3;

pub(crate) struct Text {
    chunks: Prefetch<Result<TextChunk>>,
    /// Chunks that were read with the head.
    early: VecDeque<Result<TextChunk>>,
    layout: Arc<Layout>,
    plan: Arc<Plan>,
    /// Lines that end inside quotes, and wait for the rest of their record.
    open: Option<TextChunk>,
    /// Chunks being parsed, in the file's order.
    parsing: VecDeque<Receiver<Rows>>,
    holds_unfinished: bool,
    has_ended: bool,
    /// The bytes of the chunks handed out for parsing.
    pub bytes_read: u64,
    /// The rows of a file on disk, if they are all as long as the first.
    pub expected_rows: Option<usize>,
}

impl Text {
    pub(crate) fn open(
        source: ByteSource,
        options: &ReadOptions,
        corrections: &Corrections,
        holds_unfinished: bool,
    ) -> Result<(Self, Arc<Plan>, FileReport)> {
        let (is_live, is_slow) = (source.is_live, source.is_slow());
        let mut length = source.on_disk.as_ref().map(|file| file.1);
        let mut dialect = options.conventions.dialect.clone();
        let mend = if options.skip_bad_rows { TextChunk::without_open_quotes } else { identity };
        let chunks = chunks::cut(source, &dialect).map(move |chunk| chunk.map(mend));
        let mut chunks = Prefetch::start(chunks, is_slow)?;
        if dialect.transpose {
            let whole = transposed(&mut chunks, &mut dialect)?;
            (chunks, length) = (Prefetch::start(std::iter::once(Ok(whole)), false)?, None);
        }
        let mut head = TextChunk {
            first_line: dialect.header_line.map_or(1, u64::from),
            ..TextChunk::default()
        };
        let (mut early, mut lines, mut deadline) = (VecDeque::new(), 0, None::<Instant>);
        let judge = |head: &TextChunk| sniff(head, &dialect, options, corrections);
        let Sniffed { layout, plan, report, start, .. } = loop {
            if is_enough_for_head(&head, lines) {
                break judge(&head)?;
            }
            match chunks.next(deadline.map(|end| end.saturating_duration_since(Instant::now()))) {
                Poll::Ready(Ok(chunk)) if chunk.unfinished && holds_unfinished => {
                    early.push_back(Ok(chunk));
                }
                Poll::Ready(Ok(chunk)) => {
                    lines += cells::count_lines(&chunk.text);
                    head.text.extend(chunk.text);
                    deadline = deadline.or(is_live.then(|| Instant::now() + HEAD_PATIENCE));
                }
                Poll::Idle => match judge(&head) {
                    Ok(sniffed) if sniffed.rows_seen >= LEAST_LIVE_ROWS => break sniffed,
                    Err(error) if lines >= 30 => return Err(error),
                    _ => deadline = None,
                },
                Poll::End => break judge(&head)?,
                // The rows before the damage are still good.
                Poll::Ready(Err(error)) => {
                    let Ok(sniffed) = judge(&head) else { return Err(error) };
                    early.push_back(Err(error));
                    break sniffed;
                }
            }
        };
        head.text.drain(..start.0);
        let rows_per_byte = cells::count_lines(&head.text) as f64 / head.text.len() as f64;
        early.push_front(Ok(TextChunk { first_line: start.1, ..head }));
        let plan = Arc::new(plan);
        let text = Self {
            chunks,
            early,
            layout: Arc::new(layout),
            plan: Arc::clone(&plan),
            open: None,
            parsing: VecDeque::new(),
            holds_unfinished,
            has_ended: false,
            bytes_read: start.0 as u64,
            expected_rows: length.map(|length| (length as f64 * rows_per_byte) as usize),
        };
        Ok((text, plan, report))
    }

    pub(crate) fn is_double_spaced(&self) -> bool {
        self.layout.is_double_spaced
    }

    /// The next chunk's rows, waiting for them at most `patience`, or for ever if it is `None`.
    pub(crate) fn next(&mut self, patience: Option<Duration>) -> Poll<Rows> {
        let threads = rayon::current_num_threads();
        let most = if threads > 1 { (3 * threads).min(32) } else { 1 };
        while !self.has_ended && self.parsing.len() < most {
            let patience = if self.parsing.is_empty() { patience } else { Some(Duration::ZERO) };
            let early = self.early.pop_front().map(Poll::Ready);
            match early.unwrap_or_else(|| self.chunks.next(patience)) {
                Poll::Ready(Ok(chunk)) => self.accept(chunk, threads > 1),
                Poll::Idle => break,
                Poll::End => {
                    self.has_ended = true;
                    match self.open.take() {
                        Some(open) if self.holds_unfinished => self.hold(open),
                        Some(open) => self.parse(open, false),
                        None => {}
                    }
                }
                Poll::Ready(Err(error)) => self.fail(error),
            }
        }
        match self.parsing.pop_front() {
            Some(parsed) => help_until(&parsed).map_or(Poll::End, Poll::Ready),
            None if self.has_ended => Poll::End,
            None => Poll::Idle,
        }
    }

    /// Parses the records that `chunk` completes.
    fn accept(&mut self, mut chunk: TextChunk, in_parallel: bool) {
        let delimiter = self.layout.delimiter;
        let is_held = chunk.unfinished && self.holds_unfinished;
        let mut in_quotes = self.open.is_some();
        if let Some(mut open) = self.open.take() {
            in_quotes = cells::open_record(&chunk.text, delimiter, true) == Some(0);
            open.text.extend(chunk.text);
            chunk = open;
        }
        if is_held {
            return self.hold(chunk);
        }
        let start =
            if in_quotes { Some(0) } else { cells::open_record(&chunk.text, delimiter, false) };
        if let Some(start) = start {
            let text = if start == 0 {
                std::mem::take(&mut chunk.text)
            } else {
                chunk.text.split_off(start)
            };
            let first_line = chunk.first_line + cells::count_lines(&chunk.text);
            self.open = Some(TextChunk { text, first_line, unfinished: false });
        }
        if !chunk.text.is_empty() {
            self.parse(chunk, in_parallel);
        }
        if let Some(open) = self.open.take_if(|open| open.text.len() > MAX_LINE_BYTES) {
            self.fail(ErrorKind::OpenQuote.at(open.first_line));
        }
    }

    fn parse(&mut self, chunk: TextChunk, in_parallel: bool) {
        self.bytes_read += chunk.text.len() as u64;
        let (layout, plan) = (Arc::clone(&self.layout), Arc::clone(&self.plan));
        let (sender, receiver) = sync_channel(1);
        let is_large = chunk.text.len() > 32 << 10;
        let job = move || drop(sender.send(parser::parse(&chunk, &layout, &plan)));
        if in_parallel && is_large {
            rayon::spawn_fifo(job)
        } else {
            job()
        }
        self.parsing.push_back(receiver);
    }

    fn hold(&mut self, chunk: TextChunk) {
        let gaps = vec![(0, chunk.first_line, Gap::Unfinished)];
        self.finish_with(Rows { gaps, ..Rows::default() });
    }

    fn fail(&mut self, error: crate::Error) {
        self.finish_with(Rows { error: Some(error), ..Rows::default() });
    }

    fn finish_with(&mut self, last: Rows) {
        let (sender, receiver) = sync_channel(1);
        sender.send(last).ok();
        self.parsing.push_back(receiver);
        self.has_ended = true;
    }
}

/// Whether these first `lines` of a table can settle its layout.
fn is_enough_for_head(head: &TextChunk, lines: u64) -> bool {
    lines >= 2 * HEAD_ROWS as u64
        || head.text.len() >= if lines >= 20 { 1 << 20 } else { MAX_LINE_BYTES }
}

/// All the text with its columns as rows. `dialect` then describes that.
fn transposed(
    chunks: &mut Prefetch<Result<TextChunk>>,
    dialect: &mut Dialect,
) -> Result<TextChunk> {
    let mut text = Vec::new();
    while let Poll::Ready(chunk) = chunks.next(None) {
        let more = chunk?.text;
        reserve(&mut text, more.len())?;
        text.extend(more);
    }
    let delimiter = delimiter::detect(&text, dialect)?;
    let text = transpose::transpose(&text, delimiter, dialect.time_format.as_deref())?;
    (dialect.delimiter, dialect.header_line) = (Some(delimiter), None);
    Ok(TextChunk { text, first_line: 1, unfinished: false })
}

/// Waits for a job's result. A thread of the pool runs jobs meanwhile, since it may be the only one.
fn help_until<T>(result: &Receiver<T>) -> Option<T> {
    loop {
        if let Ok(value) = result.try_recv() {
            return Some(value);
        }
        if rayon::yield_now() != Some(rayon::Yield::Executed) {
            return result.recv().ok();
        }
    }
}
