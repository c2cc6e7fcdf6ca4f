//! Reductions of a whole column.

use arrow::array::{Decimal128Array, Float64Array, Int64Array, UInt64Array};
use arrow::datatypes::DataType;
use arrowmetal::{Agg, Scalar};

use crate::check::*;
use crate::columns::{Column, Generator, Spread, lengths, types};
use crate::oracle::aggregate::{aggregate, result_type};
use crate::oracle::value::{Value, cells};

#[test]
fn every_type_reduces() {
    Generator::new(50).for_each_case(|_, column| assert_reductions(&column));
}

/// The variant that holds `value` of `data_type`.
fn scalar(value: Value, data_type: &DataType) -> Scalar {
    use DataType::*;
    let integer = || value.as_int().unwrap();
    match *data_type {
        Float16 | Float32 | Float64 => Scalar::Float64(value.as_float().unwrap()),
        Boolean => Scalar::Boolean(integer() == 1),
        Decimal32(_, scale) | Decimal64(_, scale) | Decimal128(_, scale) => {
            Scalar::Decimal128 { value: integer(), scale }
        }
        UInt8 | UInt16 | UInt32 | UInt64 => Scalar::UInt64(integer() as u64),
        _ => Scalar::Int64(integer() as i64),
    }
}

#[test]
fn scalar_results_have_the_variant_of_their_type() {
    let mut random = Generator::new(51);
    for data_type in
        types::all().iter().filter(|data_type| !types::is_bytes(types::decoded(data_type)))
    {
        for len in [0, 33] {
            let Column { host, device, label } = random.spread(data_type, len, Spread::Narrow);
            assert_eq!(device.count().expect(&label), len - host.logical_null_count(), "{label}");
            for (agg, actual) in [
                (Agg::Sum, device.sum()),
                (Agg::Mean, device.mean()),
                (Agg::Min, device.min()),
                (Agg::Max, device.max()),
            ] {
                let Some(result_type) = result_type(agg, data_type) else { continue };
                let expected = aggregate(agg, data_type, cells(&host).into_iter());
                let expected = expected.map(|cell| cell.map(|value| scalar(value, &result_type)));
                assert_eq!(actual.ok(), expected.ok(), "{agg:?} of {label}");
            }
        }
    }
}

#[test]
fn integer_sums_wrap_and_their_means_do_not() {
    let len = lengths::medium();
    assert_reductions(&Column::of(Int64Array::from_value(i64::MAX, len)));
    assert_reductions(&Column::of(Int64Array::from_value(i64::MIN, len)));
    assert_reductions(&Column::of(UInt64Array::from_value(u64::MAX, len)));
}

#[test]
fn decimal_sums_are_exact_up_to_38_digits_whatever_lies_between() {
    let max = 10_i128.pow(38) - 1;
    let half = lengths::small() / 2;
    let there_and_back = [vec![max; half], vec![-max; half], vec![7]].concat();
    // Four times the largest value wraps a 128-bit sum back into range.
    for values in [there_and_back, vec![max - 1, 1], vec![max, 1], vec![-max, -1], vec![max; 4]] {
        assert_reductions(&Column::of(Decimal128Array::from(values)));
    }
}

#[test]
fn min_and_max_ignore_nan_and_tell_the_zeros_apart() {
    for values in [vec![f64::NAN, -f64::NAN], vec![0.0, f64::NAN, -0.0], vec![-0.0, 0.0]] {
        assert_reductions(&Column::of(Float64Array::from(values)));
    }
}
