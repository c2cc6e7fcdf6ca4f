//! Writes the body of wgsl/expr/evaluate.wgsl for an expression.

use super::{CompareOp, Formula, Function, Logic, UnaryOp};
use crate::column::{Column, Kind, Pass, Physical, position_or_push};
use crate::error::{Error, Result};
use crate::gpu::{Dispatch, error_word};

/// The validity of a value that cannot be null.
const ALWAYS: &str = "true";

pub(super) fn evaluate(expr: &Formula) -> Result<Column> {
    let mut program = Program::default();
    let result = program.emit(expr);
    let lets =
        program.bindings.iter().enumerate().map(|(index, code)| format!("let r{index} = {code};"));
    let checks = program.failures.iter().map(|failed| format!("fail_if({failed}, row);"));
    let last = format!("return Evaluated({}, {});", result.value, result.valid);
    let types: Vec<_> =
        program.types.iter().map(|physical| physical.define(physical.name())).collect();
    let mut kernel = Dispatch::new("expr/evaluate")
        .define("body", lets.chain(checks).chain([last]).collect::<Vec<_>>().join("\n"))
        .define("types", types)
        .define("arithmetic", program.arithmetic)
        .define("constants", program.constants.len());
    for (index, &constant) in program.constants.iter().enumerate() {
        kernel = kernel.bits(format!("k{index}"), constant);
    }
    if !program.failures.is_empty() {
        let lossy = |word: u32| {
            Error::InvalidInput(format!("the cast would change the value in row {}", !word))
        };
        kernel = kernel.bind("error", &error_word(lossy)?);
    }
    let rows = program.columns[0].len();
    Pass::new(kernel).list(&program.columns)?.collect(result.physical, rows, result.valid != ALWAYS)
}

#[derive(Default)]
struct Program {
    columns: Vec<Column>,
    constants: Vec<u128>,
    /// The types whose functions the body calls.
    types: Vec<Physical>,
    arithmetic: bool,
    /// The code of `r0`, `r1`, ...; the same code is never bound twice.
    bindings: Vec<String>,
    /// Conditions that fail a row.
    failures: Vec<String>,
}

/// The names under which the body holds a node's value and its validity.
#[derive(Clone)]
struct Register {
    physical: Physical,
    value: String,
    valid: String,
}

impl Program {
    fn emit(&mut self, expr: &Formula) -> Register {
        let (physical, value, valid) = match expr {
            Formula::Column(column) => {
                let name = format!("c{}", position_or_push(&mut self.columns, column.opaque()));
                let valid =
                    if column.nullable() { format!("{name}_valid(row)") } else { ALWAYS.into() };
                (column.physical(), format!("{name}_get(row)"), valid)
            }
            Formula::Literal(physical, bits) => {
                let constant = self.constant(bits.unwrap_or(0));
                (
                    *physical,
                    self.call(*physical, "literal", &[&constant]),
                    bits.is_some().to_string(),
                )
            }
            Formula::Call(function, operands) => {
                let operands: Vec<_> = operands.iter().map(|operand| self.emit(operand)).collect();
                self.function(*function, &operands)
            }
        };
        Register { physical, value: self.bind(value), valid: self.bind(valid) }
    }

    /// The type, value and validity of a call. Booleans are `0u` and `1u`; validity is a `bool`.
    fn function(
        &mut self,
        function: Function,
        operands: &[Register],
    ) -> (Physical, String, String) {
        let values: Vec<_> = operands.iter().map(|operand| operand.value.as_str()).collect();
        let all_valid = all(operands.iter().map(|operand| operand.valid.as_str()));
        let (a, boolean) = (&operands[0], Physical::BOOL);
        self.arithmetic |=
            matches!(function, Function::Arith(_) | Function::Unary(_) | Function::Cast { .. });
        match function {
            Function::Compare(op) => {
                let (outcome, accepted) =
                    (self.call(a.physical, "compare", &values), self.constant(outcomes(op)));
                (boolean, format!("u32(({outcome} & {accepted}.x) != 0u)"), all_valid)
            }
            Function::Not => (boolean, format!("{} ^ 1u", a.value), all_valid),
            Function::IsValid => (boolean, format!("u32({})", a.valid), ALWAYS.into()),
            Function::Logic(op) => logic(op, a, &operands[1], all_valid),
            Function::Arith(op) => {
                (a.physical, self.call(a.physical, op.name(), &values), all_valid)
            }
            Function::Unary(UnaryOp::IsNan) => {
                (boolean, format!("u32({})", self.call(a.physical, "is_nan", &values)), all_valid)
            }
            Function::Unary(op) => {
                (a.physical, self.call(a.physical, op.name(), &values), all_valid)
            }
            Function::Cast { to, checked } => (to, self.cast(a, to, checked), all_valid),
            Function::IfElse => {
                let (yes, no) = (&operands[1], &operands[2]);
                let choose =
                    |yes: &str, no: &str| format!("select({no}, {yes}, {} == 1u)", a.value);
                let chosen = if yes.valid == no.valid {
                    yes.valid.clone()
                } else {
                    choose(&yes.valid, &no.valid)
                };
                (yes.physical, choose(&yes.value, &no.value), all([a.valid.as_str(), &chosen]))
            }
            Function::Coalesce => {
                let first_valid = |later: String, own: &Register| {
                    format!("select({later}, {}, {})", own.value, own.valid)
                };
                let value = operands
                    .iter()
                    .rev()
                    .skip(1)
                    .fold(values[values.len() - 1].into(), first_valid);
                let valid: Vec<_> = operands.iter().map(|operand| operand.valid.as_str()).collect();
                (
                    a.physical,
                    value,
                    if valid.contains(&ALWAYS) { ALWAYS.into() } else { valid.join(" | ") },
                )
            }
        }
    }

