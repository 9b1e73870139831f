//! Plain decimals, read with few branches to mispredict.

use std::hint::select_unpredictable;

use nlds_linalg::InstructionSet;

use super::digits::{POWERS_OF_TEN, leading_digits};

/// The most digits that always fit a `u64`.
const MOST_DIGITS: usize = 19;

/// For each 10^k, the top 64 bits of its reciprocal and the exponent of the lowest of them.
const RECIPROCALS: [(u64, u32); MOST_DIGITS + 1] = {
    let (mut reciprocals, mut k) = ([(1 << 63, 63); MOST_DIGITS + 1], 1);
    while k <= MOST_DIGITS {
        let shift = 64 + POWERS_OF_TEN[k].ilog2();
        reciprocals[k] = (((1_u128 << shift) / POWERS_OF_TEN[k] as u128) as u64, shift);
        k += 1;
    }
    reciprocals
};

/// The correctly rounded value and the length of the digits that start `text`, with their minus
/// sign and decimal `mark`. `None` leaves the rare rest to a general parser: too many digits, a
/// value too close to call, or a place too near the end to load whole words.
#[inline(always)]
pub(super) fn leading_decimal(set: InstructionSet, text: &[u8], mark: u8) -> Option<(f64, usize)> {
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

    let append = |digits: u64, (more, count): (u64, usize)| {
        digits.wrapping_mul(POWERS_OF_TEN[count]).wrapping_add(more)
    };
    let halves = text[end + 1..].first_chunk::<32>()?.as_chunks().0;
    let fraction = leading_digits(set, &halves[0]);
    let (digits, mut decimals) = (append(digits, fraction), fraction.1);
    let size = if decimals < 12 && (1..=15).contains(&(whole + decimals)) {
        // Both are exact, so the division rounds only once.
        digits as i64 as f64 / POWERS_OF_TEN[decimals] as i64 as f64
    } else {
        let rest = select_unpredictable(decimals == 16, leading_digits(set, &halves[1]), (0, 0));
        decimals += rest.1;
        let fits = (1..=MOST_DIGITS).contains(&(whole + decimals));
        fits.then(|| scale(append(digits, rest), decimals))??
    };
    Some((signed(size), end + 1 + decimals))
}

/// Fills `values` from cells that are plain decimals, until one is not or the line ends. Returns
/// how many it read, and the text after the last of them.
#[inline(always)]
pub(super) fn leading_decimals<'t>(
    set: InstructionSet,
    text: &'t [u8],
    (mark, delimiter): (u8, u8),
    values: &mut [f64],
) -> (usize, &'t [u8]) {
    let (mut cell, mut rest) = (text, text);
    for (count, slot) in values.iter_mut().enumerate() {
        let Some((value, length)) = leading_decimal(set, cell, mark) else { return (count, rest) };
        *slot = value;
        match &cell[length..] {
            after @ [first, next @ ..] if *first == delimiter => (cell, rest) = (next, after),
            after @ [b'\n' | b'\r', ..] => return (count + 1, after),
            _ => return (count, rest),
        }
    }
    (values.len(), rest)
}

/// `digits / 10^decimals` by a product with the reciprocal, as Eisel and Lemire do it.
#[inline(always)]
fn scale(digits: u64, decimals: usize) -> Option<f64> {
    let (reciprocal, exponent) = RECIPROCALS[decimals];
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
        nlds_linalg::InstructionSet::available().into_iter().for_each(check);
    }

    fn check(set: nlds_linalg::InstructionSet) {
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
            let text = format!("{number}:\n/{:é<40}", 99_999_999);
            let Some((value, length)) = super::leading_decimal(set, text.as_bytes(), b'.') else {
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
            assert_eq!(super::leading_decimal(set, format!("{other:70}").as_bytes(), b'.'), None);
        }
    }
}
