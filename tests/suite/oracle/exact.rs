//! Sums in big integers, rounded once.

use std::collections::BTreeMap;

use num_bigint::{BigInt, Sign};

/// Every finite Float64 is a whole number of units of 2 to the minus this.
const UNIT_BITS: u32 = 1074;

/// The exact sum rounded to nearest, ties to even. A zero sum is +0.0.
pub fn float_sum(values: impl Iterator<Item = f64>) -> f64 {
    let mut non_finite = 0.0;
    let mut by_shift = BTreeMap::<u64, i128>::new();
    for value in values {
        if !value.is_finite() {
            non_finite += value;
            continue;
        }
        let magnitude = value.abs().to_bits();
        let shift = (magnitude >> 52).saturating_sub(1);
        let significand = i128::from(magnitude - (shift << 52));
        *by_shift.entry(shift).or_default() += significand * value.signum() as i128;
    }
    if non_finite != 0.0 {
        return non_finite;
    }
    round_units(&by_shift.into_iter().map(|(shift, sum)| BigInt::from(sum) << shift).sum())
}

/// The Float64 nearest to `integer`.
pub fn round(integer: &BigInt) -> f64 {
    round_units(&(integer << UNIT_BITS))
}

fn round_units(units: &BigInt) -> f64 {
    let magnitude = units.magnitude();
    let shift = magnitude.bits().saturating_sub(53);
    let mut significand = u64::try_from(magnitude >> shift).unwrap();
    if shift > 0 && magnitude.bit(shift - 1) {
        let tie = magnitude.trailing_zeros() == Some(shift - 1);
        significand += if tie { significand & 1 } else { 1 };
    }
    // The significand's leading bit carries into the exponent field.
    let value = f64::from_bits(((shift << 52) + significand).min(f64::INFINITY.to_bits()));
    if units.sign() == Sign::Minus { -value } else { value }
}

#[test]
fn a_sum_of_two_rounds_as_the_processor_does() {
    use rand::prelude::*;
    let mut rng = StdRng::seed_from_u64(1);
    for _ in 0..50_000 {
        let a: u64 = rng.random();
        let near = a.wrapping_add(rng.random_range(0..60 << 52)) ^ (rng.random::<u64>() << 63);
        let (a, b) = (f64::from_bits(a), f64::from_bits(near));
        let sum = float_sum([a, b].into_iter());
        assert!(sum == a + b || (sum.is_nan() && (a + b).is_nan()), "{a:e} + {b:e} gives {sum:e}");
    }
}
