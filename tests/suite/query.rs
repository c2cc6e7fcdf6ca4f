//! Queries from Rust: the builder, fusion, shared kernels and limits. The Python tests hold every
//! function to an oracle.

use arrow::array::{
    AsArray, BooleanArray, Date32Array, Decimal128Array, Float64Array, Int32Array, Int64Array,
    StringArray, StringViewArray,
};
use arrow::compute::kernels::numeric::{mul, sub};
use arrow::compute::kernels::temporal;
use arrow::compute::{cast, filter};
use arrow::datatypes::DataType::*;
use arrow::datatypes::Int64Type;
use arrowmetal::Error::{InvalidInput, Unsupported};
use arrowmetal::{
    ArithOp, Array, DatePart, Expr, Period, Query, Result, UnaryOp, coalesce_expr, col,
    concat_expr, lit,
};

use crate::check::*;
use crate::child::{FUSED, in_child};
use crate::columns::{Column, Generator, lengths, types};

/// The query's last output. Its columns are named `a`, `b`, ...
pub fn run(query: Query, columns: &[&Column]) -> Result<Array> {
    let named: Vec<_> =
        ["a", "b", "c", "d"].into_iter().zip(columns.iter().map(|column| &column.device)).collect();
    Ok(query.run(&named)?.pop().unwrap().1)
}

pub fn project(expr: Expr, columns: &[&Column]) -> Result<Array> {
    run(Query::new().project("out", expr), columns)
}

/// 0, 1, 2, ..., with every seventh row null.
fn counting(len: usize) -> Column {
    Column::of(Int64Array::from_iter((0..len as i64).map(|row| (row % 7 != 3).then_some(row))))
}

fn integers(column: &Column) -> impl Iterator<Item = Option<i64>> + Clone {
    column.host.as_primitive::<Int64Type>().iter().collect::<Vec<_>>().into_iter()
}

