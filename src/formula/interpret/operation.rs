//! The interpreter's instruction set, and the WGSL of each instruction.

use std::fmt::Write;
use std::sync::LazyLock;

use super::routines::{Passed, Signature};
use crate::column::Physical;
use crate::formula::code::{ALWAYS, Call, Code, all_valid};
use crate::formula::{
    ArithOp, CompareOp, Cost, DynamicType, Fault, Function, Logic, Routine, UnaryOp,
};
use crate::gpu::Define;

/// How much code an operation has. An interpreter has all operations up to some level, so that the
/// heavy ones do not set the register count of the light ones.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Level {
    /// A few machine instructions.
    Light,
    /// Integer division, conversions of floats, and binary64 arithmetic.
    Medium,
    /// Powers, roots and logarithms, and the arithmetic of narrow floats.
    Heavy,
}

/// The code that an operation has for its first operand.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Typed {
    /// It moves bits, or works on Booleans.
    Untyped,
    Dynamic(DynamicType),
    Binary64,
}

/// A function, less all that an instruction holds as a parameter.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Operation {
    Builtin(Function, Typed),
    Routine(&'static str),
    /// A comparison of the first operand with the third, combined with the second.
    Combined(Combination, DynamicType),
}

/// The commonest uses of a comparison, which share its instruction.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Combination {
    /// Whether both the comparison and a Boolean are true.
    And,
    /// A value where the comparison is true, and null elsewhere.
    OrNull,
    /// As `And`, but false where that is null. It is what a filter keeps.
    Passes,
    /// The first operand less the second, where that difference passes the comparison, and null
    /// elsewhere. It is a key's place in a join's table.
    Offset,
}

/// The WGSL of an operation: what it does for each `row`, and before and after those.
pub(super) struct Case {
    pub operation: Operation,
    pub level: Level,
    pub is_wide: bool,
    operands: usize,
    before: String,
    each_row: String,
    after: &'static str,
}

pub(super) static BUILTINS: LazyLock<Vec<Case>> = LazyLock::new(|| {
    let functions = [Function::Compare(CompareOp::Eq), Function::Not, Function::IsValid]
        .into_iter()
        .chain([Function::IfElse, Function::Coalesce, Function::Check(Fault::Unmet)])
        .chain([Logic::And, Logic::Or, Logic::AndKleene, Logic::OrKleene].map(Function::Logic))
        .chain((0..4).map(Function::Word))
        .chain(ArithOp::all().map(Function::Arith))
        .chain(UnaryOp::all().map(Function::Unary))
        .chain([Physical::BOOL, Physical::I64, Physical::F64, Physical::I128].map(Function::Cast))
        .chain([Physical::I64, Physical::F64].map(Function::Holds));
    let types = DynamicType::ALL.map(Typed::Dynamic).into_iter();
    let types = types.chain([Typed::Untyped, Typed::Binary64]);
    let pairs = functions.flat_map(|function| types.clone().map(move |typed| (function, typed)));
    let case = |(function, typed)| Some(Case::builtin(function, typed, level(function, typed)?));
    let mut cases: Vec<_> = pairs.filter_map(case).collect();
    for combination in [Combination::And, Combination::OrNull, Combination::Passes] {
        cases.extend(DynamicType::ALL.map(|family| Case::combined(combination, family)));
    }
    cases.push(Case::combined(Combination::Offset, DynamicType::Integer));
    cases.sort_by_key(|case| case.level);
    cases
});

/// `None` if there is no such operation.
fn level(function: Function, typed: Typed) -> Option<Level> {
    use {ArithOp::*, DynamicType::*, Function::*, Level::*, Typed::*, UnaryOp::*};
    Some(match (function, typed) {
        (Logic(_) | Not | IsValid | IfElse | Coalesce | Check(_), Untyped)
        | (Word(_), Dynamic(Wide))
        | (Compare(_), Dynamic(_)) => Light,

        (Arith(Div | Rem | FloorDiv | FloorMod), Dynamic(Integer)) => Medium,
        (Arith(Pow), Dynamic(Integer)) => Heavy,
        (Arith(_) | Unary(Negate | Abs | Sign | BitNot | IsNan), Dynamic(Integer)) => Light,
        (Cast(Physical::F64) | Holds(Physical::F64), Dynamic(Integer)) => Medium,
        (Cast(_) | Holds(_), Dynamic(Integer)) => Light,

        (Arith(BitAnd | BitOr | BitXor | Shl | Shr) | Unary(BitNot), _)
        | (Cast(Physical::I128) | Holds(Physical::F64), _) => return None,
        (Unary(Negate | Abs | IsNan), Dynamic(Float)) => Light,
        (Cast(_) | Holds(_), Dynamic(Float))
        | (Arith(Add | Sub | Mul | Div) | Unary(Floor | Ceil | Round | Trunc), Binary64) => Medium,
        (Arith(_) | Unary(_), Dynamic(Float)) => Heavy,
        _ => return None,
    })
}

