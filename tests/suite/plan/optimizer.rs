//! Each rule's printed plan, and that it changes no row.

use arrow::array::record_batch;
use arrow::datatypes::DataType::{Int8, Int64};
use arrowmetal::*;

use super::both_ways;
use crate::child::{FUSED, in_child};

fn sources() -> [Source; 2] {
    let big = record_batch!(
        ("k", Int64, [Some(1), Some(2), None, Some(2), Some(300)]),
        ("x", Float64, [0.0, -0.0, 1.5, 2.5, 1.5]),
        ("s", Utf8, ["b", "a", "a", "b", "c"])
    );
    let small = record_batch!(("k", Int64, [2, 9]), ("x", Float64, [7.0, 8.0]));
    [("big", big), ("small", small)]
        .map(|(name, batch)| Source::from_batches(name, &[batch.unwrap()]).unwrap())
}

/// The part of the optimized plan's text under `title`, less its indent, and the rules.
fn explained(plan: &Plan, title: &str) -> (String, String) {
    let sources = sources();
    both_ways(plan, &sources.each_ref());
    let text = plan.explain(&sources.each_ref(), true).unwrap();
    let lines = text
        .lines()
        .skip_while(|&line| line != title)
        .skip(1)
        .map_while(|line| line.strip_prefix("  "));
    (lines.collect::<Vec<_>>().join("\n"), text.rsplit("RULES APPLIED: ").next().unwrap().into())
}

/// The first word of each line of the logical plan, indented by a dot a level.
#[track_caller]
fn assert_shape(plan: Plan, expected: &str, rules: &str) {
    let (text, applied) = explained(&plan, "LOGICAL PLAN");
    let words =
        text.lines().map(|line| line.replace("  ", ".").split(' ').next().unwrap().to_lowercase());
    assert_eq!(
        (&words.collect::<Vec<_>>().join(" ")[..], &applied[..]),
        (expected, rules),
        "{text}"
    );
}

fn big() -> Plan {
    Plan::scan("big")
}

fn joined(kind: JoinKind) -> Plan {
    big().join(Plan::scan("small"), Join::new(kind).on("k", "k"))
}

