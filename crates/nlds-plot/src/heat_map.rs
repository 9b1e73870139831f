//! A labelled matrix in diverging colours.

use base64::prelude::{BASE64_STANDARD, Engine};
use plotters::prelude::*;
use plotters::style::text_anchor::HPos;

use crate::axis::number;
use crate::canvas::{CHARACTER, Canvas, INK, PIXEL, PlotError, aligned, fit, render, text_width};

const NEGATIVE: [f64; 3] = [33.0, 102.0, 172.0];
const POSITIVE: [f64; 3] = [190.0, 70.0, 10.0];
/// Shades on each side of white. The shade after the last marks a missing value.
const SHADES: u8 = 31;
const MISSING: u8 = 2 * SHADES + 1;
const LONGEST_LABEL: usize = 24;
const LINE: i32 = 14 * PIXEL;
const LONGEST_SIDE: i32 = 600 * PIXEL;

/// A matrix in which negative values are blue, zero is white, positive values are red and missing
/// ones are grey.
///
/// The cells are one embedded image, so a large matrix takes about a byte for each. Where there is
/// no room for every label, they are shown at even intervals.
///
/// ```
/// let weights = [[0.9, -0.2], [0.0, 0.4]];
/// let map = nlds_plot::HeatMap::new(["a", "b"], ["a[t-1]", "b[t-1]"], weights.concat())?;
/// assert!(map.svg()?.contains("b[t-1]"));
/// # Ok::<(), nlds_plot::PlotError>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct HeatMap {
    rows: Vec<String>,
    columns: Vec<String>,
    values: Vec<f64>,
}

impl HeatMap {
    /// From the labels of the rows and columns, and the values row by row.
    pub fn new(
        rows: impl IntoIterator<Item = impl AsRef<str>>,
        columns: impl IntoIterator<Item = impl AsRef<str>>,
        values: Vec<f64>,
    ) -> Result<Self, PlotError> {
        let (rows, columns) = (labels(rows), labels(columns));
        let fits = !values.is_empty() && values.len() == rows.len() * columns.len();
        fits.then_some(Self { rows, columns, values }).ok_or(PlotError::Shape)
    }

    /// The heat map as one `<svg>` element.
    pub fn svg(&self) -> Result<String, PlotError> {
        let finite = self.values.iter().filter(|value| value.is_finite());
        let extent = finite.map(|value| value.abs()).filter(|&size| size > 0.0).reduce(f64::max);
        let extent = extent.unwrap_or(1.0);
        let side = |labels: &[String]| LONGEST_SIDE.min(labels.len().min(600) as i32 * 32 * PIXEL);
        let (width, height) = (side(&self.columns), side(&self.rows));
        let room =
            |labels: &[String]| labels.iter().map(|l| text_width(l)).fold(0, i32::max) + LINE;
        let (left, top) = (room(&self.rows), room(&self.columns));
        let key_height = height.clamp(64 * PIXEL, 200 * PIXEL);

        render((left + width + 100 * PIXEL, top + height.max(key_height) + LINE), |canvas| {
            for (label, y) in spaced(&self.rows, height) {
                canvas.draw_text(label, &aligned(HPos::Right), (left - CHARACTER, top + y))?;
            }
            let upright = aligned(HPos::Left).transform(FontTransform::Rotate270);
            for (label, x) in spaced(&self.columns, width) {
                canvas.draw_text(label, &upright, (left + x, top - CHARACTER))?;
            }
            let key = left + width + LINE;
            for (half, value) in (0..).zip([extent, 0.0, -extent]) {
                let text = number(value, 2, (1e-3..1e5).contains(&extent));
                let at = (key + LINE + CHARACTER, top + half * key_height / 2);
                canvas.draw_text(&text, &aligned(HPos::Left), at)?;
            }
            let cells: Vec<u8> = self.values.iter().map(|value| shade(value / extent)).collect();
            let ramp: Vec<u8> = (0..MISSING).rev().collect();
            Ok(image(canvas, &cells, self.columns.len(), [left, top, width, height])?
                + &image(canvas, &ramp, 1, [key, top, LINE, key_height])?)
        })
    }
}

fn labels(names: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<String> {
    names.into_iter().map(|name| fit(name.as_ref(), LONGEST_LABEL)).collect()
}

/// As many labels as fit along `length`, each with the middle of its cell.
fn spaced(labels: &[String], length: i32) -> impl Iterator<Item = (&String, i32)> {
    let cell = f64::from(length) / labels.len() as f64;
    let shown = labels.iter().enumerate().step_by((f64::from(LINE) / cell).ceil() as usize);
    shown.map(move |(index, label)| (label, ((index as f64 + 0.5) * cell) as i32))
}

/// The place in the palette of a share from −1 to 1.
fn shade(share: f64) -> u8 {
    if share.is_finite() { ((share + 1.0) * f64::from(SHADES)).round() as u8 } else { MISSING }
}

fn palette() -> Vec<u8> {
    let ramp = (0..MISSING).flat_map(|shade| {
        let share = f64::from(shade) / f64::from(SHADES) - 1.0;
        let end = if share < 0.0 { NEGATIVE } else { POSITIVE };
        end.map(|channel| (255.0 + share.abs() * (channel - 255.0)) as u8)
    });
    ramp.chain([160; 3]).collect()
}

/// Frames a box, and returns the markup that fills it with rows of `columns` shades.
fn image(
    canvas: &Canvas,
    shades: &[u8],
    columns: usize,
    [x, y, width, height]: [i32; 4],
) -> Result<String, PlotError> {
    let frame = [(x - PIXEL, y - PIXEL), (x + width + PIXEL, y + height + PIXEL)];
    canvas.draw(&Rectangle::new(frame, INK.filled()))?;
    let mut bytes = Vec::new();
    let mut encoder =
        png::Encoder::new(&mut bytes, columns as u32, (shades.len() / columns) as u32);
    encoder.set_color(png::ColorType::Indexed);
    encoder.set_palette(palette());
    encoder.write_header()?.write_image_data(shades)?;
    Ok(format!(
        "<image x=\"{x}\" y=\"{y}\" width=\"{width}\" height=\"{height}\" \
         preserveAspectRatio=\"none\" style=\"image-rendering:pixelated\" \
         href=\"data:image/png;base64,{}\"/>\n",
        BASE64_STANDARD.encode(bytes)
    ))
}
