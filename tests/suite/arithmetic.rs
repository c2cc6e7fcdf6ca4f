//! Arithmetic, functions and casts on awkward columns.

use arrow::array::{Date32Array, Int32Array, Int64Array, NullArray, StringArray};
use arrow::datatypes::DataType::{self, *};
use arrowmetal::{ArithOp, Error, Operand, UnaryOp, arith, stats};

use crate::check::*;
use crate::child::{FUSED, in_child};
use crate::columns::{Column, Generator, Layout, Nulls, Shape, Spread, lengths, types};
use crate::oracle::value::cells;

pub const FLOAT_OPERATORS: [ArithOp; 8] = {
    use ArithOp::*;
    [Add, Sub, Mul, Div, Rem, Pow, FloorDiv, FloorMod]
};
const BIT_OPERATORS: [ArithOp; 5] = {
    use ArithOp::*;
    [BitAnd, BitOr, BitXor, Shl, Shr]
};
pub const FUNCTIONS: [UnaryOp; 13] = {
    use UnaryOp::*;
    [Negate, Abs, Sign, Sqrt, Exp, Ln, Log10, Log2, Floor, Ceil, Round, Trunc, IsNan]
};

/// A column of each spread. All have nulls, so that they share their kernels.
fn spreads(random: &mut Generator, data_type: &DataType) -> [Column; 3] {
    let len = lengths::small().min(lengths::SMALL);
    [
        (Spread::Edges, Layout::Sliced),
        (Spread::Narrow, Layout::DeviceSlice),
        (Spread::Full, Layout::Chunked),
    ]
    .map(|(spread, layout)| random.shaped(data_type, len, Shape(spread, Nulls::Some, layout)))
}

/// Every type by default. Segments add nothing to a function, so their runs take a few.
fn numbers() -> Vec<DataType> {
    match lengths::segmented() {
        Some(_) => vec![Int8, Float32],
        None => [&types::INTEGERS[..], &types::FLOATS].concat(),
    }
}

#[test]
fn every_operator_holds_on_every_number_type() {
    let mut random = Generator::new(200);
    for data_type in numbers() {
        let (lefts, rights) = (spreads(&mut random, &data_type), spreads(&mut random, &data_type));
        let bit_operators = BIT_OPERATORS.into_iter().filter(|_| data_type.is_integer());
        for op in FLOAT_OPERATORS.into_iter().chain(bit_operators) {
            for (left, right) in [(0, 0), (1, 1), (2, 2), (2, 1), (0, 1), (2, 0)] {
                assert_arith(&lefts[left], op, &rights[right]);
            }
        }
    }
}

#[test]
fn shifts_take_every_count_around_the_width() {
    let values = Generator::new(201).spread(&Int64, 140, Spread::Full);
    let counts = Column::of(Int64Array::from_iter_values(-5..135));
    for op in [ArithOp::Shl, ArithOp::Shr] {
        assert_arith(&values, op, &counts);
    }
}

#[test]
fn every_function_holds_on_every_number_type() {
    let mut random = Generator::new(202);
    for data_type in numbers() {
        let columns = spreads(&mut random, &data_type);
        // Integers reach these as Float64, so one of them shows that they are converted.
        let by_way_of_floats = [UnaryOp::Exp, UnaryOp::Ln, UnaryOp::Log10, UnaryOp::Log2];
        let functions = FUNCTIONS
            .into_iter()
            .filter(|op| data_type.is_floating() || !by_way_of_floats.contains(op));
        for op in functions.chain(data_type.is_integer().then_some(UnaryOp::BitNot)) {
            columns.iter().for_each(|column| assert_unary(column, op));
        }
    }
}

#[test]
fn columns_of_every_length_and_dictionaries_compute() {
    let mut random = Generator::new(203);
    for len in lengths::all() {
        for data_type in [Int16, types::dictionary(UInt16, Float64)] {
            let left = random.column(&data_type, len);
            assert_arith(&left, ArithOp::Sub, &random.column(&data_type, len));
            assert_cast(&left, &UInt8);
        }
    }
}

#[test]
fn a_value_stands_on_either_side_and_a_new_one_compiles_nothing() {
    in_child(&[FUSED], || {
        let column = Column::of(Int32Array::from(vec![Some(7), None, Some(-9), Some(0)]));
        let (rows, op) = (cells(&column.host), ArithOp::FloorDiv);
        let mut compiled = Vec::new();
        for value in [None, Some(2), Some(-100), Some(0)] {
            let value = Int32Array::from(vec![value]);
            let repeated = cells(&value).repeat(rows.len());
            let (operand, other) = (Operand::Column(&column.device), Operand::Value(&value));
            assert_arith_result(arith(operand, op, other), &rows, op, &repeated, &Int32);
            assert_arith_result(arith(other, op, operand), &repeated, op, &rows, &Int32);
            compiled.push(stats().kernels_compiled);
        }
        assert_eq!(compiled[1..], [compiled[1]; 3]);
    });
}

#[test]
fn numbers_and_booleans_cast_to_each_other() {
    let mut random = Generator::new(204);
    let all = [numbers(), vec![Boolean]].concat();
    for (index, from) in all.iter().enumerate() {
        let columns = spreads(&mut random, from);
        // A cast is a conversion out of one type and another into the next, so each type meets a
        // third of the others, and the two whose limits are easiest to get wrong.
        let targets = all.iter().skip(index % 3).step_by(3).chain([&Float32, &Int64]);
        for to in targets {
            for column in &columns {
                assert_cast(column, to);
                assert_checked_cast(column, to);
            }
        }
    }
}

#[test]
fn times_cast_to_their_storage_and_nulls_to_anything() {
    let (days, numbers) =
        (Date32Array::from(vec![Some(-1), None]), Int32Array::from(vec![Some(-1), None]));
    assert_same(Column::of(days.clone()).device.cast(&Int32), &numbers, "dates as numbers");
    assert_same(Column::of(numbers).device.cast(&Date32), &days, "numbers as dates");
    assert_same(
        Column::of(NullArray::new(3)).device.cast(&Int64),
        &Int64Array::new_null(3),
        "nulls",
    );
}

#[test]
fn bad_operands_are_named() {
    let ints = Column::of(Int32Array::from(vec![1, 2])).device;
    let floats = ints.cast(&Float32).unwrap();
    let text = Column::of(StringArray::from(vec!["a", "b"])).device;
    let (add, one) = (ArithOp::Add, Int32Array::from(vec![1]));
    assert_refused(ints.arith(add, &floats), Error::InvalidInput, &["Int32", "Float32"]);
    assert_refused(ints.arith_scalar(add, 1_i64), Error::InvalidInput, &["Int32", "Int64"]);
    assert_refused(ints.arith(add, &ints.slice(0, 1).unwrap()), Error::InvalidInput, &["length"]);
    assert_refused(
        arith(Operand::Value(&one), add, Operand::Value(&one)),
        Error::InvalidInput,
        &["column"],
    );
    assert_refused(floats.arith(ArithOp::Shl, &floats), Error::InvalidInput, &["shl", "Float32"]);
    assert_refused(text.unary(UnaryOp::Abs), Error::InvalidInput, &["abs", "Utf8"]);
    assert_refused(
        ints.cast(&Date32).unwrap().unary(UnaryOp::Abs),
        Error::InvalidInput,
        &["Date32"],
    );
    assert_refused(text.cast(&Int32), Error::Unsupported, &["Utf8", "Int32"]);
    assert_refused(text.fill_null((&ints).into()), Error::InvalidInput, &["Utf8", "Int32"]);
}
