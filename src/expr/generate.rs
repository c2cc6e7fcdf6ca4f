//! Writes the body of wgsl/expr/evaluate.wgsl for an expression.

use super::{CompareOp, Expr, Logic, Operand};
use crate::column::{Column, Pass, Physical, position_or_push};
use crate::error::Result;
use crate::gpu::Dispatch;

pub(super) fn evaluate(expr: &Expr) -> Result<Column> {
    let mut program = Program::default();
    let result = program.emit(expr);
    program.lines.push(format!("    return {};", result.name));
    let mut kernel = Dispatch::new("expr/evaluate")
        .define("body", program.lines.join("\n"))
        .define("constants", program.constants.len());
    for (index, &constant) in program.constants.iter().enumerate() {
        kernel = kernel.bits(format!("k{index}"), constant);
    }
    Pass::new(kernel).list(&program.columns)?.collect(
        Physical::BOOL,
        program.columns[0].len(),
        result.nullable,
    )
}

#[derive(Default)]
struct Program {
    columns: Vec<Column>,
    constants: Vec<u128>,
    lines: Vec<String>,
}

/// A `Truth` that the body has computed.
struct Register {
    name: String,
    nullable: bool,
}

impl Program {
    fn emit(&mut self, expr: &Expr) -> Register {
        let (code, nullable) = match expr {
            Expr::Column(column) => {
                let c = self.column(column);
                (format!("Truth({c}_get(row) == 1u, {c}_valid(row))"), column.nullable())
            }
            Expr::IsValid(column) => {
                (format!("Truth({}_valid(row), true)", self.column(column)), false)
            }
            Expr::Compare(left, op, right) => self.compare(left, *op, right),
            Expr::Not(operand) => {
                let operand = self.emit(operand);
                (format!("logic_not({})", operand.name), operand.nullable)
            }
            Expr::Logic(left, op, right) => {
                let (left, right) = (self.emit(left), self.emit(right));
                let function = match op {
                    Logic::And => "logic_and",
                    Logic::Or => "logic_or",
                    Logic::AndKleene => "logic_and_kleene",
                    Logic::OrKleene => "logic_or_kleene",
                };
                (
                    format!("{function}({}, {})", left.name, right.name),
                    left.nullable || right.nullable,
                )
            }
        };
        let name = format!("t{}", self.lines.len());
        self.lines.push(format!("    let {name} = {code};"));
        Register { name, nullable }
    }

    fn compare(&mut self, left: &Column, op: CompareOp, right: &Operand) -> (String, bool) {
        let a = self.column(left);
        let (b, b_valid, b_nullable) = match right {
            Operand::Column(right) => {
                let b = self.column(right);
                (format!("{b}_get(row)"), format!("{b}_valid(row)"), right.nullable())
            }
            Operand::Literal(bits) => {
                (format!("{a}_literal({})", self.constant(*bits)), "true".into(), false)
            }
        };
        let accepted = self.constant(outcomes(op));
        let value = format!("({a}_compare({a}_get(row), {b}) & {accepted}.x) != 0u");
        (format!("Truth({value}, {a}_valid(row) && {b_valid})"), left.nullable() || b_nullable)
    }

    /// The input's name; a column that is used twice is bound once.
    fn column(&mut self, column: &Column) -> String {
        format!("c{}", position_or_push(&mut self.columns, column.without_heap()))
    }

    fn constant(&mut self, bits: u128) -> String {
        self.constants.push(bits);
        format!("params.k{}", self.constants.len() - 1)
    }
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
