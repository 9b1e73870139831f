//! The surface that every picture is drawn on.

use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

/// Plotters rounds to whole units, so a pixel is several of them and curves stay smooth.
pub(crate) const PIXEL: i32 = 4;
/// A generous width for one character of a label.
pub(crate) const CHARACTER: i32 = 7 * PIXEL;
pub(crate) const INK: RGBColor = RGBColor(0x33, 0x33, 0x33);

pub(crate) type Canvas<'a> = DrawingArea<SVGBackend<'a>, Shift>;
pub(crate) type Position = (i32, i32);

/// Why a picture could not be drawn.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum PlotError {
    /// A heat map's cells do not match its labels.
    #[error("a heat map needs at least one row and one column, and a value for each pair")]
    Shape,
    /// The SVG could not be written.
    #[error("the picture could not be drawn: {0}")]
    Drawing(#[from] DrawingAreaErrorKind<std::io::Error>),
    /// A heat map's cells could not be encoded.
    #[error("the heat map could not be encoded: {0}")]
    Encoding(#[from] png::EncodingError),
}

/// An SVG of `size` units, in which `draw` paints on white. It returns any markup to lay on top.
pub(crate) fn render(
    (width, height): Position,
    draw: impl FnOnce(&Canvas) -> Result<String, PlotError>,
) -> Result<String, PlotError> {
    let mut inner = String::new();
    let overlay = {
        let canvas =
            SVGBackend::with_string(&mut inner, (width as u32, height as u32)).into_drawing_area();
        canvas.fill(&WHITE)?;
        let overlay = draw(&canvas)?;
        canvas.present()?;
        overlay
    };
    Ok(format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{}\" height=\"{}\" \
         viewBox=\"0 0 {width} {height}\" stroke-linejoin=\"round\" \
         style=\"max-width:100%;height:auto\">\n{inner}{overlay}</svg>\n",
        width / PIXEL,
        height / PIXEL,
    ))
}

pub(crate) fn font() -> TextStyle<'static> {
    ("sans-serif", 15 * PIXEL).into_font().color(&INK)
}

/// The font, centred on a line and aligned to one side of its position.
pub(crate) fn aligned(side: HPos) -> TextStyle<'static> {
    font().pos(Pos::new(side, VPos::Center))
}

/// `text` cut to at most `limit` characters, without the control characters that XML forbids.
pub(crate) fn fit(text: &str, limit: usize) -> String {
    let characters = text.chars().map(|c| if c.is_control() { ' ' } else { c });
    if text.chars().count() <= limit {
        return characters.collect();
    }
    characters.take(limit.saturating_sub(1)).chain(['…']).collect()
}

pub(crate) fn text_width(text: &str) -> i32 {
    text.chars().map(|c| if c.is_uppercase() { CHARACTER * 9 / 7 } else { CHARACTER }).sum()
}
