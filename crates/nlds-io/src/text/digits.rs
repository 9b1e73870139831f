//! Plain decimals, read eight digits at a time and with few branches to mispredict.

use std::hint::select_unpredictable;

/// The most digits that always fit a `u64`.
const MOST_DIGITS: usize = 19;

/// For each 10^k: itself, the top 64 bits of its reciprocal, and the exponent of the lowest of them.
const POWERS_OF_TEN: [(u64, u64, u32); MOST_DIGITS + 1] = {
    let (mut powers, mut k) = ([(1, 1 << 63, 63); MOST_DIGITS + 1], 1);
    while k <= MOST_DIGITS {
        let power: u64 = 10 * powers[k - 1].0;
        let shift = 64 + power.ilog2();
        powers[k] = (power, ((1_u128 << shift) / power as u128) as u64, shift);
        k += 1;
    }
    powers
};

/// The correctly rounded value and the length of the digits that start `text`, with their minus
/// sign and decimal `mark`. `None` leaves the rare rest to a general parser: too many digits, a
/// value too close to call, or a place too near the end to load whole words.
#[inline(always)]
pub(super) fn leading_decimal(text: &[u8], mark: u8) -> Option<(f64, usize)> {
    let sign = usize::from(*text.first()? == b'-');
    let (mut digits, mut end) = (0_u64, sign);
    while let digit @ 0..10 = text.get(end)?.wrapping_sub(b'0') {
        digits = digits.wrapping_mul(10).wrapping_add(digit.into());
        end += 1;
    }
    let whole = end - sign;
    let signed = |size: f64| f64::from_bits(size.to_bits() | (sign as u64) << 63);
    if text[end] != mark {
        return (1..MOST_DIGITS).contains(&whole).then(|| (signed(digits as i64 as f64), end));
    }

    let words = text[end + 1..].first_chunk::<24>()?.as_chunks::<8>().0;
    let mut decimals = append_digits(&mut digits, u64::from_le_bytes(words[0]));
    let size = if decimals < 8 && (1..=15).contains(&(whole + decimals)) {
        // Both are exact, so the division rounds only once.
        digits as i64 as f64 / POWERS_OF_TEN[decimals].0 as i64 as f64
    } else {
        for (index, word) in words.iter().enumerate().skip(1) {
            let word = select_unpredictable(decimals == 8 * index, u64::from_le_bytes(*word), 0);
            decimals += append_digits(&mut digits, word);
        }
        (1..=MOST_DIGITS).contains(&(whole + decimals)).then(|| scale(digits, decimals))??
    };
    Some((signed(size), end + 1 + decimals))
}

/// Fills `values` from cells that are plain decimals followed by `delimiter`, until one is not.
/// Returns how many it read, and the text after their last delimiter.
#[inline(never)]
pub(super) fn leading_decimals<'t>(
    mut text: &'t [u8],
    mark: u8,
    delimiter: u8,
    values: &mut [f64],
) -> (usize, &'t [u8]) {
    for (count, slot) in values.iter_mut().enumerate() {
        match leading_decimal(text, mark) {
            Some((value, length)) if text.get(length) == Some(&delimiter) => {
                (*slot, text) = (value, &text[length + 1..]);
            }
            _ => return (count, text),
        }
    }
    (values.len(), text)
}

/// Appends to `number` the digits that start the eight bytes of `word`, and counts them.
#[inline(always)]
fn append_digits(number: &mut u64, word: u64) -> usize {
    const BYTES: u64 = 0x0101_0101_0101_0101;
    let word = word ^ (BYTES * u64::from(b'0'));
    // The top bit of a byte is set if it is above 9.
    let others = (word.wrapping_add(BYTES * 0x76) | word) & (BYTES * 0x80);
    let count = others.trailing_zeros() / 8;
    // Shifting drops what follows the digits, and pads them with leading zeros.
    let ones = word.unbounded_shl(64 - 8 * count);
    let tens = (ones.wrapping_mul(10) + (ones >> 8)) & 0x00ff_00ff_00ff_00ff;
    let thousands = (tens.wrapping_mul(100) + (tens >> 16)) & 0x0000_ffff_0000_ffff;
    let value = (thousands.wrapping_mul(10_000) + (thousands >> 32)) & 0xffff_ffff;
    *number = number.wrapping_mul(POWERS_OF_TEN[count as usize].0).wrapping_add(value);
    count as usize
}

/// `digits / 10^decimals` by a product with the reciprocal, as Eisel and Lemire do it.
#[inline(always)]
fn scale(digits: u64, decimals: usize) -> Option<f64> {
    let (_, reciprocal, exponent) = POWERS_OF_TEN[decimals];
    let shift = (digits | 1).leading_zeros();
    let product = u128::from(digits << shift) * u128::from(reciprocal);
    let carry = (product >> 127) as u32;
    // These 63 bits are short of the exact quotient by less than 2, and rounding drops 10 of them.
    let quotient = (product >> 64) as u64 >> carry;
    let is_near_middle = (0x1fe..=0x200).contains(&(quotient & 0x3ff));
    let unit = f64::from_bits(u64::from(1023 + 64 + carry - exponent - shift) << 52);
    (!is_near_middle).then_some(quotient as i64 as f64 * unit)
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    #[test]
    fn decimals_have_the_bits_that_the_standard_library_gives() {
        let mut rng = rand_xoshiro::Xoshiro256PlusPlus::seed_from_u64(1);
        let mut declined = 0;
        for round in 0..300_000 {
            let digits = match round % 3 {
                // At, just under or just over the middle of two neighbouring values.
                0 => {
                    let (odd, halvings) =
                        (rng.random_range(1_u64 << 53..1 << 54) | 1, rng.random_range(0..4));
                    (odd * 5_u64.pow(halvings) + rng.random_range(0..3) - 1, halvings as usize)
                }
                _ => (rng.random::<u64>() >> rng.random_range(1..64), rng.random_range(0..20)),
            };
            let padded = format!("{:01$}", digits.0, digits.1);
            let (whole, fraction) = padded.split_at(padded.len() - digits.1);
            let number = format!("{}{whole}.{fraction}", ["", "-"][round % 2]);
            let text = format!("{number}:\n/{:é<20}", 99_999_999);
            let Some((value, length)) = super::leading_decimal(text.as_bytes(), b'.') else {
                declined += usize::from(round % 3 != 0);
                continue;
            };
            assert_eq!(
                (value.to_bits(), length),
                (number.parse::<f64>().unwrap().to_bits(), number.len()),
                "{number}"
            );
        }
        assert!(declined < 2000, "{declined} ordinary numbers were left to the general parser");
        for other in ["12345678901234567890", "0.12345678901234567890", "-.", "-", ""] {
            assert_eq!(super::leading_decimal(format!("{other:40}").as_bytes(), b'.'), None);
        }
    }
}
