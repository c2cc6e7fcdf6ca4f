//! Element-wise functions on the host: integers in 128 bits, and floats on the processor.

use arrow::datatypes::DataType;
use arrowmetal::{ArithOp, UnaryOp};
use half::f16;

use super::value::Value;

fn bits(data_type: &DataType) -> u32 {
    8 * data_type.primitive_width().unwrap() as u32
}

/// The least and the greatest value of an integer type.
fn range(data_type: &DataType) -> (i128, i128) {
    let least = if data_type.is_signed_integer() { -1 << (bits(data_type) - 1) } else { 0 };
    (least, least + (1 << bits(data_type)) - 1)
}

fn wrap(value: i128, data_type: &DataType) -> Value<'static> {
    let least = range(data_type).0;
    Value::Int(value.wrapping_sub(least).rem_euclid(1 << bits(data_type)) + least)
}

/// `value` rounded to a float type. Float16 is searched for, so that it is rounded only once.
fn narrow(value: f64, data_type: &DataType) -> f64 {
    match data_type {
        DataType::Float16 if value.is_finite() => {
            let magnitude =
                |bits: u16| if bits == 0x7c00 { 65536.0 } else { f16::from_bits(bits).to_f64() };
            let near = f16::from_f64(value.abs()).to_bits();
            let distance = |&bits: &u16| {
                (((magnitude(bits) - value.abs().min(1e6)).abs()).to_bits(), bits % 2)
            };
            let nearest =
                (near.saturating_sub(1)..=(near + 1).min(0x7c00)).min_by_key(distance).unwrap();
            f16::from_bits(nearest).to_f64().copysign(value)
        }
        DataType::Float32 => f64::from(value as f32),
        _ => value,
    }
}

pub fn binary(op: ArithOp, a: Value, b: Value, data_type: &DataType) -> Value<'static> {
    use ArithOp::*;
    if let (Some(a), Some(b)) = (a.as_float(), b.as_float()) {
        // The C library's `pow` tells signalling NaNs from quiet ones, and the kernels do not.
        let [a, b] = [a, b].map(|value| if value.is_nan() { f64::NAN } else { value });
        let (x, y) = (a as f32, b as f32);
        let result = match (op, *data_type == DataType::Float32) {
            (Add, true) => (x + y).into(),
            (Sub, true) => (x - y).into(),
            (Mul, true) => (x * y).into(),
            (Div, true) => (x / y).into(),
            (Add, _) => a + b,
            (Sub, _) => a - b,
            (Mul, _) => a * b,
            (Div, _) => a / b,
            (Rem, _) => a % b,
            (Pow, _) => a.powf(b),
            (FloorDiv, _) => narrow(a / b, data_type).floor(),
            (FloorMod, _) if a % b == 0.0 => 0f64.copysign(b),
            (FloorMod, _) => a % b + if (a % b < 0.0) == (b < 0.0) { 0.0 } else { b },
            _ => panic!("floats have no {op:?}"),
        };
        return Value::float(narrow(result, data_type));
    }
    let (a, b) = (a.as_int().unwrap(), b.as_int().unwrap());
    let floor_quotient = || (a * b.signum()).div_euclid(b.abs());
    let result = match op {
        Add => a + b,
        Sub => a - b,
        Mul => a.wrapping_mul(b),
        Div | Rem | FloorDiv | FloorMod if b == 0 => 0,
        Div => a / b,
        Rem => a % b,
        FloorDiv => floor_quotient(),
        FloorMod => a - floor_quotient() * b,
        Pow if b < 0 && a.abs() != 1 => 0,
        Pow => {
            let (high, low) = ((b.unsigned_abs() >> 32) as u32, b.unsigned_abs() as u32);
            a.wrapping_pow(high)
                .wrapping_pow(1 << 16)
                .wrapping_pow(1 << 16)
                .wrapping_mul(a.wrapping_pow(low))
        }
        BitAnd => a & b,
        BitOr => a | b,
        BitXor => a ^ b,
        Shl | Shr if !(0..bits(data_type).into()).contains(&b) => 0,
        Shl => a << b,
        Shr => a >> b,
        _ => panic!("integers have no {op:?}"),
    };
    wrap(result, data_type)
}

/// The result and its type.
pub fn unary(op: UnaryOp, a: Value, data_type: &DataType) -> (Value<'static>, DataType) {
    use UnaryOp::*;
    let Some(x) = a.as_float() else {
        let a = a.as_int().unwrap();
        let result = match op {
            Negate => -a,
            Abs => a.abs(),
            Sign => a.signum(),
            BitNot => !a,
            Floor | Ceil | Round | Trunc => a,
            _ => return unary(op, Value::float(a as f64), &DataType::Float64),
        };
        return (wrap(result, data_type), data_type.clone());
    };
    let result = match op {
        IsNan => return (Value::Int(x.is_nan().into()), DataType::Boolean),
        Negate => -x,
        Abs => x.abs(),
        Sign if x == 0.0 => 0.0,
        Sign => x.signum(),
        Sqrt => x.sqrt(),
        Exp => x.exp(),
        Ln => x.ln(),
        // glibc's is up to 2 ulp off; this one is correctly rounded.
        Log10 => pxfm::f_log10(x),
        Log2 => x.log2(),
        Floor => x.floor(),
        Ceil => x.ceil(),
        Round => x.round(),
        Trunc => x.trunc(),
        _ => panic!("floats have no {op:?}"),
    };
    (Value::float(narrow(result, data_type)), data_type.clone())
}

/// The converted value, and whether a checked cast allows it.
pub fn cast(value: Value, to: &DataType) -> (Value<'static>, bool) {
    match (value.as_int(), value.as_float()) {
        (int, float) if *to == DataType::Boolean => {
            (Value::Int((int != Some(0) && float != Some(0.0)).into()), true)
        }
        (Some(int), _) if to.is_floating() => {
            let float = if *to == DataType::Float32 {
                f64::from(int as f32)
            } else {
                narrow(int as f64, to)
            };
            (Value::float(float), float as i128 == int)
        }
        (Some(int), _) => (wrap(int, to), wrap(int, to) == value),
        (_, Some(float)) if to.is_floating() => (Value::float(narrow(float, to)), true),
        (_, Some(float)) => {
            let int = (float as i128).clamp(range(to).0, range(to).1);
            (Value::Int(int), float.fract() == 0.0 && float as i128 == int)
        }
        _ => panic!("{value:?} is not a number"),
    }
}

/// Whether two values of a type are the same or, for floats, at most `ulps` apart. All NaNs agree.
pub fn agree(a: Value, b: Value, data_type: &DataType, ulps: u64) -> bool {
    let (Some(a), Some(b)) = (a.as_float(), b.as_float()) else {
        return a == b;
    };
    let bits = |value: f64| match data_type {
        DataType::Float16 => f16::from_f64(value).to_bits().into(),
        DataType::Float32 => (value as f32).to_bits().into(),
        _ => value.to_bits(),
    };
    if a.is_nan() || b.is_nan() {
        a.is_nan() && b.is_nan()
    } else {
        bits(a).abs_diff(bits(b)) <= ulps
    }
}
