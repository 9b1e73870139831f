//! Runs of digits, read side by side and without a branch.

use std::hint::select_unpredictable;

use nlds_linalg::InstructionSet;

/// The value and the count of the digits that start `bytes`.
#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
pub(super) fn leading_digits(set: InstructionSet, bytes: &[u8; 16]) -> (u64, usize) {
    #[cfg(target_arch = "x86_64")]
    if let Some(simd) = set.avx2() {
        use bytemuck::cast;
        // Sixteen bytes from the `count`th on move that many to the end, and zeros before them.
        const RIGHT_ALIGN: &[u8; 32] = b"\x80\x80\x80\x80\x80\x80\x80\x80\x80\x80\x80\x80\x80\x80\x80\x80\
                                         \0\x01\x02\x03\x04\x05\x06\x07\x08\x09\x0a\x0b\x0c\x0d\x0e\x0f";
        let (sse2, ssse3) = (simd.sse2, simd.ssse3);
        let values = sse2._mm_sub_epi8(cast(*bytes), cast([b'0'; 16]));
        let others = sse2._mm_movemask_epi8(sse2._mm_adds_epu8(values, cast([118_u8; 16])));
        let count = (others | 1 << 16).trailing_zeros() as usize;
        let order = bytemuck::pod_read_unaligned(&RIGHT_ALIGN[count..][..16]);
        let ones = ssse3._mm_shuffle_epi8(values, order);
        let tens = ssse3._mm_maddubs_epi16(ones, cast([[10_u8, 1]; 8]));
        let fours = sse2._mm_madd_epi16(tens, cast([[100_i16, 1]; 4]));
        let fours = simd.sse4_1._mm_packus_epi32(fours, fours);
        let [high, low, ..]: [u32; 4] =
            cast(sse2._mm_madd_epi16(fours, cast([[10_000_i16, 1]; 4])));
        return (u64::from(high) * 100_000_000 + u64::from(low), count);
    }
    let words: [[u8; 8]; 2] = bytemuck::cast(*bytes);
    let [first, second] = words.map(u64::from_le_bytes);
    let (high, count) = in_word(first);
    let (low, more) = in_word(select_unpredictable(count == 8, second, 0));
    (high * POWERS_OF_TEN[more] + low, count + more)
}

/// Every one that fits a `u64`.
pub(super) const POWERS_OF_TEN: [u64; 20] = {
    let (mut powers, mut exponent) = ([1; 20], 1);
    while exponent < powers.len() {
        powers[exponent] = 10 * powers[exponent - 1];
        exponent += 1;
    }
    powers
};

/// [`leading_digits`] of the eight bytes of `word`, by plain arithmetic.
#[inline(always)]
fn in_word(word: u64) -> (u64, usize) {
    const BYTES: u64 = 0x0101_0101_0101_0101;
    let word = word ^ (BYTES * u64::from(b'0'));
    // The top bit of a byte is set if it is above 9.
    let others = (word.wrapping_add(BYTES * 0x76) | word) & (BYTES * 0x80);
    let count = others.trailing_zeros() / 8;
    // Shifting drops what follows the digits, and pads them with leading zeros.
    let ones = word.unbounded_shl(64 - 8 * count);
    let tens = (ones.wrapping_mul(10) + (ones >> 8)) & 0x00ff_00ff_00ff_00ff;
    let fours = (tens.wrapping_mul(100) + (tens >> 16)) & 0x0000_ffff_0000_ffff;
    ((fours.wrapping_mul(10_000) + (fours >> 32)) & 0xffff_ffff, count as usize)
}
