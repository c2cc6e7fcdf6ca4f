//! The two tiers of formulas: the interpreter gives the bits of the fused kernels, needs nothing
//! outside the closed set, and gives way to them when that pays.

use std::collections::BTreeSet;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::{Duration, Instant};

use arrow::array::{Array as _, AsArray, BooleanArray, Int64Array, StringArray};
use arrow::datatypes::DataType::{self, *};
use arrow::datatypes::Int64Type;
use arrow::util::display::array_value_to_string;
use arrowmetal::{
    Agg, Aggregation, Array, Config, Expr, Plan, Query, Result, ScalarFunction, Source, col,
    configure, device_info, lit, profile, scalar_functions, stats,
};
use rand::prelude::*;

use crate::check::assert_same;
use crate::child::{cache_folder, in_child, in_children};
use crate::columns::{Column, Generator, Spread, types};
use crate::query::project;

const ROWS: usize = 333;
/// The calls that are tried for a function and a type, to find one that is well typed.
const ATTEMPTS: usize = 24;
/// The fused tier runs this many calls together, to compile fewer kernels.
const TOGETHER: usize = 12;

/// Three columns of each type: `0a` and `0b` have any values, and `0c` has values close together.
struct Table {
    random: Generator,
    types: Vec<DataType>,
    columns: Vec<(String, Column)>,
}

impl Table {
    fn new() -> Self {
        let (mut random, types, mut columns) = (Generator::new(2020), types::all(), Vec::new());
        for (index, data_type) in types.iter().enumerate() {
            for (letter, spread) in
                [('a', Spread::Full), ('b', Spread::Edges), ('c', Spread::Narrow)]
            {
                columns.push((format!("{index}{letter}"), random.spread(data_type, ROWS, spread)));
            }
        }
        Self { random, types, columns }
    }

    fn column(&mut self, type_index: usize) -> Expr {
        col(&format!("{type_index}{}", self.random.pick(&['a', 'b', 'c'])))
    }

    /// Arguments that `function` may take, of which the first operand has the type at `index`.
    fn arguments(&mut self, function: &ScalarFunction, index: usize) -> Vec<Expr> {
        let (usage, mut arguments) = (function.usage(), Vec::new());
        for word in usage.split(' ').skip(1).filter(|word| !word.starts_with("...")) {
            let other = self.random.rng.random_range(0..self.types.len());
            let of_type = |wanted: DataType| self.types.iter().position(|t| *t == wanted).unwrap();
            let (boolean, small) = (of_type(Boolean), of_type(UInt8));
            arguments.push(match word.trim_matches(['[', ']', ')', '"']) {
                "condition" => self.column(boolean),
                "start" | "length" => self.column(small),
                "TYPE" => Expr::null(self.types[other].clone()),
                "DIGITS" => lit(self.random.pick(&[-1, 0, 1])),
                "MEMBER" => self.random.pick(&[lit(0), lit(1.0), lit("a"), lit("")]),
                "PATTERN" | "CHARACTERS" => lit(self.random.pick(&["a", "ab", "0"])),
                "PERIOD" => lit(self.random.pick(&["year", "month", "day", "hour"])),
                "ROUNDING" => lit(self.random.pick(&["floor", "half_even"])),
                _ if arguments.is_empty() || self.random.rng.random_bool(0.7) => self.column(index),
                _ if self.random.rng.random_bool(0.5) => self.column(other),
                _ => lit(3),
            });
        }
        arguments
    }

    /// For each call a digest of its values, or else the error of all.
    fn outcomes(&self, calls: &[Expr]) -> Result<Vec<String>> {
        let named: Vec<_> =
            self.columns.iter().map(|(name, c)| (name.as_str(), &c.device)).collect();
        let project =
            |query: Query, (at, call): (usize, &Expr)| query.project(&at.to_string(), call.clone());
        let results = calls.iter().enumerate().fold(Query::new(), project).run(&named)?;
        results.iter().map(|(_, array)| digest(array)).collect()
    }
}

/// Every bit of the valid rows.
fn digest(array: &Array) -> Result<String> {
    let (array, mut hasher) = (array.to_arrow()?, DefaultHasher::new());
    let data = array.to_data();
    for row in (0..array.len()).filter(|&row| array.is_valid(row)) {
        row.hash(&mut hasher);
        match array.data_type().primitive_width() {
            Some(width) => {
                data.buffers()[0][(data.offset() + row) * width..][..width].hash(&mut hasher)
            }
            None => array_value_to_string(&array, row).unwrap().hash(&mut hasher),
        }
    }
    Ok(format!("{:x} of {}", hasher.finish(), array.data_type()))
}

