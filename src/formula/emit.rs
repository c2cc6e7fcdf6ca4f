//! Writes the body of `evaluate` in wgsl/lib/program/fused.wgsl.
//!
//! The code never depends on a literal's value. Common subexpressions without literals are computed
//! once, because their code is equal. If a costly call differs from an earlier one only in its
//! literals, or not at all, a parameter skips it at run time when the literals turn out to be
//! equal.

use std::hash::Hash;

use rustc_hash::FxHashMap;

use super::code::{self, ALWAYS, Call, Code, outcomes};
use super::needs::Needs;
use super::{Formula, Function, Memory, Node, Op, post_order};
use crate::column::{Physical, position_or_push};

/// A call of at least this weight is worth a branch that skips it.
const COSTLY: usize = 6;

#[derive(Default)]
pub(super) struct Body {
    pub statements: Vec<String>,
    /// The parameters `k0`, `k1`, ...
    pub constants: Vec<u128>,
    /// All literal memory, each part starting on a word.
    pub literal_bytes: Vec<u8>,
    /// The types whose functions the body calls.
    pub types: Vec<Physical>,
    pub arithmetic: bool,
    pub libraries: Vec<&'static str>,
    /// The register that holds each piece of code.
    names: FxHashMap<String, String>,
    /// Value numbers that ignore literals: two nodes have the same one if they differ only in their
    /// literals.
    shapes: FxHashMap<(String, Vec<usize>), usize>,
    /// Value numbers: two nodes have the same one if they compute the same value.
    meanings: FxHashMap<(usize, Vec<u8>, Vec<usize>), usize>,
    /// The first costly call of each shape.
    calls: FxHashMap<usize, Register>,
}

/// The names under which the body holds a node's value and its validity.
#[derive(Clone)]
struct Register {
    physical: Physical,
    value: String,
    valid: String,
    shape: usize,
    meaning: usize,
}

impl Body {
    pub fn of(roots: &[Formula], needs: &Needs) -> Self {
        let mut body = Self::default();
        let mut registers: FxHashMap<*const Node, Register> = FxHashMap::default();
        for formula in post_order(roots) {
            let operands: Vec<_> = formula.0.operands.iter().map(|o| &registers[&o.id()]).collect();
            let register = body.node(formula, &operands, needs);
            registers.insert(formula.id(), register);
        }
        let mut fields = vec!["params.first_row + row".into()];
        for root in roots {
            let Register { physical, value, valid, .. } = &registers[&root.id()];
            position_or_push(&mut body.types, *physical);
            fields.push(format!("{value}, {valid}"));
        }
        body.statements.push(format!("return Evaluated({});", fields.join(", ")));
        body
    }

    fn node(&mut self, formula: &Formula, operands: &[&Register], needs: &Needs) -> Register {
        let physical = formula.physical();
        let (mut label, mut content) = (None, Vec::new());
        let mut valid = ALWAYS.to_string();
        let value = match &formula.0.op {
            Op::Column(column) => {
                let name = format!("c{}", needs.column(column, false));
                valid = format!("{name}_valid(row)");
                format!("{name}_get(row)")
            }
            Op::Take(column) => {
                let name = format!("c{}", needs.column(column, true));
                let at = format!("min({}, params.{name}_last)", operands[0].value);
                valid = format!("{} & {name}_valid({at})", operands[0].valid);
                format!("{name}_get({at})")
            }
            Op::Literal(bits) => {
                (label, content) = (Some(format!("{physical:?}")), format!("{bits:?}").into());
                valid = "false".into();
                let constant = self.constant(bits.unwrap_or(0));
                self.call(physical, "literal", &[&format!("parameter({constant}, row)")])
            }
            Op::Constant(bits) => {
                let words = [0, 32, 64, 96].map(|shift| format!("{}u", (bits >> shift) as u32));
                self.call(physical, "literal", &[&format!("vec4({})", words.join(", "))])
            }
            Op::Row => "params.first_row + row".into(),
            Op::Memory(Memory { heap, literal: true }) => {
                (label, content) = (Some("memory".into()), heap.host_bytes());
                let base = self.constant(self.literal_bytes.len() as u128 / 4);
                self.literal_bytes.extend(&content);
                self.literal_bytes.resize(self.literal_bytes.len().next_multiple_of(4), 0);
                format!("Memory(LITERALS, {base}.x)")
            }
            Op::Memory(Memory { heap, .. }) => {
                format!("Memory({}u, 0u)", needs.heap(heap))
            }
            Op::Target(_) => "0u".into(),
            Op::Call(function) => {
                label = Some(match function {
                    Function::Routine(routine) => routine.name.into(),
                    _ => format!("{function:?}"),
                });
                let code = self.function(*function, operands, needs);
                valid = code.valid;
                code.value
            }
        };
        let of_operands =
            |number: fn(&Register) -> usize| operands.iter().map(|&o| number(o)).collect();
        let label = label.unwrap_or_else(|| format!("{physical:?}{value}"));
        let shape = number(&mut self.shapes, (label, of_operands(|o| o.shape)));
        let meaning = number(&mut self.meanings, (shape, content, of_operands(|o| o.meaning)));
        let valid = if formula.nullable() { self.bind(valid) } else { ALWAYS.into() };
        let register = Register { physical, value, valid, shape, meaning };
        match &formula.0.op {
            Op::Call(function)
                if matches!(function, Function::Routine(_))
                    || function.cost(operands[0].physical).weight >= COSTLY =>
            {
                self.bind_call(register, matches!(function, Function::Routine(_)))
            }
            _ => Register { value: self.bind(register.value.clone()), ..register },
        }
    }

