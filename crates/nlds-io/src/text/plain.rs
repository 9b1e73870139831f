//! The pieces of the single pass over a plain line.

use memchr::{memchr2, memchr3};
use nlds_linalg::InstructionSet;

use super::cells::trim;
use super::decimal::leading_decimal;
use super::layout::Layout;
use crate::Delimiter;
use crate::plan::{Plan, Use};

/// Where a column's values go.
#[derive(Clone, Copy)]
pub(super) struct Slot {
    pub place: usize,
    pub mark: u8,
    /// How many of the next columns have the same decimal mark, and the next places.
    pub followers: usize,
}

impl Slot {
    pub(super) fn for_columns(layout: &Layout, plan: &Plan) -> Vec<Option<Self>> {
        let mut slots: Vec<Option<Self>> = vec![None; plan.uses.len() + 1];
        for (column, action) in plan.uses.iter().enumerate().rev() {
            let mark = layout.styles[column].trusted_mark();
            // A comma that separates the cells is a decimal mark only inside quotes.
            if let Use::Value(place) = *action
                && mark != layout.delimiter.0
            {
                let next =
                    slots[column + 1].filter(|next| (next.place, next.mark) == (place + 1, mark));
                slots[column] = Some(Self {
                    place,
                    mark,
                    followers: next.map_or(0, |next| next.followers + 1),
                });
            }
        }
        slots.pop();
        slots
    }
}

/// The number that fills the first cell of `text`, and the text after it.
#[inline(always)]
pub(super) fn leading_number(
    set: InstructionSet,
    text: &[u8],
    mark: u8,
    delimiter: Delimiter,
) -> Option<(f64, &[u8])> {
    let (value, length) = match leading_decimal(set, text, mark) {
        Some((value, length)) if delimiter.ends_cell(*text.get(length)?) => (value, length),
        _ if mark == b'.' => fast_float2::parse_partial::<f64, _>(text).ok()?,
        _ => return None,
    };
    (delimiter.ends_cell(*text.get(length)?) && !value.is_infinite())
        .then(|| (value, &text[length..]))
}

/// The first cell of `text` and the text after it, unless its quotes need the CSV library.
pub(super) fn leading_cell(text: &[u8], delimiter: Delimiter) -> Option<(&[u8], &[u8])> {
    let (cell, rest) = match text {
        [b'"', rest @ ..] => {
            let (cell, rest) = rest.split_at(memchr2(b'"', b'\n', rest)?);
            (cell, rest.strip_prefix(b"\"")?)
        }
        _ if delimiter == Delimiter::SPACES => text.split_at(memchr3(b' ', b'\t', b'\n', text)?),
        _ => text.split_at(memchr2(delimiter.0, b'\n', text)?),
    };
    let cell = trim(cell);
    let is_plain = cell.first().map_or(delimiter != Delimiter::SPACES, |&first| first != b'"');
    (is_plain && delimiter.ends_cell(*rest.first()?)).then_some((cell, rest))
}
