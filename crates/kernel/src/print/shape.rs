//! Finds which values all lanes share, and which count up with the lane. A CPU keeps both kinds in scalar registers,
//! and reaches memory through them without gathering.

use crate::program::{Binary, Kind, Op, Operand, Program, Role, Statement, Type, Unary};

/// How a value differs between the lanes that are active.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Shape {
    Uniform,
    /// One more in each lane than in the lane before.
    Linear,
    Varying,
}

pub(super) struct Shapes {
    shapes: Vec<Shape>,
    /// For each node, how many branches and loops around it can mask lanes.
    pub depth: Vec<usize>,
}

impl Shapes {
    pub fn new(program: &Program) -> Self {
        let count = program.nodes.len();
        let mut found = Self { shapes: vec![Shape::Uniform; count], depth: vec![0; count] };
        loop {
            let before = found.shapes.clone();
            program.body.iter().for_each(|statement| found.visit(program, statement, 0));
            if found.shapes == before {
                return found;
            }
        }
    }

    pub fn of(&self, operand: Operand) -> Shape {
        operand.node().map_or(Shape::Uniform, |id| self.shapes[id])
    }

    fn is_uniform(&self, operand: Operand) -> bool {
        self.of(operand) == Shape::Uniform
    }

    /// Whether lanes can part ways at this statement.
    pub fn diverges(&self, statement: &Statement) -> bool {
        match *statement {
            Statement::If { condition, .. } | Statement::While { condition, .. } => !self.is_uniform(condition),
            Statement::For { start, end, .. } => !self.is_uniform(start) || !self.is_uniform(end),
            _ => false,
        }
    }

    fn visit(&mut self, program: &Program, statement: &Statement, depth: usize) {
        let diverges = self.diverges(statement);
        assert!(
            !(diverges && program.is_collective(statement)),
            "{}: lanes cannot cooperate in a loop that they leave at different times",
            program.name
        );
        if let Some(access) = program.access(statement) {
            let shared = program.footprints[access.footprint].axes.iter().all(|axis| self.is_uniform(axis.stride));
            assert!(shared, "{}: a window's strides must be the same in all lanes", program.name);
        }
        match *statement {
            Statement::Define(id) => {
                self.depth[id] = depth;
                self.shapes[id] = self.infer(program, statement, id);
            }
            Statement::Set(variable, value) if depth > self.depth[variable] || !self.is_uniform(value) => {
                self.shapes[variable] = Shape::Varying;
            }
            Statement::For { counter, start, .. } => self.shapes[counter] = self.of(start),
            _ => {}
        }
        statement.children().for_each(|child| self.visit(program, child, depth + usize::from(diverges)));
    }

    fn infer(&self, program: &Program, statement: &Statement, id: usize) -> Shape {
        use Shape::{Linear, Uniform, Varying};
        let node = &program.nodes[id];
        match node.op {
            Op::Lane => Linear,
            Op::Item(0) if program.kind == Kind::Map => Linear,
            Op::Ballot(_) => Uniform,
            Op::AtomicAdd(..) => Varying,
            Op::Variable(_) if self.shapes[id] == Varying => Varying,
            Op::Load(ref at)
                if matches!(program.slots[program.footprints[at.footprint].slot].role, Role::Private(_)) =>
            {
                Varying
            }
            Op::Binary(Binary::Add | Binary::Sub, a, b) if (self.of(a), self.of(b)) == (Linear, Uniform) => Linear,
            Op::Binary(Binary::Add, a, b) if (self.of(a), self.of(b)) == (Uniform, Linear) => Linear,
            Op::Unary(Unary::Cast, a) if node.ty == Type::I32 && self.of(a) == Linear => Linear,
            _ if program.uses(statement).iter().all(|&id| self.shapes[id] == Uniform) => Uniform,
            _ => Varying,
        }
    }
}
