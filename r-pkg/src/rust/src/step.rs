//! Builds plans. Their mistakes are reported when they meet their sources.

use arrowmetal::{Aggregation, Expr, Join, Keep, Plan, Result};
use extendr_api::prelude::*;

use crate::boundary::{all_held, exported, held, pointer};
use crate::expr::{expr, sort_keys};

fn then(input: &Robj, step: impl FnOnce(Plan) -> Result<Plan>) -> Result<Robj> {
    step(held::<Plan>(input)?.clone()).map(pointer)
}

fn outputs(exprs: &List) -> Result<Vec<(&'static str, Expr)>> {
    exprs.iter().map(|(name, handle)| Ok((name, expr(&handle)?))).collect()
}

exported! {
    step;

    fn parse_plan(json: &str) {
        json.parse::<Plan>().map(pointer)
    }

    fn step_scan(source: &str) {
        Ok(pointer(Plan::scan(source)))
    }

    fn step_filter(input: Robj, predicate: Robj) {
        then(&input, |plan| Ok(plan.filter(expr(&predicate)?)))
    }

    fn step_select(input: Robj, exprs: List) {
        then(&input, |plan| Ok(plan.select(outputs(&exprs)?)))
    }

    fn step_with_columns(input: Robj, exprs: List) {
        then(&input, |plan| Ok(plan.with_columns(outputs(&exprs)?)))
    }

    /// Without keys, the result is one row.
    fn step_group_by(input: Robj, keys: List, aggregates: List) {
        let aggregates = outputs(&aggregates)?.into_iter().map(|(name, expr)| Aggregation::of(name, expr));
        let keys = outputs(&keys)?;
        then(&input, |plan| Ok(if keys.is_empty() { plan.aggregate(aggregates) } else { plan.group_by(keys, aggregates) }))
    }

    fn step_sort(input: Robj, keys: List, descends: Logicals) {
        then(&input, |plan| Ok(plan.sort(sort_keys(&keys, &descends)?)))
    }

    fn step_limit(input: Robj, count: f64) {
        then(&input, |plan| Ok(plan.limit(count as usize)))
    }

    fn step_unique(input: Robj, keys: List, keeps_last: bool) {
        let keep = if keeps_last { Keep::Last } else { Keep::First };
        then(&input, |plan| Ok(plan.unique_by(all_held::<Expr>(&keys)?, keep)))
    }

    fn step_join(input: Robj, right: Robj, how: &str, left_on: List, right_on: List, nulls_equal: bool) {
        let pairs = all_held::<Expr>(&left_on)?.into_iter().zip(all_held::<Expr>(&right_on)?);
        let join = Join::new(how.parse()?).nulls_equal(nulls_equal);
        let join = pairs.fold(join, |join, (left, right)| join.on(left, right));
        then(&input, |plan| Ok(plan.join(held::<Plan>(&right)?.clone(), join)))
    }
}
