//! Vector maths, with the instruction set chosen at run time: AVX-512, AVX2, NEON or none.
//!
//! Element-wise work is written as plain loops inside [`vectorised`], which compiles them once for
//! each instruction set. [`exp`], [`ln_1p`] and [`sin_pi`] have no branches or calls, so loops over
//! them vectorise too.

use pulp::{Arch, Simd, WithSimd};

/// Adding 1.5·2^52 rounds to an integer, which is left in the low bits.
const ROUND: f64 = 6_755_399_441_055_744.0;

/// An instruction set that this processor can run.
#[derive(Clone, Copy, Debug)]
pub struct InstructionSet(Arch);

impl InstructionSet {
    /// The widest one.
    #[inline]
    pub fn best() -> Self {
        Self(Arch::new())
    }

    /// All of them, narrowest first.
    pub fn available() -> Vec<Self> {
        let levels = [
            Some(Arch::Scalar),
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            pulp::x86::V3::try_new().map(Arch::V3),
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            pulp::x86::V4::try_new().map(Arch::V4),
            #[cfg(target_arch = "aarch64")]
            pulp::aarch64::Neon::try_new().map(Arch::Neon),
        ];
        levels.into_iter().flatten().map(Self).collect()
    }

    /// Its usual name.
    pub fn name(self) -> &'static str {
        match self.0 {
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            Arch::V3(_) => "AVX2",
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            Arch::V4(_) => "AVX-512",
            #[cfg(target_arch = "aarch64")]
            Arch::Neon(_) => "NEON",
            _ => "scalar",
        }
    }

    /// Runs `work`, compiled for this instruction set.
    #[inline(always)]
    pub fn run<W: WithSimd>(self, work: W) -> W::Output {
        self.0.dispatch(work)
    }

    /// Runs `work`, compiled for this instruction set and with its arithmetic.
    #[inline(always)]
    pub fn run_fused<T>(self, work: impl FnOnce(Arithmetic) -> T) -> T {
        struct Fused<F>(F);
        impl<T, F: FnOnce(Arithmetic) -> T> WithSimd for Fused<F> {
            type Output = T;

            #[inline(always)]
            fn with_simd<S: Simd>(self, _: S) -> T {
                self.0(Arithmetic { fused: !S::IS_SCALAR })
            }
        }
        self.run(Fused(work))
    }

    /// Replaces each value by its exponential. Every instruction set gives the same bits.
    pub fn exp_in_place(self, values: &mut [f64]) {
        self.run(
            #[inline(always)]
            || values.iter_mut().for_each(|value| *value = exp(*value)),
        );
    }
}

/// Runs `work`, compiled for the widest instruction set. Mark the closure `#[inline(always)]`:
/// only inlined code is recompiled.
#[inline(always)]
pub fn vectorised<T>(work: impl FnOnce() -> T) -> T {
    InstructionSet::best().run(work)
}

/// Like [`vectorised`], for work that gains from fused multiply-adds.
#[inline(always)]
pub fn fused<T>(work: impl FnOnce(Arithmetic) -> T) -> T {
    InstructionSet::best().run_fused(work)
}

/// Arithmetic that fuses a multiplication and an addition where the instruction set can. Every vector
/// instruction set gives the same bits.
#[derive(Clone, Copy, Debug)]
pub struct Arithmetic {
    pub(crate) fused: bool,
}

impl Arithmetic {
    pub(crate) const PLAIN: Self = Self { fused: false };

    /// a·b + c.
    #[inline(always)]
    pub fn mul_add(self, a: f64, b: f64, c: f64) -> f64 {
        if self.fused { a.mul_add(b, c) } else { a * b + c }
    }

    /// e^x to within two units in the last place. Results below e^−708 are flushed to zero, because
    /// subnormal numbers are slow.
    #[inline(always)]
    pub fn exp(self, x: f64) -> f64 {
        if x < -708.0 { 0.0 } else { self.exp_in_range(x.clamp(-708.0, 710.0)) }
    }

