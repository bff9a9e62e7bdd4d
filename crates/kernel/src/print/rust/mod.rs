//! Prints a kernel as Rust for one instruction set, on the vectors of `device::simd`.
//!
//! Uniform values are scalars, a linear value is the scalar of its first lane, and a varying mask is a set of bits.
//! `m0`, `m1`, … hold the active lanes at each depth of divergence, and are never empty.

mod access;
mod expression;

use super::catalogue::InstructionSet;
use super::shape::{Shape, Shapes};
use super::{emit, regions};
use crate::group::LANES;
use crate::program::{Kind, NodeId, Op, Operand, Program, Role, Statement, Type};

struct Printer<'a> {
    program: &'a Program,
    shapes: Shapes,
    /// The nodes that are arrays with one entry for each part of a group.
    crossing: Vec<bool>,
    lanes: usize,
    depth: usize,
    /// The footprints that have been checked in the open scopes.
    checked: Vec<usize>,
    /// The blocks of runs that have been transposed since the last statement with an effect.
    transposed: Vec<(usize, i64)>,
    out: String,
}

/// The contents of a module that defines the kernel as `run`.
pub(super) fn function(program: &Program, set: &InstructionSet) -> String {
    let shapes = Shapes::new(program);
    let count = |ty: Type| {
        let is_vector = |id: &NodeId| program.nodes[*id].ty == ty && shapes.of(Operand::Node(*id)) == Shape::Varying;
        (0..program.nodes.len()).filter(is_vector).count()
    };
    // Fill a register with the floats that the kernel mostly works in.
    let element_bytes = if count(Type::F64) > count(Type::F32) { 8 } else { 4 };
    let lanes = (set.register_bytes / element_bytes).max(4);
    let crossing = regions::crossing(program);
    let mut printer =
        Printer { program, shapes, crossing, lanes, depth: 0, checked: vec![], transposed: vec![], out: String::new() };
    printer.function(set);
    printer.out
}

