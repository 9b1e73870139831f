//! The palette.

use plotters::style::RGBColor;

/// Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[expect(missing_docs, reason = "the names say it all")]
pub enum Colour {
    #[default]
    Blue,
    Vermilion,
    Green,
    Black,
    Orange,
    Sky,
    Purple,
    Grey,
}

impl Colour {
    /// The colour at `place` in the palette, which starts again after its last.
    pub fn nth(place: usize) -> Self {
        use Colour::*;
        let all = [Blue, Vermilion, Green, Black, Orange, Sky, Purple, Grey];
        all[place % all.len()]
    }

    pub(crate) fn rgb(self) -> RGBColor {
        match self {
            Self::Blue => RGBColor(0x00, 0x72, 0xb2),
            Self::Vermilion => RGBColor(0xd5, 0x5e, 0x00),
            Self::Green => RGBColor(0x00, 0x9e, 0x73),
            Self::Black => RGBColor(0x00, 0x00, 0x00),
            Self::Orange => RGBColor(0xe6, 0x9f, 0x00),
            Self::Sky => RGBColor(0x56, 0xb4, 0xe9),
            Self::Purple => RGBColor(0xcc, 0x79, 0xa7),
            Self::Grey => RGBColor(0x99, 0x99, 0x99),
        }
    }
}
