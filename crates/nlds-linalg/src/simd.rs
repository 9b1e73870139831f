//! The choice of vector instructions, made once at run time.

use std::sync::LazyLock;

use pulp::{Arch, WithSimd};

/// A set of vector instructions that this processor has.
#[derive(Clone, Copy, Debug)]
pub struct InstructionSet {
    arch: Arch,
    name: &'static str,
}

impl InstructionSet {
    /// The widest set available, or the one that the variable `NLDS_SIMD` names.
    pub fn best() -> Self {
        static BEST: LazyLock<InstructionSet> = LazyLock::new(|| {
            let available = InstructionSet::available();
            let wanted = std::env::var("NLDS_SIMD").unwrap_or_default();
            *available.iter().find(|set| set.name == wanted).unwrap_or(&available[0])
        });
        *BEST
    }

    /// Every set that this processor has, widest first. The last is always `scalar`.
    pub fn available() -> Vec<Self> {
        let candidates = [
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            (pulp::x86::V4::try_new().map(Arch::V4), "avx512"),
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            (pulp::x86::V3::try_new().map(Arch::V3), "avx2"),
            #[cfg(target_arch = "aarch64")]
            (pulp::aarch64::Neon::try_new().map(Arch::Neon), "neon"),
            (Some(Arch::Scalar), "scalar"),
        ];
        candidates.into_iter().filter_map(|(arch, name)| Some(Self { arch: arch?, name })).collect()
    }

    /// One of `avx512`, `avx2`, `neon` and `scalar`.
    pub fn name(self) -> &'static str {
        self.name
    }

    /// Runs `work` compiled for this set, so that its plain loops become vector code.
    ///
    /// Only code that is inlined gains, so mark the closure and what it calls `#[inline(always)]`.
    #[inline(always)]
    pub fn vectorize<R>(self, work: impl FnOnce() -> R) -> R {
        self.arch.dispatch(work)
    }

    /// [`vectorize`](Self::vectorize), for `work` that asks which set it runs on. The answer is
    /// known where it is compiled, so asking costs nothing.
    #[inline(always)]
    pub fn vectorize_with<R>(self, work: impl FnOnce(Self) -> R) -> R {
        let known = move |arch| Self { arch, ..self };
        match self.arch {
            #[cfg(target_arch = "x86_64")]
            Arch::V3(simd) => simd.vectorize(
                #[inline(always)]
                move || work(known(Arch::V3(simd))),
            ),
            _ => self.vectorize(
                #[inline(always)]
                move || work(known(self.arch)),
            ),
        }
    }

    /// Runs a kernel that is written with [pulp]'s vectors.
    #[inline(always)]
    pub fn dispatch<K: WithSimd>(self, kernel: K) -> K::Output {
        self.arch.dispatch(kernel)
    }

    /// The first and the second values of four pairs. The compiler would gather them one by one.
    #[inline(always)]
    pub(crate) fn unzip(self, pairs: [[f64; 2]; 4]) -> [[f64; 4]; 2] {
        #[cfg(target_arch = "x86_64")]
        if let Some(pulp::x86::V3 { avx, .. }) = self.avx2() {
            let [a, b, c, d] = pairs.map(pulp::cast);
            let (even, odd) = (avx._mm256_set_m128d(c, a), avx._mm256_set_m128d(d, b));
            let columns = [avx._mm256_unpacklo_pd(even, odd), avx._mm256_unpackhi_pd(even, odd)];
            return pulp::cast(columns);
        }
        [pairs.map(|pair| pair[0]), pairs.map(|pair| pair[1])]
    }

    /// Hints that `address`, which need not be valid, will soon be read.
    #[inline(always)]
    #[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
    pub(crate) fn prefetch(self, address: *const f64) {
        #[cfg(target_arch = "x86_64")]
        if let Some(simd) = self.avx2() {
            simd.sse._mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T1 }>(address.cast());
        }
    }

    /// The proof that AVX-512's own instructions may be used, if this is that set.
    #[cfg(target_arch = "x86_64")]
    #[inline(always)]
    pub(crate) fn avx512(self) -> Option<pulp::x86::V4> {
        if let Arch::V4(simd) = self.arch { Some(simd) } else { None }
    }

    /// The proof that AVX2's own instructions may be used, if this set includes them.
    #[cfg(target_arch = "x86_64")]
    #[inline(always)]
    pub fn avx2(self) -> Option<pulp::x86::V3> {
        match self.arch {
            Arch::V4(simd) => Some(*simd),
            Arch::V3(simd) => Some(simd),
            _ => None,
        }
    }
}
