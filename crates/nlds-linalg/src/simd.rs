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

    /// Runs a kernel that is written with [pulp]'s vectors.
    #[inline(always)]
    pub fn dispatch<K: WithSimd>(self, kernel: K) -> K::Output {
        self.arch.dispatch(kernel)
    }
}