    /// [`exp`](Self::exp) for an x that is known to be from −708 to 710, which is quicker.
    #[inline(always)]
    pub fn exp_in_range(self, x: f64) -> f64 {
        // ln 2 in two parts, the first short enough that its product with k is exact.
        const LN2_HIGH: f64 = f64::from_bits(std::f64::consts::LN_2.to_bits() & !0x1f_ffff);
        const LN2_LOW: f64 = 1.908_214_929_270_587_7e-10;
        const TAYLOR: [f64; 14] = {
            let (mut terms, mut i) = ([1.0; 14], 2);
            while i < terms.len() {
                terms[i] = terms[i - 1] / i as f64;
                i += 1;
            }
            terms
        };

        let shifted = self.mul_add(x, std::f64::consts::LOG2_E, ROUND);
        let k = shifted - ROUND;
        let r = self.mul_add(k, -LN2_LOW, self.mul_add(k, -LN2_HIGH, x));

        let (r2, pair) = (r * r, |i: usize| self.mul_add(TAYLOR[i + 1], r, TAYLOR[i]));
        let (r4, quad) = (r2 * r2, |i: usize| self.mul_add(pair(i + 2), r2, pair(i)));
        let tail = self.mul_add(r4, self.mul_add(r4, quad(10), quad(6)), quad(2));
        let series = 1.0 + self.mul_add(r2, tail, r);

        // 2^(k−1), since 2^k itself overflows for the largest finite results.
        let half_power = f64::from_bits(shifted.to_bits().wrapping_add(1022) << 52);
        (series + series) * half_power
    }
}

/// [`Arithmetic::exp`] with nothing fused, which gives the same bits everywhere.
#[inline(always)]
pub fn exp(x: f64) -> f64 {
    Arithmetic::PLAIN.exp(x)
}

/// ln(1 + x) for a finite x ≥ 0, to within four units in the last place.
#[inline(always)]
pub fn ln_1p(x: f64) -> f64 {
    ln_near(1.0 + x, x)
}

/// ln(x) for a positive x. Zero and infinity count as the nearest normal numbers.
#[inline(always)]
pub(crate) fn ln(x: f64) -> f64 {
    ln_near(x, x - 1.0)
}

/// ln(x) for a positive x, given x − 1 with all its digits.
#[inline(always)]
pub fn ln_near(x: f64, excess: f64) -> f64 {
    const BIAS: u64 = 1024;
    // x = 2^k·m with m within √2 of 1, and ln m = 2·atanh((m − 1)/(m + 1)).
    let bits = x.clamp(f64::MIN_POSITIVE, 1e308).to_bits();
    let exponent =
        bits.wrapping_add((BIAS << 52) - std::f64::consts::FRAC_1_SQRT_2.to_bits()) >> 52;
    let k = f64::from_bits(ROUND.to_bits() + exponent) - (ROUND + BIAS as f64);
    let m = f64::from_bits(bits.wrapping_add(BIAS << 52).wrapping_sub(exponent << 52));
    let excess = if exponent == BIAS { excess } else { m - 1.0 };
    let s = excess / (2.0 + excess);
    // Pairs of terms are independent, which halves the wait for each.
    let (square, mut tail) = (s * s, 0.0);
    for i in (0..5).rev() {
        let pair = 2.0 / f64::from(4 * i + 3) + square * (2.0 / f64::from(4 * i + 5));
        tail = if i == 4 { pair } else { tail * (square * square) + pair };
    }
    k * std::f64::consts::LN_2 + s * (2.0 + square * tail)
}

/// sin(πx) for |x| up to 2^51, to within 1e-15. Beyond that it is zero.
#[inline(always)]
pub fn sin_pi(x: f64) -> f64 {
    let shifted = x + ROUND;
    let angle = std::f64::consts::PI * (x - (shifted - ROUND));
    const TAYLOR: [f64; 11] = {
        let (mut terms, mut i) = ([1.0; 11], 1);
        while i < terms.len() {
            terms[i] = -terms[i - 1] / (2 * i * (2 * i + 1)) as f64;
            i += 1;
        }
        terms
    };
    // Pairs of terms are independent, which halves the wait for each.
    let (square, mut series) = (angle * angle, TAYLOR[10]);
    for i in [8, 6, 4, 2, 0] {
        series = series * (square * square) + (TAYLOR[i] + square * TAYLOR[i + 1]);
    }
    let sine = f64::from_bits((angle * series).to_bits() ^ (shifted.to_bits() << 63));
    if x.abs() < ROUND / 3.0 { sine } else { 0.0 }
}

