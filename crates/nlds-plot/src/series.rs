//! One curve of a chart, and how it is drawn.

use plotters::element::DashedPathElement;
use plotters::prelude::*;

use crate::Colour;
use crate::canvas::{Canvas, PIXEL, PlotError, Position};

/// How a series' points are shown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Style {
    /// Joined by a line.
    #[default]
    Line,
    /// Joined by a dashed line.
    Dashed,
    /// Each by a marker.
    Points,
    /// By markers, joined by a line.
    LineAndPoints,
}

/// A named curve. A value that the axes cannot show, such as NaN, leaves a gap.
#[derive(Clone, Debug, PartialEq)]
pub struct Series {
    pub(crate) label: String,
    pub(crate) points: Vec<(f64, f64)>,
    pub(crate) band: Vec<(f64, f64, f64)>,
    style: Style,
    pub(crate) colour: Option<Colour>,
}

impl Series {
    /// A line through `points`, each `(x, y)`. An empty label keeps it out of the legend.
    pub fn new(label: impl Into<String>, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        let (label, points) = (label.into(), points.into_iter().collect());
        Self { label, points, band: Vec::new(), style: Style::Line, colour: None }
    }

    /// Shades a band behind the curve, through each `(x, low, high)`.
    pub fn band(self, band: impl IntoIterator<Item = (f64, f64, f64)>) -> Self {
        Self { band: band.into_iter().collect(), ..self }
    }

    /// Shows the points in this way.
    pub fn style(self, style: Style) -> Self {
        Self { style, ..self }
    }

    /// Takes this colour, and not that of the series' place in its chart.
    pub fn colour(self, colour: Colour) -> Self {
        Self { colour: Some(colour), ..self }
    }

    pub(crate) fn draw_band(
        &self,
        canvas: &Canvas,
        lower: &[Position],
        upper: &[Position],
    ) -> Result<(), PlotError> {
        let outline: Vec<_> =
            thin(lower).into_iter().chain(thin(upper).into_iter().rev()).collect();
        Ok(canvas.draw(&Polygon::new(outline, self.colour.unwrap_or_default().rgb().mix(0.18)))?)
    }

    /// Draws an unbroken `path`, with any markers at `marks`.
    pub(crate) fn draw(
        &self,
        canvas: &Canvas,
        path: &[Position],
        marks: &[Position],
    ) -> Result<(), PlotError> {
        let colour = self.colour.unwrap_or_default().rgb();
        let path = thin(path);
        let crowded = path.len() > 300;
        let stroke = colour.stroke_width(if crowded { PIXEL } else { 2 * PIXEL } as u32);
        let lone = path.len() == 1;
        match self.style {
            Style::Line | Style::LineAndPoints => canvas.draw(&PathElement::new(path, stroke))?,
            Style::Dashed => {
                canvas.draw(&DashedPathElement::new(path, 7 * PIXEL, 4 * PIXEL, stroke))?;
            }
            Style::Points => {}
        }
        if !lone && matches!(self.style, Style::Line | Style::Dashed) {
            return Ok(());
        }
        // Markers that would cover each other are drawn once. Their shapes differ, like the colours.
        let (mut marks, size) = (marks.to_vec(), 3 * PIXEL);
        let cell = |&(x, y): &Position| (x / size, y / size);
        marks.sort_by_key(cell);
        marks.dedup_by_key(|mark| cell(mark));
        for (x, y) in marks {
            let (corners, fill) = ([(x - size, y - size), (x + size, y + size)], colour.filled());
            match self.colour.unwrap_or_default() as usize % 3 {
                0 => canvas.draw(&Circle::new((x, y), size, fill))?,
                1 => canvas.draw(&Rectangle::new(corners, fill))?,
                _ => canvas.draw(&TriangleMarker::new((x, y), size + 2 * PIXEL, fill))?,
            }
        }
        Ok(())
    }
}

/// Of each run of points within one column of pixels, only the highest and the lowest.
fn thin(path: &[Position]) -> Vec<Position> {
    let mut kept = Vec::new();
    for column in path.chunk_by(|a, b| a.0 / PIXEL == b.0 / PIXEL) {
        let by_height = (0..column.len()).map(|index| (column[index].1, index));
        let mut extremes = [by_height.clone().min(), by_height.max()].map(|end| end.map(|e| e.1));
        extremes.sort_unstable();
        kept.extend(extremes.into_iter().flatten().map(|index| column[index]));
    }
    kept.dedup();
    kept
}