    /// The code of a call, once the body has all that it needs.
    fn function(&mut self, function: Function, operands: &[&Register], needs: &Needs) -> Code {
        let (source, mut target) = (operands[0].physical, String::new());
        let mut accepted = String::new();
        match function {
            Function::Compare(op) => {
                position_or_push(&mut self.types, source);
                accepted = self.constant(outcomes(op).into()) + ".x";
            }
            Function::Arith(_) | Function::Unary(_) => self.use_arithmetic(source),
            Function::Cast(to) | Function::Holds(to) => {
                self.use_arithmetic(source);
                self.use_arithmetic(to);
                target = to.name();
            }
            Function::Routine(routine) => {
                position_or_push(&mut self.libraries, routine.library);
                // Libraries build on the float arithmetic and on the comparison of 128-bit integers.
                self.use_arithmetic(Physical::I128);
            }
            Function::Logic(_)
            | Function::Not
            | Function::IsValid
            | Function::IfElse
            | Function::Coalesce
            | Function::Word(_)
            | Function::Check(_) => {}
        }
        let code = |o: &&Register| Code { value: o.value.clone(), valid: o.valid.clone() };
        let operands: Vec<_> = operands.iter().map(code).collect();
        let call = Call {
            function,
            operands: &Vec::from_iter(&operands),
            source: (source, &source.name()),
            target: &target,
            outcomes: &accepted,
        };
        if let Function::Check(fault) = function {
            let raise = format!("atomicMax(&fault{}, ~{});", needs.fault(fault), operands[2].value);
            self.statements.push(format!("if {} {{ {raise} }}", call.fails()));
        }
        call.code()
    }

    fn use_arithmetic(&mut self, physical: Physical) {
        position_or_push(&mut self.types, physical);
        self.arithmetic = true;
    }

    /// A call of one of `physical`'s functions.
    fn call(&mut self, physical: Physical, function: &str, arguments: &[&str]) -> String {
        position_or_push(&mut self.types, physical);
        code::call(&physical.name(), function, arguments)
    }

    /// A name for `code`, shared by all nodes that compute the same thing.
    fn bind(&mut self, code: String) -> String {
        if code.chars().all(char::is_alphanumeric) {
            return code;
        }
        let name = format!("r{}", self.names.len());
        let declare = |code: &String| {
            self.statements.push(format!("let {name} = {code};"));
            name
        };
        self.names.entry(code).or_insert_with_key(declare).clone()
    }

    /// Binds a name to the value of a costly call. If `guarded`, the call is skipped for null rows.
    fn bind_call(&mut self, call: Register, guarded: bool) -> Register {
        // Two calls with equal code may be null in different rows, as `and` and `and_kleene` are.
        let condition = if guarded { call.valid.as_str() } else { ALWAYS };
        let key = format!("{} if {condition}", call.value);
        if let Some(name) = self.names.get(&key) {
            return Register { value: name.clone(), ..call };
        }
        position_or_push(&mut self.types, call.physical);
        let (name, code) = (format!("r{}", self.names.len()), &call.value);
        let mut statement = format!("{name} = {code};");
        if let Some(first) = self.calls.get(&call.shape).cloned() {
            let same = self.constant((first.meaning == call.meaning).into());
            statement =
                format!("if {same}.x == 1u {{ {name} = {}; }} else {{ {statement} }}", first.value);
        }
        if condition != ALWAYS {
            statement = format!("if {condition} {{ {statement} }}");
        }
        self.statements.push(format!("var {name} = {}_t(); {statement}", call.physical.name()));
        self.names.insert(key, name.clone());
        let register = Register { value: name, ..call };
        self.calls.entry(register.shape).or_insert_with(|| register.clone());
        register
    }

    fn constant(&mut self, bits: u128) -> String {
        self.constants.push(bits);
        format!("params.k{}", self.constants.len() - 1)
    }
}

fn number<K: Hash + Eq>(numbers: &mut FxHashMap<K, usize>, key: K) -> usize {
    let next = numbers.len();
    *numbers.entry(key).or_insert(next)
}
