//! Builds expressions.

use arrow::datatypes::DataType;
use arrowmetal::{Error, Expr, Result, SortKey, WindowFunction, WindowSpec, col, lit, parse_type};
use extendr_api::prelude::*;

use crate::boundary::{all_held, exported, held, pointer};
use crate::group::aggregate;

pub fn expr(handle: &Robj) -> Result<Expr> {
    held(handle).cloned()
}

fn expr_handle(expr: Expr) -> Result<Robj> {
    expr.built().map(|()| pointer(expr))
}

pub fn sort_keys(keys: &List, descends: &Logicals) -> Result<Vec<SortKey>> {
    let key = |(key, descends): (Expr, Rbool)| match descends.is_true() {
        true => SortKey::descending(key),
        false => key.into(),
    };
    Ok(all_held(keys)?.into_iter().zip(descends.iter()).map(key).collect())
}

/// `zone` is that of a timestamp, or empty.
fn data_type(name: &str, zone: &str) -> Result<DataType> {
    Ok(match parse_type(name)? {
        DataType::Timestamp(unit, _) if !zone.is_empty() => {
            DataType::Timestamp(unit, Some(zone.into()))
        }
        other => other,
    })
}

/// bit64 keeps an integer in the bits of a double.
fn integer64(number: f64) -> i64 {
    number.to_bits() as i64
}

/// A literal for each element of a vector, which has no `NA`.
fn literals(values: &Robj) -> Result<Vec<Expr>> {
    let is_integer64 = values.inherits("integer64");
    let of_double = |&number: &f64| match number {
        _ if is_integer64 => Expr::typed(integer64(number)),
        _ if number.is_nan() => Expr::typed(f64::NAN),
        _ => Expr::typed(number),
    };
    None.or_else(|| Some(values.as_real_slice()?.iter().map(of_double).collect()))
        .or_else(|| {
            Some(values.as_logical_slice()?.iter().map(|flag| lit(flag.is_true())).collect())
        })
        .or_else(|| Some(values.as_integer_slice()?.iter().copied().map(Expr::typed).collect()))
        .or_else(|| Some(values.as_str_iter()?.map(lit).collect()))
        .ok_or_else(|| Error::InvalidInput("only an atomic vector has literals".into()))
}

fn window_call(function: WindowFunction, operand: &Robj) -> Result<Expr> {
    Ok(Expr::window_call(function, (!operand.is_null()).then(|| expr(operand)).transpose()?))
}

exported! {
    expr;

    fn column_expr(name: &str) {
        expr_handle(col(name))
    }

    fn literal_expr(value: Robj) {
        let [literal] = <[Expr; 1]>::try_from(literals(&value)?)
            .map_err(|_| Error::InvalidInput("a literal is one value".into()))?;
        expr_handle(literal)
    }

    /// `value` is a double or an integer64. The types `int` and `float` adapt to the other operands.
    fn number_expr(value: Robj, type_name: &str, zone: &str) {
        let number = value.as_real_slice().and_then(<[f64]>::first).copied().unwrap_or(f64::NAN);
        let (real, whole) = match value.inherits("integer64") {
            true => (integer64(number) as f64, Ok(integer64(number).into())),
            false if number.fract() == 0.0 => (number, Ok(number as i128)),
            false => (number, Err(Error::InvalidInput(format!("{number} is not a whole number")))),
        };
        expr_handle(match type_name {
            "float" => lit(real),
            "f64" => Expr::typed(real),
            "int" => whole.map(|whole| i64::try_from(whole).map_or(lit(whole as u64), lit))?,
            _ => Expr::stored(data_type(type_name, zone)?, whole?),
        })
    }

    fn null_expr(type_name: &str, zone: &str) {
        expr_handle(Expr::null(data_type(type_name, zone)?))
    }

    fn call_expr(name: &str, arguments: List) {
        expr_handle(Expr::call(name, all_held::<Expr>(&arguments)?))
    }

    fn is_in_expr(operand: Robj, members: Robj) {
        expr_handle(expr(&operand)?.is_in(literals(&members)?))
    }

    /// `operand` is `NULL` to count rows.
    fn aggregate_expr(op: Robj, operand: Robj, parameter: f64) {
        expr_handle(window_call(WindowFunction::Whole(aggregate(&op, parameter)?), &operand)?)
    }

    fn window_expr(name: &str, operand: Robj, distance: f64) {
        expr_handle(window_call(WindowFunction::named(name, distance as usize)?, &operand)?)
    }

    /// It keeps these partitions and this order within any other window.
    fn over_expr(call: Robj, partition_by: List, order_by: List, descends: Logicals) {
        let spec = WindowSpec::new().independent();
        let spec = all_held::<Expr>(&partition_by)?.into_iter().fold(spec, WindowSpec::partition_by);
        let spec = sort_keys(&order_by, &descends)?.into_iter().fold(spec, WindowSpec::order_by);
        expr_handle(expr(&call)?.over(spec))
    }

    /// Its calls, columns and literals. A part that is used twice counts twice.
    fn expr_size(handle: Robj) {
        Ok(expr(&handle)?.forms() as f64)
    }

    fn expr_columns(handle: Robj) {
        Ok(Robj::from(expr(&handle)?.columns()))
    }

    /// The one-based position of the first of `table` that is the same tree, or 0.
    fn match_expr(handle: Robj, table: List) {
        let wanted = held::<Expr>(&handle)?;
        let position = table.values().position(|other| held(&other) == Ok(wanted));
        Ok(position.map_or(0, |at| at as i32 + 1))
    }
}