/// Each function on each type that it takes, and then trees of those calls, which mix the interpreters.
/// Only one call in `share` is made.
fn interpret_every_function(table: &mut Table, share: usize) -> Vec<(Expr, Result<String>)> {
    let is_refusal = |error: &arrowmetal::Error| !error.to_string().contains(" in row ");
    let mut cases = Vec::new();
    for (_, function) in scalar_functions() {
        let before = cases.len();
        // A cast depends as much on its second type.
        let repeats = if function.usage().contains("TYPE") { 6 } else { 1 };
        let indices = (0..table.types.len()).flat_map(|index| vec![index; repeats]);
        for index in indices.skip(before % share).step_by(share) {
            let attempt = |_| {
                let call = Expr::call(function.name(), table.arguments(function, index));
                let outcome = table.outcomes(std::slice::from_ref(&call));
                if let Err(error) = &outcome {
                    assert!(!error.to_string().contains("interpreting"), "{call}: {error}");
                    assert!(!matches!(error, arrowmetal::Error::Device(_)), "{call}: {error}");
                }
                (!outcome.as_ref().is_err_and(is_refusal))
                    .then(|| (call, outcome.map(|mut all| all.remove(0))))
            };
            cases.extend((0..ATTEMPTS).find_map(attempt));
        }
        assert!(share > 1 || cases.len() > before, "no call of {} is well typed", function.name());
    }
    let passing =
        Vec::from_iter(cases.iter().filter(|case| case.1.is_ok()).map(|case| case.0.clone()));
    let hashes = (0..100 / share).map(|_| table.random.pick(&passing).hash64());
    let mut hashes = Vec::from_iter(hashes);
    hashes.retain(|hash| table.outcomes(std::slice::from_ref(hash)).is_ok());
    for _ in 0..12 / share {
        let mut terms = Vec::from_iter((0..8).map(|_| table.random.pick(&hashes).fill_null(1)));
        while terms.len() > 1 {
            let (a, b) = (terms.remove(0), terms.remove(0));
            terms.push(a.clone().lt(b.clone()).if_else(a.clone() ^ b.clone(), a * b));
        }
        cases.push((terms[0].clone(), table.outcomes(&terms).map(|mut all| all.remove(0))));
    }
    cases
}

fn assert_tiers_agree(settings: &[(&str, &str)], share: usize) {
    let file = || cache_folder().join("cases");
    let interpreted = || {
        configure(Config::new().jit("off")).unwrap();
        let cases = interpret_every_function(&mut Table::new(), share);
        let line = |(call, outcome): &(Expr, Result<String>)| match outcome {
            Ok(digest) => format!("{call}\tok\t{digest}\n"),
            Err(error) => format!("{call}\tfails\t{error}\n"),
        };
        assert_eq!(stats().kernels_outside_set, 0);
        fs::write(file(), cases.iter().map(line).collect::<String>()).unwrap();
    };
    let fused = || {
        configure(Config::new().jit("always")).unwrap();
        let (table, text) = (Table::new(), fs::read_to_string(file()).unwrap());
        let cases = text.lines().map(|line| Vec::from_iter(line.split('\t')));
        let (passing, failing): (Vec<_>, Vec<_>) = cases.partition(|case| case[1] == "ok");
        assert!(passing.len() > 500 / share && failing.len() > 20 / share);
        for cases in passing.chunks(TOGETHER) {
            let calls = Vec::from_iter(cases.iter().map(|case| case[0].parse().unwrap()));
            for (case, digest) in cases.iter().zip(table.outcomes(&calls).unwrap()) {
                assert_eq!(case[2], digest, "{}", case[0]);
            }
        }
        for case in failing.iter().step_by(3) {
            let error = table.outcomes(&[case[0].parse().unwrap()]).unwrap_err();
            assert_eq!(case[2], error.to_string(), "{}", case[0]);
        }
        assert!(stats().kernels_outside_set > 0);
    };
    in_children(settings, &[&interpreted, &fused]);
}

#[test]
fn every_function_gives_the_same_bits_in_both_tiers() {
    // A child does not inherit the limit, which also decides the pages of the strings' heaps.
    match std::env::var("ARROWMETAL_MAX_BINDING") {
        Ok(bytes) => assert_tiers_agree(&[("ARROWMETAL_MAX_BINDING", &bytes)], 5),
        Err(_) => assert_tiers_agree(&[], 1),
    }
}

