//! Boolean logic and null tests.

use arrow::array::AsArray;
use arrow::compute::{and, and_kleene, is_not_null, is_null, not, or, or_kleene};
use arrow::datatypes::DataType;

use crate::check::assert_same;
use crate::columns::{Generator, Layout, Nulls, Shape, Spread, lengths};

#[test]
fn boolean_operators_agree_with_arrow() {
    let mut random = Generator::new(40);
    for len in lengths::all() {
        for nulls in [Nulls::None, Nulls::Some, Nulls::All] {
            let left =
                random.shaped(&DataType::Boolean, len, Shape(Spread::Full, nulls, Layout::Sliced));
            let right = random.column(&DataType::Boolean, len);
            let (a, b) = (left.host.as_boolean(), right.host.as_boolean());
            let (x, y) = (&left.device, &right.device);
            for (name, result, expected) in [
                ("and", x.and(y), and(a, b)),
                ("or", x.or(y), or(a, b)),
                ("and_kleene", x.and_kleene(y), and_kleene(a, b)),
                ("or_kleene", x.or_kleene(y), or_kleene(a, b)),
                ("not", x.not(), not(a)),
            ] {
                let label = format!("{name} of {} and {}", left.label, right.label);
                assert_same(result, &expected.unwrap(), &label);
            }
        }
    }
}

#[test]
fn null_tests_agree_with_arrow() {
    Generator::new(41).for_each_case(|_, column| {
        assert_same(column.device.is_null(), &is_null(&column.host).unwrap(), &column.label);
        assert_same(column.device.is_valid(), &is_not_null(&column.host).unwrap(), &column.label);
    });
}
