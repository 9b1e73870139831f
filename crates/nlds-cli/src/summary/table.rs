//! A table of labels and numbers.

use std::fmt;

use console::{Alignment, measure_text_width, pad_str};

use super::printable;

pub struct Table {
    pub header: Vec<String>,
    pub rows: Vec<Vec<String>>,
    /// How many columns at the left hold words. The rest hold numbers.
    pub labels: usize,
    /// What to say below a table that was cut short.
    pub footnote: Option<String>,
}

impl Table {
    /// The first `most` of `rows`.
    pub fn new(
        header: impl IntoIterator<Item = impl Into<String>>,
        labels: usize,
        most: usize,
        mut rows: impl ExactSizeIterator<Item = Vec<String>>,
    ) -> Self {
        let footnote = (rows.len() > most)
            .then(|| format!("and {} more rows; --json has them all", rows.len() - most));
        let rows = rows.by_ref().take(most).collect();
        Self { header: header.into_iter().map(Into::into).collect(), rows, labels, footnote }
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rows = [&self.header].into_iter().chain(&self.rows);
        let rows: Vec<Vec<String>> =
            rows.map(|row| row.iter().map(|cell| printable(cell)).collect()).collect();
        let width = |column: usize| {
            rows.iter().filter_map(|row| row.get(column)).map(|cell| measure_text_width(cell)).max()
        };
        let widths: Vec<usize> = (0..).map_while(width).collect();
        for row in &rows {
            let cells = row.iter().zip(&widths).enumerate().map(|(column, (cell, &width))| {
                pad_str(
                    cell,
                    width,
                    if column < self.labels { Alignment::Left } else { Alignment::Right },
                    None,
                )
            });
            writeln!(f, "  {}", cells.collect::<Vec<_>>().join("  ").trim_end())?;
        }
        self.footnote.iter().try_for_each(|footnote| writeln!(f, "  {footnote}"))
    }
}