#[test]
fn constants_and_identities_fold_where_they_keep_nulls_and_types() {
    let flag = || col("k").gt(1);
    for (expr, folded) in [
        (col("k") + lit(2) * 3, Some(r#"(add (col "k") (i64 6))"#)),
        ((col("k") * 1 + 0).cast(Int8), Some(r#"(cast (col "k") i8)"#)),
        (!!flag() & true, Some(r#"(gt (col "k") (int 1))"#)),
        (flag().and_kleene(lit(1).gt(2)), Some("(bool false)")),
        (flag() & false, None),
        (flag().if_else(col("x"), col("x")), None),
        (col("x") + 0, None),
        (col("k").cast(Int8) * Expr::typed(1_i64), None),
    ] {
        let (text, rules) = explained(&big().select([("y", expr.clone())]), "LOGICAL PLAN");
        let expected = format!("SELECT \"y\" = {}", folded.map_or(expr.to_string(), String::from));
        assert_eq!(
            (text.lines().next().unwrap(), rules.contains("constant_folding")),
            (&expected[..], folded.is_some())
        );
    }
    assert_shape(big().filter(lit(1).lt(2)), "scan", "constant_folding");
}

#[test]
fn filters_merge_unless_the_first_keeps_the_second_from_failing() {
    let fits = || big().filter(col("k").lt(100));
    assert_shape(fits().filter(col("x").lt(2)), "filter .scan", "filter_fusion");
    assert_shape(fits().filter(col("k").cast_checked(Int8).gt(1)), "filter .filter ..scan", "none");
    assert_shape(
        joined(JoinKind::Semi).filter(col("k").cast_checked(Int8).gt(1)),
        "filter .join ..scan ..scan",
        "projection_pruning",
    );
}

#[test]
fn each_conjunct_goes_as_far_down_as_it_may() {
    let (pushed, keyed) = ("predicate_pushdown", || col("k").gt(1));
    let renamed = big().select([("j", col("k")), ("y", col("x") * 2), ("s", col("s"))]).sort(["y"]);
    assert_shape(
        renamed.filter(col("j").gt(1) & col("y").gt(1)),
        "sort .filter ..select ...filter ....scan",
        pushed,
    );
    assert_shape(
        Plan::concat([big(), big()]).filter(keyed()),
        "concat .filter ..scan .filter ..scan",
        pushed,
    );
    assert_shape(big().limit(3).filter(keyed()), "filter .limit ..scan", "none");
    let numbered = big().window([Window::new("n", WindowFunction::RowNumber)]);
    assert_shape(numbered.filter(keyed()), "filter .window ..scan", "none");

    let both = || col("x").lt(2) & col("x_right").lt(8);
    assert_shape(
        joined(JoinKind::Inner).filter(both()),
        "join .filter ..scan .select ..filter ...scan",
        pushed,
    );
    assert_shape(
        joined(JoinKind::Left).filter(both()),
        "filter .join ..filter ...scan ..select ...scan",
        pushed,
    );
    assert_shape(
        joined(JoinKind::Right).filter(both()),
        "filter .join ..scan ..select ...filter ....scan",
        pushed,
    );
    assert_shape(
        joined(JoinKind::Full).filter(both()),
        "filter .join ..scan ..select ...scan",
        "none",
    );
}

#[test]
fn a_predicate_passes_a_group_by_only_on_keys_that_stand_for_all_their_rows() {
    let by = |keys: &[&str]| {
        big().group_by(
            keys.iter().map(|&key| (key, col(key))),
            [Aggregation::new("all", Agg::List, col("x"))],
        )
    };
    let (stays, rules) = ("filter .group_by ..scan", "projection_pruning");
    assert_shape(by(&["x"]).filter((1 / col("x")).gt(0)), stays, rules);
    assert_shape(by(&["s", "k"]).filter(col("k").gt(1)), stays, "none");
    let exploded = by(&["k"]).explode("all").filter(col("k").gt(1) & col("all").gt(1));
    assert_shape(
        exploded,
        "filter .explode ..group_by ...filter ....scan",
        "predicate_pushdown, projection_pruning",
    );
}

#[test]
fn equal_outputs_are_computed_once() {
    let plan = big().with_columns([("a", col("k") + 1), ("k", col("k") + 1), ("b", col("k"))]);
    assert_shape(plan, "select .with_columns ..scan", "expression_cse");
}

#[test]
fn a_join_builds_on_its_smaller_side_where_order_decides_nothing() {
    let pairs = || Plan::scan("small").join(big(), Join::new(JoinKind::Inner).on("k", "k"));
    let of = |agg| pairs().aggregate([Aggregation::new("y", agg, col("x_right"))]);
    for (plan, swaps) in [
        (of(Agg::Sum), true),
        (pairs().sort(["x_right"]), true),
        (pairs(), false),
        (of(Agg::First), false),
        (pairs().sort(["k"]).limit(1), false),
    ] {
        let (text, rules) = explained(&plan, "PHYSICAL PLAN");
        assert_eq!(
            (text.contains("builds left"), rules.contains("join_reorder")),
            (swaps, swaps),
            "{text}"
        );
    }
}

#[test]
fn the_physical_plan_names_what_is_fused_and_what_is_read() {
    let totals = big()
        .filter(col("x").gt(1))
        .join(Plan::scan("small").filter(col("x").gt(1)), Join::new(JoinKind::Semi).on("k", "k"))
        .group_by([("k", col("k"))], [Aggregation::count_rows("n")]);
    let plan = totals
        .filter(col("n").gt(0))
        .select([("n", col("n").cast(Int64) + 1)])
        .sort(["n"])
        .limit(2);
    let expected = r#"TOP-K 2 by "n"
  FUSED-FILTER-PROJECT "n" = (add (cast (col "n") i64) (int 1)) where (gt (col "n") (int 0))
    HASH-AGGREGATE "k": "n" = (count)
      HASH-JOIN semi "k" = "k", builds right
        CARRY "k"
          FUSED-FILTER (gt (col "x") (int 1))
            SOURCE "big": 2/3 columns, 5 rows
        CARRY "k"
          MASK-FILTER (gt (col "x") (int 1))
            SOURCE "small": 2/2 columns, 2 rows"#;
    assert_eq!(explained(&plan, "PHYSICAL PLAN").0, expected);
}

#[test]
fn a_shared_subplan_runs_once_and_a_fused_query_in_one_pass() {
    in_child(&[FUSED], || {
        let sources = sources();
        let launches = |plan: Plan, kernel: &str| {
            let (_, timings) = profile(|| plan.run(&sources.each_ref(), true)).unwrap();
            timings
                .iter()
                .filter(|timing| timing.kernel == kernel)
                .map(|timing| timing.dispatches)
                .sum::<u64>()
        };
        let sorted = || big().sort(["k"]);
        let twice = Plan::concat([sorted().filter(col("k").gt(1)), sorted()]);
        assert_eq!([twice, sorted()].map(|plan| launches(plan, "ops/sort/rank")), [1, 1]);

        let total = |plan: Plan| {
            plan.aggregate([Aggregation::new("y", Agg::Sum, col("x") * col("x_right"))])
        };
        let fused = total(joined(JoinKind::Inner).filter(col("x").gt(0)));
        assert_eq!(launches(fused.clone(), "ops/aggregate/update"), 1);
        assert_eq!(
            launches(fused.clone(), "ops/take/gather") + launches(fused, "ops/filter/compact"),
            0
        );
    });
}

#[test]
fn analysis_gives_each_operator_its_rows_time_and_bytes() {
    in_child(&[("ARROWMETAL_ZERO_COPY", "off")], || {
        let plan = big().filter(col("x").gt(1)).sort(["x"]).select([("x", col("x"))]);
        let text = plan.explain_analyze(&sources().each_ref(), true).unwrap();
        let usage = |label: &str| -> Vec<f64> {
            let line =
                text.lines().rfind(|line| line.trim_start().starts_with(label)).expect(&text);
            line.rsplit('[')
                .next()
                .unwrap()
                .split(' ')
                .filter_map(|word| word.parse().ok())
                .collect()
        };
        let [source, filter, sort, carry] = ["SOURCE", "MASK-FILTER", "SORT", "CARRY"].map(usage);
        assert_eq!([source[0], filter[0], sort[0]], [5.0, 3.0, 3.0], "{text}");
        assert_eq!([source[2], filter[2], sort[2], carry[3]], [0.0, 40.0, 0.0, 24.0], "{text}");
        assert!(sort[1] > 0.0, "{text}");
    });
}
