//! Makes nodes: folds constants, drops identities and fuses products.
//!
//! A sum is fused whenever an operand is *written* as a product, however often that product is used. The bits of a
//! result therefore do not depend on what else the kernel computes. Multiplying by a constant zero gives zero, even
//! for infinities and NaNs, so that terms which vanish by symmetry cost nothing.

use crate::program::{Binary, Op, Operand, Type, Unary};
use crate::recorder;

fn node(op: Op, ty: Type) -> Operand {
    recorder::with(|recorder| recorder.pure(op, ty))
}

fn op_of(operand: Operand) -> Option<Op> {
    operand.node().map(|id| recorder::with(|recorder| recorder.program.nodes[id].op.clone()))
}

fn is(operand: Operand, value: i64) -> bool {
    operand.float() == Some(value as f64) || operand.integer() == Some(value)
}

fn negated(ty: Type, a: Operand) -> Operand {
    unary(Unary::Neg, ty, a)
}

/// The two factors of an operand that is written as a product, or as minus one.
fn factors(ty: Type, operand: Operand) -> Option<(Operand, Operand)> {
    match op_of(operand)? {
        Op::Binary(Binary::Mul, a, b) if ty.is_float() => Some((a, b)),
        Op::Unary(Unary::Neg, inner) => factors(ty, inner).map(|(a, b)| (a, negated(ty, b))),
        _ => None,
    }
}

/// `op(a)`, with a result of type `ty`.
pub(crate) fn unary(op: Unary, ty: Type, a: Operand) -> Operand {
    match (op, a) {
        (Unary::Bits, Operand::F32(bits)) => return Operand::I32(bits as i32),
        (Unary::Bits, Operand::F64(bits)) => return Operand::I64(bits as i64),
        (Unary::Bits, Operand::I32(bits)) => return Operand::F32(bits as u32),
        (Unary::Bits, Operand::I64(bits)) => return Operand::F64(bits as u64),
        (Unary::CountOnes, Operand::I32(bits)) => return Operand::I32(bits.count_ones() as i32),
        (Unary::Not, Operand::Bool(b)) => return Operand::Bool(!b),
        _ => {}
    }
    if let Some(x) = a.float() {
        let folded = match op {
            Unary::Neg => -x,
            Unary::Abs => x.abs(),
            Unary::Sqrt => x.sqrt(),
            Unary::Rsqrt => x.sqrt().recip(),
            Unary::Floor => x.floor(),
            _ => x,
        };
        return Operand::from_float(ty, folded);
    }
    if let Some(n) = a.integer() {
        return Operand::from_integer(ty, n);
    }
    match (op, op_of(a)) {
        (Unary::Neg, Some(Op::Unary(Unary::Neg, inner))) => inner,
        _ => node(Op::Unary(op, a), ty),
    }
}

fn fold(op: Binary, ty: Type, a: Operand, b: Operand) -> Option<Operand> {
    if let (Some(x), Some(y)) = (a.float(), b.float()) {
        return Some(match op {
            Binary::Add => Operand::from_float(ty, x + y),
            Binary::Sub => Operand::from_float(ty, x - y),
            Binary::Mul => Operand::from_float(ty, x * y),
            Binary::Div => Operand::from_float(ty, x / y),
            Binary::Less => Operand::Bool(x < y),
            Binary::AtMost => Operand::Bool(x <= y),
            Binary::Equal => Operand::Bool(x == y),
            _ => unreachable!("{op:?} takes integers"),
        });
    }
    let (m, n) = (a.integer()?, b.integer()?);
    let shift = n as u32 % (8 * ty.bytes() as u32);
    let folded = match op {
        Binary::Add => m.wrapping_add(n),
        Binary::Sub => m.wrapping_sub(n),
        Binary::Mul => m.wrapping_mul(n),
        Binary::Div => m.checked_div(n).unwrap_or(0),
        Binary::Rem => m.checked_rem(n).unwrap_or(0),
        Binary::And => m & n,
        Binary::Or => m | n,
        Binary::Xor => m ^ n,
        Binary::Shl => m << shift,
        Binary::Shr => m >> shift,
        Binary::Less => return Some(Operand::Bool(m < n)),
        Binary::AtMost => return Some(Operand::Bool(m <= n)),
        Binary::Equal => return Some(Operand::Bool(m == n)),
    };
    Some(Operand::from_integer(ty, folded))
}

/// `a op b`, for operands of type `ty`.
pub(crate) fn binary(op: Binary, ty: Type, a: Operand, b: Operand) -> Operand {
    if let Some(folded) = fold(op, ty, a, b) {
        return folded;
    }
    if matches!(op, Binary::Add | Binary::Sub) && !is(a, 0) && !is(b, 0) {
        let signed = |x: Operand| if op == Binary::Sub { negated(ty, x) } else { x };
        if let Some((x, y)) = factors(ty, b) {
            return node(Op::Fma([x, signed(y), a]), ty);
        }
        if let Some((x, y)) = factors(ty, a) {
            return node(Op::Fma([x, y, signed(b)]), ty);
        }
    }
    // Sorting puts a constant second, and lets a b and b a merge.
    let commutes = matches!(op, Binary::Add | Binary::Mul | Binary::And | Binary::Or | Binary::Xor | Binary::Equal);
    let (a, b) = if commutes && b < a { (b, a) } else { (a, b) };
    match op {
        Binary::Add | Binary::Sub | Binary::Or | Binary::Xor if is(b, 0) => a,
        Binary::Sub if is(a, 0) && ty.is_float() => negated(ty, b),
        Binary::Mul | Binary::And if is(b, 0) => b,
        Binary::Mul | Binary::Div if is(b, 1) => a,
        Binary::Mul if is(b, -1) && ty.is_float() => negated(ty, a),
        Binary::And if b == Operand::Bool(true) => a,
        _ => node(Op::Binary(op, a, b), if op.compares() { Type::Bool } else { ty }),
    }
}

pub(crate) fn select(ty: Type, condition: Operand, a: Operand, b: Operand) -> Operand {
    match condition {
        Operand::Bool(true) => a,
        Operand::Bool(false) => b,
        _ if a == b => a,
        _ => node(Op::Select([condition, a, b]), ty),
    }
}