#[test]
fn the_builder_writes_the_grammar() {
    let (a, cent) =
        (|| col("a"), Decimal128Array::from(vec![1]).with_precision_and_scale(9, 2).unwrap());
    for (built, text) in [
        (1.5 * -a() % 2, r#"(rem (mul (float 1.5) (negate (col "a"))) (int 2))"#),
        (!(a().lt(1) | a().is_null()), r#"(not (or (lt (col "a") (int 1)) (is_null (col "a"))))"#),
        ((a() << 1) ^ Expr::typed(-3_i8), r#"(bit_xor (shl (col "a") (int 1)) (i8 -3))"#),
        (a() / Expr::value(&cent), r#"(div (col "a") (decimal 9 2 1))"#),
        (
            lit(true).if_else("\"\n", Expr::null(Utf8)),
            r#"(if_else (bool true) (str "\"\n") (null str))"#,
        ),
        (
            a().is_in([1, 2]).and_kleene(false),
            r#"(and_kleene (is_in (col "a") (int 1) (int 2)) (bool false))"#,
        ),
        (
            a().cast_checked(Decimal128(5, 1)).round_to(-1),
            r#"(round_to (cast_checked (col "a") (decimal 5 1)) -1)"#,
        ),
        (
            a().date_trunc(Period::Week).date_part(DatePart::DayOfYear),
            r#"(day_of_year (date_trunc (col "a") week))"#,
        ),
        (
            concat_expr([a().substr(-2, Some(1)), a().lstrip(Some("x"))]),
            r#"(concat (substr (col "a") -2 1) (lstrip (col "a") "x"))"#,
        ),
        (
            coalesce_expr([a().upper(), lit("")]).matches("x+"),
            r#"(matches (coalesce (upper (col "a")) (str "")) "x+")"#,
        ),
    ] {
        assert_eq!(built.to_string(), text);
        assert_eq!(text.parse::<Expr>().unwrap().to_string(), text);
    }
    let query =
        Query::new().filter(col("b")).group_by("k", a(), 3).mean("m", col("b")).count_rows("n");
    let text = r#"(query (filter (col "b")) (group_by 3 "k" (col "a")) (aggregate (mean "m" (col "b")) (count "n")))"#;
    assert_eq!(query.to_string(), text);
    assert_eq!(query.columns(), ["b", "a"]);
}

#[test]
fn a_filter_serves_projections_and_aggregates() {
    for len in lengths::all() {
        let column = counting(len);
        let (kept, value) = ((col("a") % 3).not_equals(1), col("a") * 0.25 - 9);
        let rows = || integers(&column).flatten().filter(|row| row % 3 != 1);
        let of = |row: i64| row as f64 * 0.25 - 9.0;
        let query = || Query::new().filter(kept.clone());
        let label = format!("{len} rows");

        let projected = run(query().project("out", value.clone()), &[&column]);
        assert_same(projected, &Float64Array::from_iter_values(rows().map(of)), &label);
        // Quarters add exactly.
        let total = Float64Array::from(vec![rows().map(of).reduce(|a, b| a + b)]);
        assert_same(run(query().sum("out", value.clone()), &[&column]), &total, &label);
        for keys in [5, 100] {
            let sum = |key| rows().filter(|row| row % 103 - 1 == key).map(of).reduce(|a, b| a + b);
            let grouped =
                query().group_by("key", col("a") % 103 - 1, keys).sum("out", value.clone());
            assert_same(
                run(grouped, &[&column]),
                &(0..keys as i64).map(sum).collect::<Float64Array>(),
                &label,
            );
        }
    }
}

#[test]
fn a_computed_sum_is_exact_over_every_exponent() {
    let column =
        Column::of(Float64Array::from(vec![f64::MAX / 2.0, 5e-324, -f64::MAX / 2.0, -1e-323]));
    let sum = run(Query::new().sum("out", col("a") * 2), &[&column]);
    assert_same(sum, &Float64Array::from(vec![-1e-323]), "the sum");
}

#[test]
fn only_kept_rows_fail_and_by_their_input_number() {
    let column = counting(lengths::small());
    let narrow = || col("a").cast_checked(Int8);
    for (kept, failing) in [(col("a").lt(128), None), (col("a").gt(200), Some("row 201"))] {
        let query = || Query::new().filter(kept.clone());
        for query in [
            query().project("out", narrow()),
            query().sum("out", narrow()),
            query().count("out", narrow()),
            query().group_by("key", narrow(), 0).count_rows("out"),
        ] {
            match failing {
                Some(row) => assert_refused(run(query, &[&column]), InvalidInput, &[row]),
                None => assert!(run(query, &[&column]).is_ok()),
            }
        }
    }
}

#[test]
fn a_failure_is_reported_though_strings_arrive_after_its_check() {
    let money = Column::of(Decimal128Array::from(vec![10_i128.pow(38) - 1; 2]));
    let strings = || Column::of(StringViewArray::from(vec!["more than twelve bytes"; 2]));
    let sum = Query::new().filter(col("b").contains("twelve")).sum("out", col("a"));
    assert_refused(run(sum, &[&money, &strings()]), InvalidInput, &["38 digits"]);
    let both = Query::new().project("x", col("a") * 2).project("y", col("b").contains("twelve"));
    assert_refused(run(both, &[&money, &strings()]), InvalidInput, &["row 0"]);
}

#[test]
fn decimals_and_dates_agree_with_arrow() {
    assert_decimals_and_dates();
}

pub fn assert_decimals_and_dates() {
    let mut random = Generator::new(170);
    let len = lengths::small();
    let (a, b) = (random.column(&Decimal128(15, 2), len), random.column(&Decimal128(20, 7), len));
    assert_same(
        a.device.arith(ArithOp::Mul, &b.device),
        &mul(&a.host, &b.host).unwrap(),
        "a product",
    );
    assert_same(
        a.device.arith(ArithOp::Sub, &b.device),
        &sub(&a.host, &b.host).unwrap(),
        "a difference",
    );
    assert_same(
        b.device.cast(&Decimal128(16, 1)),
        &cast(&b.host, &Decimal128(16, 1)).unwrap(),
        "a rounding",
    );
    assert_same(
        project(col("a").cast(Float64).cast(Decimal128(15, 2)), &[&a]),
        &a.host,
        "floats and back",
    );
    let thirds = (col("a") * 3 / 3).cast_checked(Decimal128(15, 2));
    assert_same(project(thirds, &[&a]), &a.host, "a quotient");

    let days =
        Column::of(Date32Array::from_iter_values((0..len as i32).map(|row| (row - 900) * 997)));
    for (part, theirs) in [
        (DatePart::Year, temporal::DatePart::Year),
        (DatePart::DayOfYear, temporal::DatePart::DayOfYear),
    ] {
        let expected = cast(&temporal::date_part(&days.host, theirs).unwrap(), &Int64).unwrap();
        assert_same(project(col("a").date_part(part), &[&days]), &expected, &format!("{part:?}"));
    }
}

#[test]
fn repeated_parts_are_shared_only_if_their_literals_are_equal() {
    let column = counting(lengths::small());
    for (x, y) in [(3, 3), (3, 4)] {
        let part = |divisor: i64| col("a") / divisor / 2;
        let expected: Int64Array =
            integers(&column).map(|row| row.map(|row| row / x / 2 + row / y / 2)).collect();
        assert_same(project(part(x) + part(y), &[&column]), &expected, &format!("{x} and {y}"));
    }
}

#[test]
fn an_expression_is_one_kernel_whatever_its_literals() {
    in_child(&[FUSED], || {
        let (number, money) = (counting(100), Generator::new(171).column(&Decimal128(15, 2), 100));
        let text = Column::of(StringArray::from_iter_values(
            (0..100).map(|row| format!("row {row} of a hundred")),
        ));
        let value = |n: i64, x: f64| (col("a") * x + n).unary(UnaryOp::Sqrt) / (col("a") * 0.5 + 1);
        let kernels = |query: Query| {
            let ((), timings) = arrowmetal::profile(|| run(query, &[&number]).map(drop)).unwrap();
            let ours = timings.into_iter().filter(|timing| !timing.kernel.starts_with("gpu/"));
            let mut counts: Vec<_> =
                ours.map(|timing| (timing.kernel, timing.dispatches)).collect();
            counts.sort_unstable();
            counts
        };
        let both = Query::new().project("x", value(1, 0.5)).project("y", col("a").gt(3));
        assert_eq!(kernels(both), [("formula/evaluate", 1)]);
        let summed = Query::new().filter(col("a").gt(3)).sum("x", value(1, 0.5));
        assert_eq!(kernels(summed), [("ops/aggregate/finish", 1), ("ops/aggregate/update", 1)]);

        let compiled = |n: i64, x: f64, word: &str| {
            let before = arrowmetal::stats().kernels_compiled;
            let found =
                col("c").contains(word) | col("c").starts_with(word) | col("c").is_in([word, "x"]);
            let query = Query::new()
                .filter(col("a").cast(Int8).ge(n) | col("a").is_in(0..n) | col("b").lt(x) | found)
                .sum("x", value(n, x))
                .sum(
                    "y",
                    (col("b") * (1 - lit(x))).cast(Decimal128(30, 2)).fill_null(x) + col("b") * x,
                )
                .max("z", col("c").substr(-n, None).char_length());
            run(query, &[&number, &money, &text]).unwrap();
            arrowmetal::stats().kernels_compiled - before
        };
        assert!(compiled(1, 0.5, "row") > 0);
        assert_eq!(compiled(1000, 0.125, "longer than a view holds"), 0);
        assert_eq!(compiled(-2, 7.0, ""), 0);
    });
}

#[test]
fn what_passes_one_kernel_takes_several() {
    let column = counting(lengths::small());
    let columns: Vec<_> = (0..40)
        .map(|index| {
            (format!("c{index}"), column.device.arith_scalar(ArithOp::Mul, index as i64).unwrap())
        })
        .collect();
    let named: Vec<_> = columns.iter().map(|(name, array)| (name.as_str(), array)).collect();
    let total = columns.iter().map(|(name, _)| col(name)).reduce(|a, b| a + b).unwrap();
    let expected: Int64Array = integers(&column).map(|row| row.map(|row| row * 780)).collect();
    let only = |query: Query| query.run(&named).map(|mut outputs| outputs.remove(0).1);
    assert_same(only(Query::new().project("out", total.clone())), &expected, "forty columns");
    let sum = Int64Array::from(vec![arrow::compute::sum(&expected)]);
    assert_same(only(Query::new().sum("out", total)), &sum, "their sum");

    // Twelve remainders loop more than the software adapter lets a thread.
    let huge = Column::of(Float64Array::from_iter_values(
        (1..=lengths::small()).map(|row| 1e300 * row as f64),
    ));
    let divisors = || (1..=12).map(|index| 1e-300 * f64::from(index));
    let remainders = divisors().map(|divisor| col("a") % divisor).reduce(|a, b| a + b).unwrap();
    let rows = (1..=huge.len())
        .map(|row| divisors().map(|divisor| 1e300 * row as f64 % divisor).sum::<f64>());
    assert_same(project(remainders, &[&huge]), &Float64Array::from_iter_values(rows), "remainders");
}

#[test]
fn the_deepest_expression_fits_a_small_stack() {
    let check = || {
        let column = Column::of(Int32Array::from(vec![Some(1), None]));
        let nested = |depth: usize| (1..depth).fold(col("a"), |inner, _| inner + 1);
        let reparsed = nested(256).to_string().parse().unwrap();
        assert_same(
            project(reparsed, &[&column]),
            &Int32Array::from(vec![Some(256), None]),
            "256 deep",
        );
        for depth in [257, 100_000] {
            assert_refused(project(nested(depth), &[&column]), InvalidInput, &["256"]);
        }
        let doubled = (0..60).fold(col("a"), |inner, _| inner.clone() + inner);
        assert_refused(project(doubled, &[&column]), InvalidInput, &["10000"]);
    };
    std::thread::Builder::new().stack_size(2 << 20).spawn(check).unwrap().join().unwrap();
}

#[test]
fn a_mistake_in_a_built_query_is_quoted() {
    let column = counting(3);
    let refused =
        |query: Query, kind, words: &[&str]| assert_refused(run(query, &[&column]), kind, words);
    let projection = |expr: Expr| Query::new().project("out", expr);
    refused(
        projection(col("a").upper().byte_length()),
        InvalidInput,
        &[r#"in (upper (col "a"))"#, "Int64"],
    );
    refused(projection(col("z")), InvalidInput, &[r#"no column "z""#]);
    refused(projection(col("a").is_in([col("a")])), InvalidInput, &["not a literal"]);
    refused(projection(coalesce_expr([]) + 1), InvalidInput, &["coalesce needs an operand"]);
    refused(projection(col("a").cast(Decimal128(39, 0))), InvalidInput, &["Decimal128(39, 0)"]);
    refused(projection(col("a").cast(Utf8)), Unsupported, &["Int64", "Utf8"]);
    refused(projection(col("a")).sum("total", col("a")), InvalidInput, &["both"]);
    refused(projection(col("a")).project("out", lit(1)), InvalidInput, &[r#""out""#]);
    refused(projection(col("a")).group_by("key", col("a"), 2), InvalidInput, &["aggregates"]);
    refused(Query::new(), InvalidInput, &["projection"]);
    assert_refused(run(projection(col("a")), &[&column, &counting(4)]), InvalidInput, &["lengths"]);
}

#[test]
fn a_bare_column_keeps_its_type() {
    let mut random = Generator::new(172);
    let len = lengths::small();
    let mask = random.column(&Boolean, len);
    for data_type in types::nested().into_iter().take(2).chain([types::dictionary(Int8, Utf8)]) {
        let column = random.column(&data_type, len);
        let result = run(Query::new().filter(col("b")).project("out", col("a")), &[&column, &mask]);
        let expected = filter(&column.host, mask.host.as_boolean()).unwrap();
        assert_eq!(&export(result, &column.label), &expected, "{}", column.label);
    }
}

#[test]
fn equal_code_with_other_nulls_is_not_shared() {
    let (a, b) =
        (Column::of(BooleanArray::from(vec![None])), Column::of(BooleanArray::from(vec![true])));
    let (plain, kleene) = ((col("a") | col("b")).hash64(), col("a").or_kleene(col("b")).hash64());
    let both = run(Query::new().project("p", plain).project("q", kleene), &[&a, &b]);
    assert_same(both, &export(b.device.hash64(), "the hash of true"), "beside `or`");
}

#[test]
fn casts_that_differ_in_width_differ() {
    let column = counting(5);
    let narrow = col("a").cast(Decimal64(10, 2)).to_string().parse().unwrap();
    let both =
        Query::new().project("wide", col("a").cast(Decimal128(10, 2))).project("narrow", narrow);
    assert_same(
        run(both, &[&column]),
        &cast(&column.host, &Decimal64(10, 2)).unwrap(),
        "Decimal64",
    );
}

#[test]
fn awkward_numbers_are_exact() {
    let hundreds =
        Column::of(Decimal128Array::from(vec![2]).with_precision_and_scale(5, -2).unwrap());
    let quotient = Decimal128Array::from(vec![1_500_000]).with_precision_and_scale(8, 8).unwrap();
    assert_same(project(3 / col("a"), &[&hundreds]), &quotient, "3 / 200");
    // Just above halfway between 1 and the next f16.
    let half: Expr = "(cast (f16 1.00048828126) f64)".parse().unwrap();
    assert_same(project(half, &[&hundreds]), &Float64Array::from(vec![1.0 + 1.0 / 1024.0]), "f16");
}

#[test]
fn a_split_expression_frees_its_parts() {
    in_child(&[], || {
        let column = counting(1 << 17);
        let peak_with = |terms: i64| {
            let part = |first: i64| {
                (first..first + 50).map(|k| col("a") * k).reduce(|a, b| a + b).unwrap()
            };
            let total = (0..terms).step_by(50).map(part).reduce(|a, b| a + b).unwrap();
            let expected: Int64Array =
                integers(&column).map(|row| Some(row? * terms * (terms - 1) / 2)).collect();
            assert_same(project(total, &[&column]), &expected, "the sum");
            arrowmetal::stats().peak_device_bytes
        };
        let few = peak_with(400);
        assert!(peak_with(2000) < few + 2 * 8 * column.len() as u64);
    });
}

#[test]
fn a_costly_formula_is_cut_into_several_launches() {
    in_child(&[FUSED], || {
        let rows = (1 << 23) + 70;
        let column = Column::of(Int32Array::from_iter_values(0..rows));
        let power = (0..7).fold(col("a"), |base, _| base.arith(ArithOp::Pow, 1));
        let (result, timings) = arrowmetal::profile(|| project(power.clone(), &[&column])).unwrap();
        assert_eq!(&export(Ok(result), "powers"), &column.host);
        assert!(
            timings
                .iter()
                .any(|timing| timing.kernel == "formula/evaluate" && timing.dispatches == 2)
        );
        let sum = Int64Array::from(vec![i64::from(rows) * i64::from(rows - 1) / 2]);
        assert_same(run(Query::new().sum("out", power), &[&column]), &sum, "their sum");
    });
}

#[test]
fn deep_arithmetic_on_literals_alone_compiles() {
    let column = Column::of(Float64Array::from(vec![2.0, -1.0]));
    let powers = lit(4.0).arith(ArithOp::Pow, col("a"));
    assert_same(project(powers, &[&column]), &Float64Array::from(vec![16.0, 0.25]), "4 ** a");
    let three =
        lit(8.0).unary(UnaryOp::Log2).unary(UnaryOp::Exp).unary(UnaryOp::Ln).unary(UnaryOp::Round);
    assert_same(
        project(three * col("a"), &[&column]),
        &Float64Array::from(vec![6.0, -3.0]),
        "3 * a",
    );
}
