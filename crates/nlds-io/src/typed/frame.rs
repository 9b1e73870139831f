//! A frame in memory.

use std::borrow::Cow;

use super::{Batch, Cells, Typed, batch_rows};
use crate::ErrorKind;

/// Named columns of one length. A first column with no name is an index, as pandas writes one.
#[derive(Debug, Clone)]
pub struct Frame<'a> {
    names: Vec<String>,
    columns: Vec<Cells<'a>>,
}

impl<'a> FromIterator<(String, Cells<'a>)> for Frame<'a> {
    fn from_iter<I: IntoIterator<Item = (String, Cells<'a>)>>(columns: I) -> Self {
        let (names, columns) = columns.into_iter().unzip();
        Self { names, columns }
    }
}

impl Frame<'_> {
    /// The frame as CSV.
    ///
    /// # Errors
    /// If it has no columns, or they differ in length.
    pub fn to_csv(&self) -> crate::Result<Vec<u8>> {
        let (typed, mut text) = (self.open()?, super::header(&self.names));
        for batch in typed.batches {
            batch?.write(true, &mut text);
        }
        Ok(text)
    }

    pub(crate) fn open(&self) -> Result<Typed<'_>, ErrorKind> {
        let rows = self.columns.first().ok_or(ErrorKind::NoStates)?.len();
        if self.columns.iter().any(|cells| cells.len() != rows) {
            return Err(ErrorKind::Invalid("has columns of different lengths".to_owned()));
        }
        let length = batch_rows(self.columns.len());
        let batch = move |start: usize| {
            let columns = Cow::Borrowed(&self.columns[..]);
            Ok(Batch { columns, rows: start..rows.min(start + length) })
        };
        let batches = Box::new((0..rows).step_by(length).map(batch));
        Ok(Typed { names: self.names.clone(), rows, format: "a frame in memory", batches })
    }
}
