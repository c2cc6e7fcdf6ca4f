//! The methods of an [`Array`]. Counts cross as doubles, since they can pass 2^31.

use arrowmetal::{Array, Datum, Error, Query, Result, Scalar, SortOptions};
use extendr_api::prelude::*;

use crate::boundary::{all_held, array, exported, handle, named, with_all};
use crate::exchange::{c_schema, received, received_type};
use crate::expr::expr;
use crate::group::aggregate;

fn options(descending: i32, nulls_first: i32, float_order: &str) -> Result<SortOptions> {
    let (descending, nulls_first) = (descending != 0, nulls_first != 0);
    Ok(SortOptions { descending, nulls_first, float_order: float_order.parse()? })
}

fn pair((first, second): (Array, Array)) -> List {
    List::from_values([first, second].map(handle))
}

/// `value` is the nearest double, and `bits` an integer as bit64 stores it.
fn scalar(scalar: Scalar) -> Robj {
    let (kind, bits) = match scalar {
        Scalar::Int64(value) => ("signed", value as u64),
        Scalar::UInt64(value) => ("unsigned", value),
        Scalar::Boolean(value) => ("signed", value.into()),
        _ => ("real", 0),
    };
    let is_huge = match scalar {
        Scalar::Int64(value) => value.unsigned_abs() > 1 << 53,
        _ => bits > 1 << 53,
    };
    let (value, bits) = (scalar.as_f64(), f64::from_bits(bits));
    list!(kind = kind, value = value, bits = bits, is_huge = is_huge).into()
}

exported! {
    column;

    fn row_count(x: Robj) {
        Ok(array(&x)?.len() as f64)
    }

    fn type_format(x: Robj) {
        Ok(c_schema(array(&x)?.data_type())?.format().to_owned())
    }

    fn is_dictionary(x: Robj) {
        Ok(c_schema(array(&x)?.data_type())?.dictionary().is_some())
    }

    fn null_count(x: Robj) {
        Ok(array(&x)?.try_null_count()? as f64)
    }

    fn reduce(x: Robj, op: Robj, parameter: f64) {
        array(&x)?.reduce(aggregate(&op, parameter)?).map(handle)
    }

    fn reduce_to_scalar(x: Robj, op: &str) {
        let reduce = match op {
            "sum" => Array::sum,
            "min" => Array::min,
            "max" => Array::max,
            _ => Array::mean,
        };
        Ok(reduce(array(&x)?)?.map_or(().into(), scalar))
    }

    fn transform(x: Robj, name: &str) {
        let transform = match name {
            "decode" => Array::decode,
            "drop_null" => Array::drop_null,
            "is_null" => Array::is_null,
            "cumulative_sum" => Array::cumulative_sum,
            "cumulative_min" => Array::cumulative_min,
            "cumulative_max" => Array::cumulative_max,
            _ => return Err(Error::InvalidInput(format!("no method is named {name}"))),
        };
        transform(array(&x)?).map(handle)
    }

    fn query(text: &str, names: Vec<String>, columns: List) {
        let arrays = all_held::<Array>(&columns)?;
        let columns: Vec<_> = names.iter().map(String::as_str).zip(&arrays).collect();
        let outputs = text.parse::<Query>()?.run(&columns)?;
        Ok(named(outputs.into_iter().map(|(name, array)| (name, handle(array)))))
    }

    /// Each operand is a column, or a literal.
    fn call_function(name: &str, operands: List) {
        let operands: Vec<_> = operands.values().collect();
        let data = operands.iter().map(|operand| match expr(operand) {
            Ok(literal) => Ok(Datum::Literal(literal)),
            Err(_) => array(operand).map(Datum::Column),
        });
        arrowmetal::call_function(name, &data.collect::<Result<Vec<_>>>()?).map(handle)
    }

    fn compare(x: Robj, op: &str, y: Robj) {
        array(&x)?.compare(op.parse()?, array(&y)?).map(handle)
    }

    fn compare_value(x: Robj, op: &str, value: Robj) {
        array(&x)?.compare_value(op.parse()?, &received(&value)?).map(handle)
    }

    fn cast(x: Robj, to: Robj, checked: bool) {
        let cast = if checked { Array::cast_checked } else { Array::cast };
        cast(array(&x)?, &received_type(&to)?).map(handle)
    }

    fn filter(x: Robj, mask: Robj) {
        array(&x)?.filter(array(&mask)?).map(handle)
    }

    fn take(x: Robj, indices: Robj) {
        array(&x)?.take(array(&indices)?).map(handle)
    }

    fn slice(x: Robj, offset: f64, length: f64) {
        array(&x)?.slice(offset as usize, length as usize).map(handle)
    }

    fn sort(x: Robj, descending: i32, nulls_first: i32, float_order: &str) {
        array(&x)?.sort_with(options(descending, nulls_first, float_order)?).map(handle)
    }

    /// A negative `limit` means no limit.
    fn lexsort(keys: List, descending: &[i32], nulls_first: &[i32], orders: Vec<String>, limit: f64) {
        let of_key = |key: usize| options(descending[key], nulls_first[key], &orders[key]);
        let options = (0..keys.len()).map(of_key).collect::<Result<Vec<_>>>()?;
        with_all(&keys, |keys| match limit {
            0.0.. => arrowmetal::lexsort_top_k(keys, &options, limit as usize),
            _ => arrowmetal::lexsort(keys, &options),
        })
        .map(handle)
    }

    fn unique(x: Robj, order: &str) {
        array(&x)?.unique(order.parse()?).map(handle)
    }

    fn value_counts(x: Robj, order: &str) {
        array(&x)?.value_counts(order.parse()?).map(pair)
    }

    fn dictionary_encode(x: Robj, order: &str) {
        array(&x)?.dictionary_encode(order.parse()?).map(pair)
    }

    fn is_in(x: Robj, set: Robj, nulls: &str) {
        array(&x)?.is_in(array(&set)?, nulls.parse()?).map(handle)
    }

    fn index_in(x: Robj, set: Robj, nulls: &str) {
        array(&x)?.index_in(array(&set)?, nulls.parse()?).map(handle)
    }
}
