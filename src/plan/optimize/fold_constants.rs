//! Constant folding: evaluates subexpressions that read no column, and drops operations that change
//! nothing.
//!
//! The device computes the values, so they cannot differ from those of the unoptimized plan.

use super::Device;
use crate::error::{Error, Result};
use crate::expr::types::Family;
use crate::expr::{Expr, Form, Literal};
use crate::function::{PredicateKind, ScalarFunction};
use crate::gpu::batch;
use crate::ops::Frame;
use crate::plan::op::Op;
use crate::plan::schema::Schema;
use crate::plan::step::Step;

pub(super) fn fold_constants(mut step: Step, device: Device, changed: &mut bool) -> Result<Step> {
    // A join's predicate reads two inputs, and is left as it is.
    let [Step { schema, .. }] = &step.inputs[..] else { return Ok(step) };
    step.op
        .exprs_mut()
        .into_iter()
        .try_for_each(|expr| fold_output(expr, schema, device, changed))?;
    if matches!(&step.op, Op::Filter(predicate) if predicate.as_literal().and_then(Literal::as_bool) == Some(true))
    {
        *changed = true;
        return Ok(step.inputs.remove(0));
    }
    Ok(step)
}

fn fold_output(expr: &mut Expr, schema: &Schema, device: Device, changed: &mut bool) -> Result<()> {
    // A bare column would keep its dictionary, and a literal string takes another's layout.
    if let Some(folded) = fold(expr, schema, device)?
        .filter(|folded| schema.output_type(folded) == schema.output_type(expr))
    {
        (*expr, *changed) = (folded, true);
    }
    Ok(())
}

/// `None` if there is nothing to fold.
fn fold(expr: &Expr, schema: &Schema, device: Device) -> Result<Option<Expr>> {
    let Form::Call(call, operands) = expr.form() else { return Ok(None) };
    if device == Device::MayUse && expr.is_constant() && !schema.can_fail(expr) {
        return value_of(expr).map(Some);
    }
    let mut folded = Vec::with_capacity(operands.len());
    for operand in operands {
        folded.push(fold(operand, schema, device)?);
    }
    let is_new = folded.iter().any(Option::is_some);
    let operands: Vec<_> =
        folded.into_iter().zip(operands).map(|(new, old)| new.unwrap_or(old.clone())).collect();
    let type_of =
        |expr: &Expr| expr.check(&|name| schema.value_type(name)).map(|typed| typed.data_type);
    let simpler = identity(call, &operands, || {
        type_of(expr).map_or(Family::Other, |result| Family::of(&result))
    });
    let is_alike = |simpler: &Expr| {
        let adapts = matches!(simpler.form(), Form::Literal(literal) if literal.is_adaptive());
        !adapts && type_of(simpler) == type_of(expr)
    };
    Ok(simpler.filter(is_alike).or(is_new.then(|| Expr::of_form(Form::Call(call, operands)))))
}

fn value_of(constant: &Expr) -> Result<Expr> {
    let no_column = |name: &str| Err(Error::InvalidInput(format!("there is no column {name:?}")));
    let value =
        batch(|| Frame::new(1, []).project([constant], &no_column)?.into_arrays())?.1.remove(0);
    Literal::of_array(&value.to_arrow()?).map(Expr::of_literal)
}

/// An operand that has the call's value in every row, nulls included.
fn identity(
    function: &ScalarFunction,
    operands: &[Expr],
    family: impl Fn() -> Family,
) -> Option<Expr> {
    if function.predicate() == Some(PredicateKind::Not)
        && let Some((PredicateKind::Not, twice)) = operands[0].as_predicate()
    {
        return Some(twice[0].clone());
    }
    let literals: Vec<_> = operands.iter().map(Expr::as_literal).collect();
    function.identity(&literals, &family).map(|position| operands[position].clone())
}