    fn cast(&mut self, source: &Register, to: Physical, checked: bool) -> String {
        let from = source.physical;
        let (result, kept) = if from.kind == Kind::Float {
            let wide = self.call(from, "to_f64", &[&source.value]);
            (
                self.call(to, "from_f64", &[&wide]),
                (to.kind != Kind::Float).then(|| self.call(to, "holds_f64", &[&wide])),
            )
        } else {
            let [wide, negative] =
                ["widen", "is_negative"].map(|name| self.call(from, name, &[&source.value]));
            let result = self.call(to, "from_integer", &[&wide, &negative]);
            let kept = if to.kind == Kind::Float {
                let float = self.call(to, "to_f64", &[&result]);
                let [holds, back] =
                    ["holds_f64", "from_f64"].map(|name| self.call(from, name, &[&float]));
                format!("{holds} & ({back} == {})", source.value)
            } else {
                let [new_wide, new_negative] =
                    ["widen", "is_negative"].map(|name| self.call(to, name, &[&result]));
                format!("({new_wide} == {wide}) & ({new_negative} == {negative})")
            };
            (result, Some(kept))
        };
        if checked && from.kind != Kind::Bool && to.kind != Kind::Bool {
            self.failures.extend(kept.map(|kept| format!("{} & !({kept})", source.valid)));
        }
        result
    }

    /// A call of one of `physical`'s functions.
    fn call(&mut self, physical: Physical, function: &str, arguments: &[&str]) -> String {
        position_or_push(&mut self.types, physical);
        format!("{}_{function}({})", physical.name(), arguments.join(", "))
    }

    /// A name for `code`, shared by all nodes that compute the same thing.
    fn bind(&mut self, code: String) -> String {
        match code.chars().all(char::is_alphanumeric) {
            true => code,
            false => format!("r{}", position_or_push(&mut self.bindings, code)),
        }
    }

    /// Equal constants are not shared, so that the code does not depend on their values.
    fn constant(&mut self, bits: u128) -> String {
        self.constants.push(bits);
        format!("params.k{}", self.constants.len() - 1)
    }
}

fn all<'a>(conditions: impl IntoIterator<Item = &'a str>) -> String {
    let open: Vec<_> = conditions.into_iter().filter(|&condition| condition != ALWAYS).collect();
    if open.is_empty() { ALWAYS.into() } else { open.join(" & ") }
}

fn logic(op: Logic, a: &Register, b: &Register, both_valid: String) -> (Physical, String, String) {
    let (x, y) = (&a.value, &b.value);
    let (value, deciding) = match op {
        Logic::And => (format!("{x} & {y}"), None),
        Logic::Or => (format!("{x} | {y}"), None),
        Logic::AndKleene => (format!("{x} & {y}"), Some("0u")),
        Logic::OrKleene => (format!("{x} | {y}"), Some("1u")),
    };
    // One valid operand with the deciding value settles the result, whatever lies beneath the other.
    let valid = match deciding {
        Some(bit) if both_valid != ALWAYS => {
            format!(
                "({both_valid}) | ({} & ({x} == {bit})) | ({} & ({y} == {bit}))",
                a.valid, b.valid
            )
        }
        _ => both_valid,
    };
    (Physical::BOOL, value, valid)
}

/// The set of the kernel's `LESS`, `EQUAL`, `GREATER` and `UNORDERED` for which `op` holds.
fn outcomes(op: CompareOp) -> u128 {
    let [less, equal, greater, unordered] = [1, 2, 4, 8];
    match op {
        CompareOp::Eq => equal,
        CompareOp::Ne => less | greater | unordered,
        CompareOp::Lt => less,
        CompareOp::Le => less | equal,
        CompareOp::Gt => greater,
        CompareOp::Ge => greater | equal,
    }
}
