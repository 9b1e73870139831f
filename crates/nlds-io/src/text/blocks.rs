//! Cuts text into blocks of whole lines, on a thread of its own, so that decompression overlaps
//! parsing and a silent pipe never blocks the caller.

use std::{
    io::{ErrorKind, Read},
    mem,
    sync::mpsc::{Receiver, RecvTimeoutError, SyncSender, sync_channel},
    thread,
    time::Duration,
};

use encoding_rs_io::DecodeReaderBytesBuilder;
use memchr::{memchr, memchr_iter, memrchr};

use crate::{Encoding, MAX_LINE_BYTES, Problem, Result, rows::Poll, source::Source};

/// Small enough to stay in cache between reading and parsing.
const BLOCK_BYTES: usize = 256 << 10;

/// Whole lines, each ending in `\n`.
#[derive(Default)]
pub(super) struct Block {
    pub text: Vec<u8>,
    pub first_line: u64,
    /// This is the last line, and its line end had to be supplied.
    pub unfinished: bool,
}

pub(super) struct Blocks(Receiver<Result<Block>>);

impl Blocks {
    pub(super) fn start(source: Source, encoding: Option<Encoding>) -> Result<Self> {
        let text = DecodeReaderBytesBuilder::new()
            .encoding(encoding.map(|encoding| encoding.0))
            .bom_override(true)
            .utf8_passthru(true)
            .strip_bom(true)
            .build(source.bytes);
        let (sender, receiver) = sync_channel(4);
        let read = move || {
            if let Err(error) = cut(text, &sender) {
                sender.send(Err(error)).ok();
            }
        };
        thread::Builder::new().stack_size(256 << 10).spawn(read).map_err(Problem::Read)?;
        Ok(Self(receiver))
    }

    /// Waits for a block, for ever if `patience` is `None`.
    pub(super) fn next(&self, patience: Option<Duration>) -> Result<Poll<Block>> {
        match self.0.recv_timeout(patience.unwrap_or(Duration::MAX)) {
            Ok(block) => block.map(Poll::Ready),
            Err(RecvTimeoutError::Timeout) => Ok(Poll::Idle),
            Err(RecvTimeoutError::Disconnected) => Ok(Poll::End),
        }
    }
}

/// Sends the whole lines of each read, until the text ends or nobody listens.
fn cut(mut source: impl Read, sender: &SyncSender<Result<Block>>) -> Result<()> {
    let mut buffer = vec![0; BLOCK_BYTES];
    let mut text = Vec::new();
    let mut first_line = 1;
    loop {
        let fresh = match source.read(&mut buffer) {
            Ok(0) => break,
            Ok(count) => &buffer[..count],
            Err(cause) if cause.kind() == ErrorKind::Interrupted => continue,
            Err(cause) => return Err(Problem::reading(cause).into()),
        };
        // The last two old bytes may be carriage returns that waited for what follows them.
        let unsettled = text.len().saturating_sub(2);
        text.extend_from_slice(fresh);
        end_lines_at_lone_returns(&mut text[unsettled..]);
        let Some(last_end) = memrchr(b'\n', &text[unsettled..]) else {
            if text.len() > MAX_LINE_BYTES {
                return Err(Problem::LineTooLong.at(first_line));
            }
            continue;
        };
        let rest = text.split_off(unsettled + last_end + 1);
        let lines = memchr_iter(b'\n', &text).count() as u64;
        let block = Block { text: mem::replace(&mut text, rest), first_line, unfinished: false };
        if sender.send(Ok(block)).is_err() {
            return Ok(());
        }
        first_line += lines;
    }
    if !text.is_empty() {
        let unfinished = !text.ends_with(b"\r");
        text.push(b'\n');
        sender.send(Ok(Block { text, first_line, unfinished })).ok();
    }
    Ok(())
}

/// Turns each `\r` into `\n`, except in `\r\n` and in the `\r\r\n` of Python's `csv` on Windows.
fn end_lines_at_lone_returns(text: &mut [u8]) {
    let mut from = 0;
    while let Some(offset) = memchr(b'\r', &text[from..]) {
        from += offset + 1;
        if !matches!(text[from..], [] | [b'\n', ..] | [b'\r'] | [b'\r', b'\n', ..]) {
            text[from - 1] = b'\n';
        }
    }
}