impl Printer<'_> {
    fn function(&mut self, set: &InstructionSet) {
        let (program, lanes) = (self.program, self.lanes);
        emit!(self.out, "use device::simd::*;\ntype S = {};", set.name);
        for ty in [Type::I32, Type::I64, Type::F32, Type::F64] {
            let name = ty.name();
            let vector =
                if lanes * ty.bytes() > 64 { format!("Pair<{name}x8<S>>") } else { format!("{name}x{lanes}<S>") };
            emit!(self.out, "type V{name} = {vector};");
        }
        emit!(self.out, "const LANES: usize = {lanes};\nconst PARTS: usize = {};", LANES / lanes);
        emit!(self.out, "const ALL: u32 = {:#x};", (1_u32 << lanes) - 1);
        emit!(self.out, "pub unsafe fn run(arguments: &[Word], items: &Items) -> Result<(), Fault> {{");
        emit!(self.out, "unsafe {{ let s = S::token(); S::enabled(s, #[inline(always)] move || {{");
        for (k, slot) in program.slots.iter().enumerate() {
            let ty = slot.ty.name();
            match slot.role {
                Role::Scalar => emit!(self.out, "let p{k}: {ty} = arguments[{k}].scalar();"),
                Role::Input | Role::Output => emit!(self.out, "let (p{k}, n{k}) = arguments[{k}].array::<{ty}>();"),
                Role::Scratch(len) | Role::Private(len) => {
                    let total = if slot.role == Role::Scratch(len) { len } else { len * self.private_stride() };
                    emit!(self.out, "let mut a{k} = Local::<{ty}, {total}>::new();");
                    emit!(self.out, "let (p{k}, n{k}) = (a{k}.start(), {len}_i64);");
                }
            }
        }
        emit!(self.out, "let [xs, ys, zs] = items.clone();\nfor z in zs {{ for y in ys.clone() {{");
        match program.kind {
            Kind::Map => {
                emit!(self.out, "let mut x = xs.start; while x < xs.end {{ let part = 0_usize;");
                emit!(self.out, "let m0 = below(x, xs.end, LANES);");
                self.statements(&program.body);
                emit!(self.out, "x += LANES as i64; }}");
            }
            Kind::Group => {
                emit!(self.out, "for x in xs.clone() {{ let m0 = ALL;");
                for id in (0..program.nodes.len()).filter(|&id| self.crossing[id]) {
                    let zero = self.converted(Operand::from_integer(program.nodes[id].ty, 0), self.shape(id));
                    emit!(self.out, "let mut v{id} = [{zero}; PARTS];");
                }
                self.collective_statements(&program.body);
                emit!(self.out, "}}");
            }
        }
        emit!(self.out, "}} }} Ok(()) }}) }} }}");
    }

    fn shape(&self, id: NodeId) -> Shape {
        self.shapes.of(Operand::Node(id))
    }

    fn mask(&self) -> String {
        format!("m{}", self.depth)
    }

    /// Prints statements in which the lanes of a group meet.
    fn collective_statements(&mut self, statements: &[Statement]) {
        for stretch in regions::split(self.program, statements) {
            match &stretch[0] {
                first if !self.program.is_collective(first) => {
                    emit!(self.out, "for part in 0..PARTS {{");
                    self.statements(stretch);
                    emit!(self.out, "}}");
                }
                Statement::Define(id) => {
                    let Op::Ballot(mask) = self.program.nodes[*id].op else {
                        unreachable!("no other node is collective")
                    };
                    let bits = self.vector(mask);
                    emit!(self.out, "let mut bits = 0; for part in 0..PARTS {{ bits |= {bits} << (part * LANES); }}");
                    emit!(self.out, "v{id} = [bits as i32; PARTS];");
                }
                Statement::For { counter, start, end, step, body } => {
                    let (start, end) = (self.name(*start), self.name(*end));
                    emit!(self.out, "let part = 0; let mut c{counter} = {start}; while c{counter} < {end} {{");
                    emit!(self.out, "v{counter} = [c{counter}; PARTS];");
                    self.collective_statements(body);
                    emit!(self.out, "c{counter} += {step}; }}");
                }
                Statement::While { head, condition, body } => {
                    emit!(self.out, "loop {{");
                    self.collective_statements(head);
                    emit!(self.out, "let part = 0; if !{} {{ break; }}", self.name(*condition));
                    self.collective_statements(body);
                    emit!(self.out, "}}");
                }
                // A barrier only ends a region.
                _ => {}
            }
        }
    }

    /// Prints the statements of one scope.
    fn statements(&mut self, statements: &[Statement]) {
        let outer = self.checked.len();
        self.transposed.clear();
        let mut rest = statements;
        while let Some(statement) = rest.first() {
            let stored = self.store_run(rest);
            if stored == 0 {
                self.statement(statement);
            }
            rest = &rest[stored.max(1)..];
        }
        self.transposed.clear();
        self.checked.truncate(outer);
    }

    fn statement(&mut self, statement: &Statement) {
        if let Some(access) = self.program.access(statement) {
            self.check(access.footprint);
        }
        let outer = self.mask();
        let diverges = self.shapes.diverges(statement);
        self.depth += usize::from(diverges);
        let mask = self.mask();
        match statement {
            Statement::Define(id) => {
                let value = self.expression(*id);
                if self.crossing[*id] {
                    emit!(self.out, "v{id}[part] = {value};");
                } else {
                    emit!(self.out, "let mut v{id} = {value};");
                }
            }
            Statement::Set(id, value) => {
                let (variable, value) = (self.name(Operand::Node(*id)), self.converted(*value, self.shape(*id)));
                if self.depth > self.shapes.depth[*id] {
                    emit!(self.out, "{variable} = {value}.blend({mask}, {variable});");
                } else {
                    emit!(self.out, "{variable} = {value};");
                }
            }
            Statement::Store(at, value) => self.store(at, *value),
            Statement::Compact { at, value, ballot } => self.compact(at, *value, *ballot),
            Statement::Prefetch(slot, index) if self.shapes.of(*index) == Shape::Varying => {
                emit!(self.out, "for lane in 0..LANES {{ prefetch(p{slot}, {}.lane(lane)); }}", self.name(*index));
            }
            Statement::Prefetch(slot, index) => emit!(self.out, "prefetch(p{slot}, {});", self.name(*index)),
            Statement::If { condition, body } => {
                if diverges {
                    emit!(self.out, "let {mask} = {outer} & {}; if {mask} != 0 {{", self.name(*condition));
                } else {
                    emit!(self.out, "if {} {{", self.name(*condition));
                }
                self.statements(body);
                emit!(self.out, "}}");
            }
            Statement::For { counter, start, end, step, body } => {
                let index = Operand::Node(*counter);
                emit!(self.out, "let mut v{counter} = {};", self.name(*start));
                if diverges {
                    let inside = self.less(index, *end);
                    emit!(
                        self.out,
                        "let mut {mask} = {outer}; loop {{ {mask} &= {inside}; if {mask} == 0 {{ break; }}"
                    );
                } else {
                    emit!(self.out, "while v{counter} < {} {{", self.name(*end));
                }
                self.statements(body);
                let shape = if self.shape(*counter) == Shape::Varying { Shape::Varying } else { Shape::Uniform };
                emit!(self.out, "v{counter} = v{counter} + {}; }}", self.converted(Operand::I64(*step), shape));
            }
            Statement::While { head, condition, body } => {
                emit!(self.out, "let mut {mask} = {outer}; loop {{");
                self.statements(head);
                if diverges {
                    emit!(self.out, "{mask} &= {}; if {mask} == 0 {{ break; }}", self.name(*condition));
                } else {
                    emit!(self.out, "if !{} {{ break; }}", self.name(*condition));
                }
                self.statements(body);
                emit!(self.out, "}}");
            }
            Statement::Barrier => unreachable!("barriers lie between regions"),
        }
        self.depth -= usize::from(diverges);
    }
}
