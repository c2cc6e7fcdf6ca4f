//! Comparisons with columns and with single values.

use arrow::array::{BooleanArray, PrimitiveArray, new_null_array};
use arrow::datatypes::*;
use arrowmetal::{CompareOp, NativeType};

use crate::check::*;
use crate::columns::{Column, Generator, Layout, Nulls, Shape, Spread, lengths, types};

#[test]
fn columns_of_every_type_compare() {
    let mut ops = COMPARISONS.into_iter().cycle();
    Generator::new(30).for_each_case(|random, left| {
        let right = random.spread(left.data_type(), left.len(), Spread::Edges);
        assert_compare(&left, ops.next().unwrap(), &right);
    });
}

#[test]
fn columns_of_every_type_compare_with_one_value() {
    let mut ops = COMPARISONS.into_iter().cycle();
    Generator::new(31).for_each_case(|random, column| {
        let shape = Shape(Spread::Edges, Nulls::None, Layout::Sliced);
        let value = random.shaped(types::decoded(column.data_type()), 1, shape).host;
        let op = ops.next().unwrap();
        assert_comparison(column.device.compare_value(op, &value), &column, op, &value);
    });
}

#[test]
fn every_operator_holds_on_every_pair_of_edge_values() {
    use DataType::*;
    let mut random = Generator::new(32);
    for data_type in [Boolean, Int64, UInt64, Float32, Float64, Decimal128(38, 25), BinaryView] {
        let [left, right] =
            [(); 2].map(|()| random.spread(&data_type, lengths::small(), Spread::Edges));
        for op in COMPARISONS {
            assert_compare(&left, op, &right);
        }
    }
}

#[test]
fn a_null_value_gives_all_nulls() {
    let mut random = Generator::new(33);
    for data_type in [DataType::Int32, DataType::Utf8] {
        let column = random.column(&data_type, lengths::small());
        let result = column.device.compare_value(CompareOp::Ne, &new_null_array(&data_type, 1));
        assert_same(result, &BooleanArray::new_null(column.len()), &column.label);
    }
}

#[test]
fn layouts_dictionaries_and_precisions_compare_by_value() {
    use DataType::*;
    let mut random = Generator::new(34);
    let pairs = [
        (Utf8, Utf8View),
        (LargeUtf8, Utf8),
        (BinaryView, LargeBinary),
        (types::dictionary(Int8, Utf8), Utf8View),
        (Float64, types::dictionary(UInt16, Float64)),
        (types::dictionary(Int8, Utf8), types::dictionary(UInt32, Utf8View)),
        (Decimal128(15, 2), Decimal128(38, 2)),
    ];
    for (left, right) in pairs {
        let [left, right] =
            [left, right].map(|side| random.spread(&side, lengths::small(), Spread::Edges));
        assert_compare(&left, CompareOp::Eq, &right);
        assert_compare(&left, CompareOp::Gt, &right);
    }
}

fn assert_scalars<T: ArrowPrimitiveType<Native: NativeType>>(scalars: &[T::Native]) {
    let column: Column = Generator::new(35).spread(&T::DATA_TYPE, lengths::small(), Spread::Edges);
    for &scalar in scalars {
        let value = PrimitiveArray::<T>::from_value(scalar, 1);
        for op in [CompareOp::Ne, CompareOp::Lt] {
            assert_comparison(column.device.compare_scalar(op, scalar), &column, op, &value);
        }
    }
}

#[test]
fn native_scalars_compare() {
    assert_scalars::<Int8Type>(&[i8::MIN, -1]);
    assert_scalars::<Int16Type>(&[-1, i16::MAX]);
    assert_scalars::<Int32Type>(&[i32::MIN, 1]);
    assert_scalars::<Int64Type>(&[i64::MIN, (1 << 53) + 1]);
    assert_scalars::<UInt8Type>(&[u8::MAX]);
    assert_scalars::<UInt16Type>(&[1 << 15]);
    assert_scalars::<UInt32Type>(&[u32::MAX]);
    assert_scalars::<UInt64Type>(&[1 << 63, u64::MAX]);
    assert_scalars::<Float32Type>(&[-0.0, f32::from_bits(1), f32::NAN]);
    assert_scalars::<Float64Type>(&[0.0, f64::NEG_INFINITY, f64::NAN]);
    assert_scalars::<Date32Type>(&[-1]);
    assert_scalars::<TimestampNanosecondType>(&[1 << 32]);
}