/// The prefix of the functions of the type that a cast converts to. It has its own parameters.
fn target_name(to: Physical) -> &'static str {
    match DynamicType::of(to) {
        _ if to == Physical::BOOL => "bool1",
        DynamicType::Integer => "new_integer",
        DynamicType::Float => "new_float",
        DynamicType::Wide => DynamicType::Wide.name(),
    }
}

/// The types whose functions the operations call.
pub(super) fn define_types() -> Define {
    let sources = DynamicType::ALL.map(|family| family.define(family.name()));
    let targets = [DynamicType::Integer, DynamicType::Float]
        .map(|family| family.define(target_name(family.widest())));
    let fixed = [Physical::BOOL, Physical::F64].map(|physical| physical.define(physical.name()));
    Define::List(sources.into_iter().chain(targets).chain(fixed).collect())
}

impl Operation {
    /// The operation that computes `function`, whose first operand is of type `source`.
    pub fn of(function: Function, source: Physical) -> Self {
        let family =
            |to: Physical| if to == Physical::BOOL { to } else { DynamicType::of(to).widest() };
        let function = match function {
            Function::Routine(routine) => return Self::Routine(routine.name),
            Function::Compare(_) => Function::Compare(CompareOp::Eq),
            Function::Check(_) => Function::Check(Fault::Unmet),
            Function::Cast(to) => Function::Cast(family(to)),
            Function::Holds(to) => Function::Holds(family(to)),
            other => other,
        };
        let binary64 = (source == Physical::F64).then_some(Typed::Binary64);
        let mut candidates = binary64.into_iter().chain([Typed::Untyped]);
        let typed = candidates.find(|&typed| level(function, typed).is_some());
        Self::Builtin(function, typed.unwrap_or(Typed::Dynamic(DynamicType::of(source))))
    }

    /// Whether every interpreter has it.
    pub fn is_light(self) -> bool {
        match self {
            Self::Builtin(function, typed) => level(function, typed) == Some(Level::Light),
            Self::Routine(_) => false,
            Self::Combined(..) => true,
        }
    }
}

impl Case {
    fn builtin(function: Function, typed: Typed, level: Level) -> Self {
        use Function::*;
        let (source, name) = match typed {
            Typed::Untyped => (Physical::BOOL, ""),
            Typed::Dynamic(family) => (family.widest(), family.name()),
            Typed::Binary64 => (Physical::F64, "float64"),
        };
        // `None` stands for a register's bits as they are.
        let [word, operand] = [32, source.bits].map(|bits| Some(Passed::Bits(bits)));
        let (parameters, result) = match function {
            Logic(_) => (vec![word, word], word),
            Not => (vec![word], word),
            IsValid => (vec![None], word),
            IfElse => (vec![word, None, None], None),
            Coalesce => (vec![None, None], None),
            Check(_) => (vec![None, word], None),
            Compare(_) => (vec![operand, operand], word),
            Arith(_) => (vec![operand, operand], operand),
            Word(_) | Holds(_) | Unary(UnaryOp::IsNan) => (vec![operand], word),
            Cast(to) => (vec![operand], Some(Passed::Bits(to.bits.max(32)))),
            Unary(_) | Routine(_) => (vec![operand], operand),
        };
        let (mut case, operands) =
            Self::fetching(Operation::Builtin(function, typed), level, &parameters);
        case.is_wide |= result == Some(Passed::Bits(128));
        if let Typed::Dynamic(family) = typed {
            case.set_type(family, name, "instruction.w");
        }
        let mut target = "";
        if let Cast(to) | Holds(to) = function {
            target = target_name(to);
            if to != Physical::BOOL {
                case.set_type(DynamicType::of(to), target, "instruction.w >> 16u");
            }
        }
        let operands = &Vec::from_iter(&operands);
        let call =
            Call { function, operands, source: (source, name), target, outcomes: "argument" };
        match function {
            Check(_) => {
                case.before.push_str("var failing = 0u; ");
                let _ = write!(case.each_row, "failing |= u32({}) << row;", call.fails());
                case.after = "if failing != 0u { raise_faults(instruction, failing); }";
            }
            _ => case.set_result(call.code(), result, operands),
        }
        case
    }

