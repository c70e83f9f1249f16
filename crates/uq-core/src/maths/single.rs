//! Functions of `f32` with no branches or calls, so that loops over them vectorise inside
//! [`simd::fused`](crate::simd::fused). Each is finite wherever its argument is.

use std::f32::consts::{FRAC_1_SQRT_2, LOG2_E};

use crate::simd::Arithmetic;

/// The functions, in an instruction set's arithmetic.
#[derive(Clone, Copy, Debug)]
pub struct Single(pub Arithmetic);

impl Single {
    #[inline(always)]
    fn mul_add(self, a: f32, b: f32, c: f32) -> f32 {
        if self.0.fused { a.mul_add(b, c) } else { a * b + c }
    }

    /// `terms` starts with that of the highest power.
    #[inline(always)]
    fn polynomial<const N: usize>(self, x: f32, terms: [f32; N]) -> f32 {
        let mut sum = terms[0];
        for &term in &terms[1..] {
            sum = self.mul_add(sum, x, term);
        }
        sum
    }

    /// e^−|x| as 2^k and 2^k·(e^r − 1), which sum to it. It stops falling at e^−40, so that its
    /// products are not subnormal, which is slow.
    #[inline(always)]
    fn decay_in_parts(self, x: f32) -> (f32, f32) {
        // Adding 1.5·2^23 rounds to an integer, which is left in the low bits.
        const ROUND: f32 = 12_582_912.0;
        let x = if x.abs() < 40.0 { -x.abs() } else { -40.0 };
        let shifted = self.mul_add(x, LOG2_E, ROUND);
        let k = shifted - ROUND;
        let r = self.mul_add(k, 2.121_944_4e-4, self.mul_add(k, -355.0 / 512.0, x));
        let series =
            self.polynomial(r, [1.0 / 720.0, 1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0]);
        let power = f32::from_bits(shifted.to_bits().wrapping_add(127) << 23);
        (power, power * r * series)
    }

    /// e^−|x|, or zero if that is below e^−40.
    #[inline(always)]
    pub fn decay(self, x: f32) -> f32 {
        let (power, rest) = self.decay_in_parts(x);
        if x.abs() < 40.0 { power + rest } else { 0.0 }
    }

    /// 1/(1 + e^−x).
    #[inline(always)]
    pub fn sigmoid(self, x: f32) -> f32 {
        let odds = self.decay(x);
        (if x < 0.0 { odds } else { 1.0 }) / (1.0 + odds)
    }

    /// (1 − e^−2x)/(1 + e^−2x).
    #[inline(always)]
    pub fn tanh(self, x: f32) -> f32 {
        let (power, rest) = self.decay_in_parts(x + x);
        let below_one = (power - 1.0) + rest;
        (below_one / (2.0 + below_one)).copysign(x)
    }

    /// ln(1 + e^x).
    #[inline(always)]
    pub fn softplus(self, x: f32) -> f32 {
        // ln(1 + t) = 2·atanh(t/(2 + t)).
        let s = self.decay(x) / (2.0 + self.decay(x));
        let terms = [2.0 / 13.0, 2.0 / 11.0, 2.0 / 9.0, 2.0 / 7.0, 0.4, 2.0 / 3.0, 2.0];
        self.mul_add(s, self.polynomial(s * s, terms), if x > 0.0 { x } else { 0.0 })
    }

    /// The standard normal's probability below `x`, to within 3e-7, and its density there. The
    /// first is Abramowitz and Stegun's 7.1.26.
    #[inline(always)]
    pub fn normal(self, x: f32) -> (f32, f32) {
        let bell = self.decay(0.5 * x * x);
        let t = self.mul_add(x.abs(), 0.327_591_1 * FRAC_1_SQRT_2, 1.0).recip();
        let terms = [1.061_405_4, -1.453_152, 1.421_413_8, -0.284_496_72, 0.254_829_6];
        let tail = 0.5 * t * self.polynomial(t, terms) * bell;
        (if x < 0.0 { tail } else { 1.0 - tail }, 0.398_942_3 * bell)
    }
}