/// The inner product, over the length of the shorter slice.
#[inline]
pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    struct Dot<'a>(&'a [f64], &'a [f64]);
    impl WithSimd for Dot<'_> {
        type Output = f64;

        #[inline(always)]
        fn with_simd<S: Simd>(self, simd: S) -> f64 {
            let ((a, a_rest), (b, b_rest)) = (S::as_simd_f64s(self.0), S::as_simd_f64s(self.1));
            let (mut sum, mut other) = (simd.splat_f64s(0.0), simd.splat_f64s(0.0));
            for (&a, &b) in a.iter().zip(b) {
                // Two sums in turn hide the latency of each.
                (sum, other) = (other, simd.mul_add_e_f64s(a, b, sum));
            }
            simd.reduce_sum_f64s(simd.add_f64s(sum, other)) + short(a_rest, b_rest)
        }
    }
    // A masked load of values that have just been written costs more than all of this.
    #[inline(always)]
    fn short(a: &[f64], b: &[f64]) -> f64 {
        a.iter().zip(b).take(7).fold(0.0, |sum, (a, b)| sum + a * b)
    }
    let len = a.len().min(b.len());
    if len < 8 { short(a, b) } else { InstructionSet::best().run(Dot(&a[..len], &b[..len])) }
}

/// Multiplies `y` by `x`, entry by entry, over the length of the shorter slice.
#[inline]
pub fn multiply(y: &mut [f64], x: &[f64]) {
    vectorised(
        #[inline(always)]
        || y.iter_mut().zip(x).for_each(|(y, x)| *y *= x),
    );
}

/// Adds `factor * x` to `y`, over the length of the shorter slice.
#[inline]
pub fn add_scaled(y: &mut [f64], factor: f64, x: &[f64]) {
    vectorised(
        #[inline(always)]
        || y.iter_mut().zip(x).for_each(|(y, x)| *y += factor * x),
    );
}

/// Sums `lanes` pairwise. Each level has its own loop of constant length, which the compiler unrolls.
#[inline(always)]
fn sum_lanes(mut lanes: [f64; 16]) -> f64 {
    (0..8).for_each(|i| lanes[i] += lanes[i + 8]);
    (0..4).for_each(|i| lanes[i] += lanes[i + 4]);
    (lanes[0] + lanes[2]) + (lanes[1] + lanes[3])
}

/// The sums of `terms(a, b)` over two slices, as far as the shorter goes. Mark the closure
/// `#[inline(always)]`. Every instruction set adds in the same order.
#[inline(always)]
pub fn sum_runs<T: Copy + Into<f64>, const N: usize>(
    a: &[T],
    b: &[T],
    terms: impl Fn(f64, f64) -> [f64; N],
) -> [f64; N] {
    const RUN: usize = 16;
    let len = a.len().min(b.len());
    let ((a, a_rest), (b, b_rest)) = (a[..len].as_chunks::<RUN>(), b[..len].as_chunks::<RUN>());
    let mut sums = [[0.0; RUN]; N];
    vectorised(
        #[inline(always)]
        || {
            let mut local = [[0.0; RUN]; N];
            for (a, b) in a.iter().zip(b) {
                for i in 0..RUN {
                    let terms = terms(a[i].into(), b[i].into());
                    (0..N).for_each(|n| local[n][i] += terms[n]);
                }
            }
            sums = local;
        },
    );
    let mut totals = [0.0; N];
    totals.iter_mut().zip(sums).for_each(|(total, lanes)| *total = sum_lanes(lanes));
    for (&a, &b) in a_rest.iter().zip(b_rest) {
        totals.iter_mut().zip(terms(a.into(), b.into())).for_each(|(total, term)| *total += term);
    }
    totals
}
