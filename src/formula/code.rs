//! The WGSL of one call, for both tiers. It uses only what wgsl/lib/program/functions.wgsl defines.

use super::{CompareOp, Function, Logic, UnaryOp};
use crate::column::{Kind, Physical};

/// The validity of a value that cannot be null.
pub(super) const ALWAYS: &str = "true";

/// Expressions for a value and for its validity. A Boolean value is `0u` or `1u`; validity is a
/// `bool`.
#[derive(Clone)]
pub(super) struct Code {
    pub value: String,
    pub valid: String,
}

pub(super) struct Call<'a> {
    pub function: Function,
    pub operands: &'a [&'a Code],
    /// The first operand's type, and the prefix of its functions.
    pub source: (Physical, &'a str),
    /// The prefix of the functions of the type that a cast converts to.
    pub target: &'a str,
    /// For a comparison, an expression for its [`outcomes`].
    pub outcomes: &'a str,
}

impl Call<'_> {
    pub fn code(&self) -> Code {
        let Self { function, operands, source: (_, source), outcomes, .. } = *self;
        let values: Vec<_> = operands.iter().map(|operand| operand.value.as_str()).collect();
        let (a, mut valid) = (operands[0], all_valid(self.operands));
        let value = match function {
            Function::Compare(_) => {
                format!("u32(({} & {outcomes}) != 0u)", call(source, "compare", &values))
            }
            Function::Not => format!("{} ^ 1u", a.value),
            Function::IsValid => {
                valid = ALWAYS.into();
                format!("u32({})", a.valid)
            }
            Function::Logic(op) => return logic(op, a, operands[1], valid),
            Function::Arith(op) => call(source, op.name(), &values),
            Function::Unary(UnaryOp::IsNan) => format!("u32({})", call(source, "is_nan", &values)),
            Function::Unary(op) => call(source, op.name(), &values),
            Function::Cast(to) => self.cast(to).0,
            Function::Holds(to) => format!("u32({})", self.cast(to).1),
            Function::IfElse => {
                let (yes, no) = (operands[1], operands[2]);
                let choose = |yes, no| format!("select({no}, {yes}, {} == 1u)", a.value);
                valid = all([a.valid.as_str(), &choose(&yes.valid, &no.valid)]);
                choose(&yes.value, &no.value)
            }
            Function::Coalesce => {
                let b = operands[1];
                valid = format!("{} | {}", a.valid, b.valid);
                format!("select({}, {}, {})", b.value, a.value, a.valid)
            }
            Function::Word(index) => format!("{}[{index}]", a.value),
            Function::Check(_) => return a.clone(),
            Function::Routine(routine) => format!("{}({})", routine.name, values.join(", ")),
        };
        Code { value, valid }
    }

    /// For a check, the condition under which the row fails it.
    pub fn fails(&self) -> String {
        format!("{} & ({} == 0u)", all_valid(self.operands), self.operands[1].value)
    }

    /// The operand as `to`, and whether that is the same number.
    fn cast(&self, to: Physical) -> (String, String) {
        let Self { source: (from, source), target, .. } = *self;
        let value = self.operands[0].value.as_str();
        if from.kind == Kind::Float {
            let wide = call(source, "to_f64", &[value]);
            return (call(target, "from_f64", &[&wide]), call(target, "holds_f64", &[&wide]));
        }
        let [wide, negative] = ["widen", "is_negative"].map(|name| call(source, name, &[value]));
        let result = call(target, "from_integer", &[&wide, &negative]);
        let kept = if to.kind == Kind::Float {
            let float = call(target, "to_f64", &[&result]);
            let [holds, back] = ["holds_f64", "from_f64"].map(|name| call(source, name, &[&float]));
            format!("{holds} & ({back} == {value})")
        } else {
            let [new_wide, new_negative] =
                ["widen", "is_negative"].map(|name| call(target, name, &[&result]));
            format!("({new_wide} == {wide}) & ({new_negative} == {negative})")
        };
        (result, kept)
    }
}

/// The usual validity of a call.
pub(super) fn all_valid(operands: &[&Code]) -> String {
    all(operands.iter().map(|operand| operand.valid.as_str()))
}

/// A call of one of a type's functions.
pub(super) fn call(prefix: &str, function: &str, arguments: &[&str]) -> String {
    format!("{prefix}_{function}({})", arguments.join(", "))
}

fn all<'a>(conditions: impl IntoIterator<Item = &'a str>) -> String {
    let open: Vec<_> = conditions.into_iter().filter(|&condition| condition != ALWAYS).collect();
    if open.is_empty() { ALWAYS.into() } else { open.join(" & ") }
}

fn logic(op: Logic, a: &Code, b: &Code, both_valid: String) -> Code {
    let (x, y) = (&a.value, &b.value);
    let (value, deciding) = match op {
        Logic::And => return Code { value: format!("{x} & {y}"), valid: both_valid },
        Logic::Or => return Code { value: format!("{x} | {y}"), valid: both_valid },
        Logic::AndKleene => (format!("{x} & {y}"), "0u"),
        Logic::OrKleene => (format!("{x} | {y}"), "1u"),
    };
    // One valid operand with the deciding value determines the result, whatever bits the other
    // holds.
    let decides = |side: &Code| format!("({} & ({} == {deciding}))", side.valid, side.value);
    Code { value, valid: format!("({both_valid}) | {} | {}", decides(a), decides(b)) }
}

/// The set of the kernel's `LESS`, `EQUAL`, `GREATER` and `UNORDERED` for which `op` holds.
pub(super) fn outcomes(op: CompareOp) -> u8 {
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