    fn combined(combination: Combination, family: DynamicType) -> Self {
        let compared = Some(Passed::Bits(family.widest().bits));
        let other = match combination {
            Combination::And | Combination::Passes => Some(Passed::Bits(32)),
            Combination::OrNull => None,
            Combination::Offset => compared,
        };
        let operation = Operation::Combined(combination, family);
        let (mut case, operands) =
            Self::fetching(operation, Level::Light, &[compared, other, compared]);
        case.set_type(family, family.name(), "instruction.w");
        let code = |function, operands: &[&Code]| {
            let source = (family.widest(), family.name());
            Call { function, operands, source, target: "", outcomes: "argument" }.code()
        };
        let mut named = |name: &str, Code { value, valid }| {
            let _ = write!(case.each_row, "let {name} = {value}; ");
            Code { value: name.into(), valid }
        };
        let [first, other_operand, third] = [0, 1, 2].map(|at| &operands[at]);
        let difference = (combination == Combination::Offset).then(|| {
            named("difference", code(Function::Arith(ArithOp::Sub), &[first, other_operand]))
        });
        let compared = [difference.as_ref().unwrap_or(first), third];
        let holds = named("holds", code(Function::Compare(CompareOp::Eq), &compared));
        let both = || code(Function::Logic(Logic::And), &[&holds, other_operand]);
        let combined = match combination {
            Combination::And => both(),
            Combination::Passes => code(
                Function::Coalesce,
                &[&both(), &Code { value: "0u".into(), valid: ALWAYS.into() }],
            ),
            Combination::OrNull | Combination::Offset => {
                let value = difference.as_ref().unwrap_or(other_operand);
                let null = Code { value: value.value.clone(), valid: "false".into() };
                code(Function::IfElse, &[&holds, value, &null])
            }
        };
        case.set_result(combined, other, &[&holds, other_operand]);
        case
    }

    pub fn routine(library: &'static str, signature: &Signature) -> Self {
        let Signature { name, parameters, result } = signature;
        let parameters = Vec::from_iter(parameters.iter().copied().map(Some));
        let (mut case, operands) =
            Self::fetching(Operation::Routine(name), Level::Heavy, &parameters);
        let routine = Routine { library, name, result: Physical::I128, cost: Cost::default() };
        let (function, operands) = (Function::Routine(routine), &Vec::from_iter(&operands));
        let call =
            Call { function, operands, source: (Physical::BOOL, ""), target: "", outcomes: "" };
        let Code { value, valid } = call.code();
        let value = converted("from", Some(*result), &value);
        let _ = write!(
            case.each_row,
            "var value = Value(); if is_valid(result, row) {{ value = {value}; }} "
        );
        case.set_result(Code { value: "value".into(), valid }, None, operands);
        Self { is_wide: signature.is_wide(), ..case }
    }

    /// A case that so far only fetches its operands, and the names of their values in one row.
    fn fetching(
        operation: Operation,
        level: Level,
        parameters: &[Option<Passed>],
    ) -> (Self, Vec<Code>) {
        let (mut before, mut each_row, mut operands) = (String::new(), String::new(), Vec::new());
        for (index, &passed) in parameters.iter().enumerate() {
            let _ = match index {
                0 => write!(before, "let rows0 = result; "),
                1 => write!(before, "let rows1 = second; "),
                _ => write!(before, "let rows{index} = fetch(operand(instruction, {index}u)); "),
            };
            let value = converted("as", passed, &format!("value_at(rows{index}, row)"));
            let _ = write!(
                each_row,
                "let x{index} = {value}; let x{index}_valid = is_valid(rows{index}, row); "
            );
            operands.push(Code { value: format!("x{index}"), valid: format!("x{index}_valid") });
        }
        let is_wide = parameters.contains(&Some(Passed::Bits(128)));
        (
            Self {
                operation,
                level,
                is_wide,
                operands: parameters.len(),
                before,
                each_row,
                after: "",
            },
            operands,
        )
    }

    fn set_type(&mut self, family: DynamicType, name: &str, code: &str) {
        if family != DynamicType::Wide {
            let _ = write!(self.before, "{name}_is({code}); ");
        }
    }

    /// Stores `code`. If it is valid just where all of `operands` are, that is found for all rows at
    /// once.
    fn set_result(&mut self, code: Code, passed: Option<Passed>, operands: &[&Code]) {
        let _ = write!(
            self.each_row,
            "set_value(&result, row, {});",
            converted("from", passed, &code.value)
        );
        if code.valid == all_valid(operands) {
            (1..self.operands)
                .for_each(|index| _ = write!(self.before, "result.valid &= rows{index}.valid; "));
        } else {
            self.before.push_str("result.valid = 0u; ");
            let _ = write!(self.each_row, " result.valid |= u32({}) << row;", code.valid);
        }
    }

    /// Appends its clause of the `switch` in wgsl/formula/interpret.wgsl. Only light code is repeated
    /// for each of a thread's `rows`.
    pub fn write(&self, text: &mut String, opcode: u8, rows: usize) {
        let Self { before, each_row, after, .. } = self;
        let _ = writeln!(text, "case {opcode}u: {{ {before}");
        if self.level == Level::Light || rows == 1 {
            (0..rows).for_each(|row| _ = writeln!(text, "{{ let row = {row}u; {each_row} }}"));
        } else {
            let _ = writeln!(text, "for (var row = 0u; row < ROWS; row++) {{ {each_row} }}");
        }
        let _ = writeln!(text, "{after} }}");
    }
}

/// `value` through one of the conversions between a register's bits and a WGSL type.
fn converted(direction: &str, passed: Option<Passed>, value: &str) -> String {
    match passed {
        None => value.into(),
        Some(Passed::Bits(bits)) => format!("{direction}{bits}({value})"),
        Some(Passed::Memory) => format!("{direction}_memory({value})"),
        Some(Passed::Target) => format!("{direction}32({value})"),
    }
}