fn integers(values: impl IntoIterator<Item = i64>) -> Array {
    Array::from_arrow(&Int64Array::from_iter_values(values)).unwrap()
}

fn values(array: Result<Array>) -> Vec<i64> {
    array.and_then(|array| array.to_arrow()).unwrap().as_primitive::<Int64Type>().values().to_vec()
}

#[test]
fn a_formula_that_needs_more_registers_and_buffers_than_a_launch_has_is_cut() {
    in_child(&[("ARROWMETAL_JIT", "off")], || {
        const COLUMNS: i64 = 13;
        let value = |column: i64, row: i64| (row * (2 * column + 1)) % 17 - column;
        let columns =
            (0..COLUMNS).map(|at| (at.to_string(), integers((0..100).map(|row| value(at, row)))));
        let source = Source::new("t", columns.collect()).unwrap();
        // Every square is read twice, far apart, so all are live at once.
        let squares =
            Vec::from_iter((0..COLUMNS).map(|at| col(&at.to_string()) * col(&at.to_string())));
        let forwards = squares.iter().cloned().reduce(|a, b| a * 3 + b).unwrap();
        let both = squares.iter().rev().cloned().fold(forwards, |a, b| a * 2 - b);
        let expected = |row| {
            let squares = (0..COLUMNS).map(|at| value(at, row).pow(2));
            squares.clone().rev().fold(squares.fold(0, |a, b| a * 3 + b), |a, b| a * 2 - b)
        };
        let result = Plan::scan("t").select([("out", both)]).run(&[&source], false).unwrap();
        assert_eq!(values(result.column(0)), Vec::from_iter((0..100).map(expected)));

        // These are more 64-bit inputs than an aggregation's kernel binds.
        let sum = |at: i64| Aggregation::new(&at.to_string(), Agg::Sum, col(&at.to_string()));
        let sums = Plan::scan("t").aggregate((0..COLUMNS).map(sum)).run(&[&source], false).unwrap();
        for at in 0..COLUMNS {
            assert_eq!(
                values(sums.column(at as usize)),
                [(0..100).map(|row| value(at, row)).sum::<i64>()]
            );
        }
        assert_eq!(stats().kernels_outside_set, 0);
    });
}

#[test]
fn a_heap_of_one_page_is_read_beside_one_of_many() {
    in_child(&[("ARROWMETAL_JIT", "off"), ("ARROWMETAL_MAX_BINDING", "1024")], || {
        // The short strings nearly fill a page, so they end past its size where they are read in place.
        let text = |row: usize, length| format!("{:x<length$}", format!("{:>20}", row % 7));
        let [short, long] =
            [31, 200].map(|length| Vec::from_iter((0..32).map(|row| text(row * length, length))));
        let expected = BooleanArray::from_iter(short.iter().zip(&long).map(|(a, b)| Some(a < b)));
        let [short, long] = [short, long].map(|strings| Column::of(StringArray::from(strings)));
        assert_same(project(col("a").lt(col("b")), &[&short, &long]), &expected, "the order");
    });
}

#[test]
fn a_formula_is_interpreted_at_first_and_fused_once_it_has_run_long_enough() {
    in_child(&[("ARROWMETAL_JIT", "auto")], || {
        // So many that interpreting them costs more than looking up a kernel, but less than compiling it.
        let rows = if device_info().unwrap().software { 5000 } else { 20_000_000 };
        let source = Source::new("t", vec![("a".into(), integers(0..rows))]).unwrap();
        let plan = Plan::scan("t").select([("b", col("a") * 3 + 1)]);
        let kernels = || {
            let (result, timings) = profile(|| plan.run(&[&source], false)?.column(0)).unwrap();
            assert!(values(Ok(result)).into_iter().eq((0..rows).map(|a| a * 3 + 1)));
            let names = timings.iter().map(|timing| timing.kernel);
            BTreeSet::from_iter(names.filter(|name| name.starts_with("formula/")))
        };
        assert_eq!(kernels(), ["formula/interpret"].into());
        assert_eq!(stats().kernels_outside_set, 0);
        let (waited, start) = (stats().compile_time, Instant::now());
        while kernels() != ["formula/evaluate"].into() {
            assert!(start.elapsed() < Duration::from_secs(120), "it is never fused");
        }
        assert_eq!(kernels(), ["formula/evaluate"].into());
        assert_eq!((stats().kernels_outside_set, stats().compile_time), (1, waited));
    });
}
