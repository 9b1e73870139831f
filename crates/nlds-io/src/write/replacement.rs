//! A file that takes another's place once it is on the disk.

use std::io::{self, Write};
use std::path::Path;
use std::thread::{self, JoinHandle};

use atomic_write_file::AtomicWriteFile;

/// The disk is set to work once this many bytes wait for it.
const BACKLOG: usize = 2 << 20;

/// The disk takes longer than making most data does, so it works while the rest is made.
pub(super) struct Replacement {
    file: AtomicWriteFile,
    waiting: usize,
    syncing: Option<JoinHandle<io::Result<()>>>,
}

impl Replacement {
    pub(super) fn open(path: &Path) -> io::Result<Self> {
        Ok(Self { file: AtomicWriteFile::open(path)?, waiting: 0, syncing: None })
    }

    pub(super) fn commit(mut self) -> io::Result<()> {
        self.finish_syncing()?;
        self.file.commit()
    }

    /// The system reports a failed write only once, so no sync's result may be dropped.
    fn finish_syncing(&mut self) -> io::Result<()> {
        let outcome = self.syncing.take().map_or(Ok(Ok(())), JoinHandle::join);
        outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}

impl Write for Replacement {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.waiting >= BACKLOG && self.syncing.as_ref().is_none_or(JoinHandle::is_finished) {
            self.finish_syncing()?;
            let file = self.file.try_clone()?;
            self.syncing = Some(thread::Builder::new().spawn(move || file.sync_data())?);
            self.waiting = 0;
        }
        self.file.write(bytes).inspect(|count| self.waiting += count)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}
