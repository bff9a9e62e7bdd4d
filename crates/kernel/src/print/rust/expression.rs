//! The Rust expression for each node, as a scalar or as a vector.

use super::{Printer, Shape};
use crate::program::{Binary, NodeId, Op, Operand, Type, Unary};

impl Printer<'_> {
    /// An operand in its own shape.
    pub(super) fn name(&self, operand: Operand) -> String {
        match operand {
            Operand::Node(id) if self.crossing[id] => format!("v{id}[part]"),
            Operand::Node(id) => format!("v{id}"),
            Operand::Bool(b) => b.to_string(),
            Operand::I32(n) => format!("({n}_i32)"),
            Operand::I64(n) => format!("({n}_i64)"),
            Operand::F32(bits) if f32::from_bits(bits).is_finite() => format!("({:?}_f32)", f32::from_bits(bits)),
            Operand::F64(bits) if f64::from_bits(bits).is_finite() => format!("({:?}_f64)", f64::from_bits(bits)),
            Operand::F32(bits) => format!("f32::from_bits({bits:#x})"),
            Operand::F64(bits) => format!("f64::from_bits({bits:#x})"),
        }
    }

    /// An operand with a value in every lane.
    pub(super) fn vector(&self, operand: Operand) -> String {
        let (name, ty) = (self.name(operand), self.program.ty(operand).name());
        match self.shapes.of(operand) {
            Shape::Varying => name,
            Shape::Uniform if ty == "bool" => format!("(if {name} {{ ALL }} else {{ 0 }})"),
            Shape::Uniform => format!("V{ty}::splat(s, {name})"),
            Shape::Linear => format!("(V{ty}::splat(s, {name}) + V{ty}::from_fn(s, |lane| lane as {ty}))"),
        }
    }

    /// An operand as a value of this shape is stored.
    pub(super) fn converted(&self, operand: Operand, shape: Shape) -> String {
        if shape == Shape::Varying { self.vector(operand) } else { self.name(operand) }
    }

    /// The lanes in which `a < b`.
    pub(super) fn less(&self, a: Operand, b: Operand) -> String {
        if (self.shapes.of(a), self.shapes.of(b)) == (Shape::Linear, Shape::Uniform) {
            format!("below({} as i64, {} as i64, LANES)", self.name(a), self.name(b))
        } else {
            format!("{}.less({})", self.vector(a), self.vector(b))
        }
    }

    pub(super) fn expression(&mut self, id: NodeId) -> String {
        let node = &self.program.nodes[id];
        match node.op {
            Op::Scalar(slot) => format!("p{slot}"),
            Op::Item(axis) => ["x", "y", "z"][axis].into(),
            Op::Lane => "(part * LANES) as i64".into(),
            Op::Variable(first) => self.converted(first, self.shape(id)),
            Op::Get(variable) => self.name(Operand::Node(variable)),
            Op::Load(ref at) => self.load(at),
            Op::AtomicAdd(ref at, term) => self.atomic_add(at, term),
            _ if self.shape(id) == Shape::Varying => self.vector_expression(&node.op, node.ty),
            _ => self.scalar_expression(&node.op, node.ty, |operand| self.name(operand)),
        }
    }

    fn scalar_expression(&self, op: &Op, ty: Type, name: impl Fn(Operand) -> String) -> String {
        match *op {
            Op::Unary(op, a) => {
                let a = name(a);
                match op {
                    Unary::Neg => format!("-{a}"),
                    Unary::Not => format!("!{a}"),
                    Unary::Abs => format!("{a}.abs()"),
                    Unary::Sqrt => format!("{a}.sqrt()"),
                    Unary::Rsqrt => format!("{a}.sqrt().recip()"),
                    Unary::Floor => format!("{a}.floor()"),
                    Unary::CountOnes => format!("{a}.count_ones() as i32"),
                    Unary::Cast => format!("{a} as {}", ty.name()),
                    Unary::Bits => format!("same_bits::<_, {}>({a})", ty.name()),
                    Unary::Rounded => a,
                }
            }
            Op::Binary(op, a, b) => {
                let (a, b) = (name(a), name(b));
                match op {
                    _ if ty.is_float() || ty == Type::Bool => format!("{a} {} {b}", op.symbol()),
                    Binary::Add => format!("{a}.wrapping_add({b})"),
                    Binary::Sub => format!("{a}.wrapping_sub({b})"),
                    Binary::Mul => format!("{a}.wrapping_mul({b})"),
                    Binary::Div => format!("{a}.checked_div({b}).unwrap_or(0)"),
                    Binary::Rem => format!("{a}.checked_rem({b}).unwrap_or(0)"),
                    Binary::Shl => format!("{a}.wrapping_shl({b} as u32)"),
                    Binary::Shr => format!("{a}.wrapping_shr({b} as u32)"),
                    _ => format!("{a} {} {b}", op.symbol()),
                }
            }
            Op::Fma(operands) => {
                let [a, b, c] = operands.map(name);
                format!("if S::FUSES {{ {a}.mul_add({b}, {c}) }} else {{ {a} * {b} + {c} }}")
            }
            Op::Select(operands) => {
                let [condition, a, b] = operands.map(name);
                format!("if {condition} {{ {a} }} else {{ {b} }}")
            }
            _ => unreachable!("{op:?} is not arithmetic"),
        }
    }

    fn vector_expression(&self, op: &Op, ty: Type) -> String {
        let vector = |operand: Operand| self.vector(operand);
        match *op {
            Op::Unary(Unary::Neg, a) => format!("-{}", vector(a)),
            Op::Unary(Unary::Not, a) => format!("ALL & !{}", vector(a)),
            Op::Unary(Unary::Rounded, a) => vector(a),
            Op::Unary(Unary::Bits, a) => format!("same_bits::<_, V{}>({})", ty.name(), vector(a)),
            Op::Unary(op @ (Unary::Abs | Unary::Sqrt | Unary::Rsqrt | Unary::Floor), a) => {
                format!("{}.{}()", vector(a), format!("{op:?}").to_lowercase())
            }
            Op::Binary(Binary::Less, a, b) => self.less(a, b),
            Op::Binary(Binary::AtMost, a, b) => format!("{}.at_most({})", vector(a), vector(b)),
            Op::Binary(Binary::Equal, a, b) => format!("{}.equals({})", vector(a), vector(b)),
            Op::Binary(op @ (Binary::Shl | Binary::Shr), a, b) if self.shapes.of(b) == Shape::Uniform => {
                format!("{} {} ({} as u32 % {})", vector(a), op.symbol(), self.name(b), 8 * ty.bytes())
            }
            Op::Binary(op, a, b)
                if ty.is_float() || !matches!(op, Binary::Div | Binary::Rem | Binary::Shl | Binary::Shr) =>
            {
                format!("{} {} {}", vector(a), op.symbol(), vector(b))
            }
            Op::Fma([a, b, c]) => format!("{}.fma({}, {})", vector(a), vector(b), vector(c)),
            Op::Select([condition, a, b]) => match condition.node().map(|id| &self.program.nodes[id].op) {
                Some(&Op::Binary(Binary::Less, x, y)) if (x, y) == (a, b) => {
                    format!("{}.least({})", vector(a), vector(b))
                }
                Some(&Op::Binary(Binary::Less, x, y)) if (x, y) == (b, a) => {
                    format!("{}.most({})", vector(a), vector(b))
                }
                // Comparing again lets the mask stay in a vector register.
                Some(&Op::Binary(Binary::Less, x, y)) if self.program.ty(x) == ty && self.is_at_hand(condition) => {
                    format!("{}.if_less({}, {}, {})", vector(x), vector(y), vector(a), vector(b))
                }
                _ => format!("{}.blend({}, {})", vector(a), vector(condition), vector(b)),
            },
            _ => {
                let lane = |operand: Operand| format!("{}.lane(lane)", vector(operand));
                format!("V{}::from_fn(s, #[inline(always)] |lane| {})", ty.name(), self.scalar_expression(op, ty, lane))
            }
        }
    }

    /// Whether a node was defined in this region, so that its own operands can be named here too.
    fn is_at_hand(&self, operand: Operand) -> bool {
        operand.node().is_some_and(|id| !self.crossing[id])
    }
}
