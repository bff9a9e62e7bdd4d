//! Runs a map kernel from its record, for kernels that no build script has seen.
//!
//! The record is flattened into instructions on blocks of [`BLOCK`] lanes. Each instruction is a loop that the compiler
//! turns into vector code, so the cost of deciding what to do is shared by a block. Results have the bits of printed code.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};

use crate::program::{Access, Binary, Kind, Op, Operand, Program, Role, Statement, Type, Unary};
use crate::simplify;

/// The lanes that an instruction works on.
pub const BLOCK: usize = 64;

/// The bits of a value in each lane. Integers are sign-extended, and a mask is 0 or 1.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Register([u64; BLOCK]);

/// What a launch puts in a slot.
#[derive(Clone, Copy)]
pub enum Binding<'a> {
    /// The bits of a number.
    Scalar(u64),
    /// A buffer of 32-bit numbers.
    Narrow(&'a [AtomicU32]),
    /// A buffer of 64-bit numbers.
    Wide(&'a [AtomicU64]),
}

/// An element of an array in each active lane.
#[derive(Clone, Copy)]
struct Place {
    slot: usize,
    index: usize,
    mask: usize,
}

/// What fills a register. Its operands are registers, and a type is that of the first.
#[derive(Clone, Copy)]
enum Source {
    Scalar(usize),
    Item(usize),
    Copy(usize),
    Unary(Unary, [Type; 2], usize),
    Binary(Binary, Type, [usize; 2]),
    Fma(Type, [usize; 3]),
    Select([usize; 3]),
    Load(Place),
    AtomicAdd(Place, usize),
}

#[derive(Clone, Copy)]
enum Instruction {
    Fill(usize, Source),
    Store(Place, usize),
    /// Goes to an instruction unless a mask holds in some lane.
    JumpIfNone(usize, usize),
    Jump(usize),
}

/// A map kernel that is ready to be interpreted.
pub struct Interpreter {
    program: Program,
    instructions: Vec<Instruction>,
    /// The first registers are the program's nodes. The next holds the lanes that have an item.
    registers: usize,
    constants: HashMap<Operand, usize>,
}

fn bits(constant: Operand) -> u64 {
    match constant {
        Operand::F32(bits) => bits.into(),
        Operand::F64(bits) => bits,
        _ => constant.integer().expect("arithmetic on constants gives a constant") as u64,
    }
}

fn constant(ty: Type, bits: u64) -> Operand {
    match ty {
        Type::F32 => Operand::F32(bits as u32),
        Type::F64 => Operand::F64(bits),
        _ => Operand::from_integer(ty, bits as i64),
    }
}

impl Interpreter {
    /// Flattens a record.
    ///
    /// # Panics
    /// If it is not that of a map kernel.
    pub fn new(program: Program) -> Self {
        assert!(program.kind == Kind::Map, "{}: only map kernels can be interpreted", program.name);
        let (body, items) = (program.body.clone(), program.nodes.len());
        let mut interpreter = Self { program, instructions: vec![], registers: items + 1, constants: HashMap::new() };
        interpreter.flatten(&body, items);
        interpreter
    }

    /// The record.
    pub fn program(&self) -> &Program {
        &self.program
    }

    fn register(&mut self, operand: Operand) -> usize {
        operand.node().unwrap_or_else(|| {
            *self.constants.entry(operand).or_insert_with(|| {
                self.registers += 1;
                self.registers - 1
            })
        })
    }

    fn temporary(&mut self, source: Source) -> usize {
        self.instructions.push(Instruction::Fill(self.registers, source));
        self.registers += 1;
        self.registers - 1
    }

    fn place(&mut self, at: &Access, mask: usize) -> Place {
        let footprint = self.program.footprints[at.footprint].clone();
        let mut index = self.register(footprint.base);
        for (axis, &step) in footprint.axes.iter().zip(&at.steps).filter(|(_, step)| **step != 0) {
            let factors = [axis.stride, Operand::I64(step)].map(|operand| self.register(operand));
            let offset = self.temporary(Source::Binary(Binary::Mul, Type::I64, factors));
            index = self.temporary(Source::Binary(Binary::Add, Type::I64, [index, offset]));
        }
        Place { slot: footprint.slot, index, mask }
    }

    fn source(&mut self, id: usize, mask: usize) -> Source {
        let ty = self.program.nodes[id].ty;
        match self.program.nodes[id].op.clone() {
            Op::Scalar(slot) => Source::Scalar(slot),
            Op::Item(axis) => Source::Item(axis),
            Op::Get(variable) => Source::Copy(variable),
            Op::Variable(a) | Op::Unary(Unary::Rounded, a) => Source::Copy(self.register(a)),
            Op::Unary(op, a) => Source::Unary(op, [self.program.ty(a), ty], self.register(a)),
            Op::Binary(op, a, b) => Source::Binary(op, self.program.ty(a), [a, b].map(|x| self.register(x))),
            Op::Fma(operands) => Source::Fma(ty, operands.map(|x| self.register(x))),
            Op::Select(operands) => Source::Select(operands.map(|x| self.register(x))),
            Op::Load(at) => Source::Load(self.place(&at, mask)),
            Op::AtomicAdd(at, term) => Source::AtomicAdd(self.place(&at, mask), self.register(term)),
            Op::Lane | Op::Counter | Op::Ballot(_) => unreachable!("a map kernel defines no such node"),
        }
    }

    /// Narrows `mask` to the lanes of `condition`, and skips `body` if none is left.
    fn guard(&mut self, mask: usize, condition: usize, body: impl FnOnce(&mut Self)) {
        self.instructions.push(Instruction::Fill(mask, Source::Binary(Binary::And, Type::Bool, [mask, condition])));
        let jump = self.instructions.len();
        self.instructions.push(Instruction::Jump(0));
        body(self);
        self.instructions[jump] = Instruction::JumpIfNone(mask, self.instructions.len());
    }

    fn flatten(&mut self, statements: &[Statement], mask: usize) {
        for statement in statements {
            match statement {
                Statement::Define(id) => {
                    let source = self.source(*id, mask);
                    self.instructions.push(Instruction::Fill(*id, source));
                }
                Statement::Set(variable, value) => {
                    let source = Source::Select([mask, self.register(*value), *variable]);
                    self.instructions.push(Instruction::Fill(*variable, source));
                }
                Statement::Store(at, value) => {
                    let store = Instruction::Store(self.place(at, mask), self.register(*value));
                    self.instructions.push(store);
                }
                Statement::If { condition, body } => {
                    let (inner, condition) = (self.temporary(Source::Copy(mask)), self.register(*condition));
                    self.guard(inner, condition, |this| this.flatten(body, inner));
                }
                Statement::For { counter, start, end, step, body } => {
                    let [start, end, step] = [*start, *end, Operand::I64(*step)].map(|x| self.register(x));
                    self.instructions.push(Instruction::Fill(*counter, Source::Copy(start)));
                    let inner = self.temporary(Source::Copy(mask));
                    let top = self.instructions.len();
                    let inside = self.temporary(Source::Binary(Binary::Less, Type::I64, [*counter, end]));
                    self.guard(inner, inside, |this| {
                        this.flatten(body, inner);
                        let next = Source::Binary(Binary::Add, Type::I64, [*counter, step]);
                        this.instructions.extend([Instruction::Fill(*counter, next), Instruction::Jump(top)]);
                    });
                }
                Statement::While { head, condition, body } => {
                    let inner = self.temporary(Source::Copy(mask));
                    let top = self.instructions.len();
                    self.flatten(head, inner);
                    let condition = self.register(*condition);
                    self.guard(inner, condition, |this| {
                        this.flatten(body, inner);
                        this.instructions.push(Instruction::Jump(top));
                    });
                }
                Statement::Prefetch(..) => {}
                Statement::Compact { .. } | Statement::Barrier => unreachable!("a map kernel has no such statement"),
            }
        }
    }

    /// Runs the kernel on a box of items. An error is the slot of an array that it tried to leave.
    ///
    /// This is inlined so that the caller decides which vector instructions it may use. `FUSES` says whether those
    /// include a fused multiply-add.
    #[inline(always)]
    pub fn run<const FUSES: bool>(&self, arguments: &[Binding], [xs, ys, zs]: &[Range<i64>; 3]) -> Result<(), usize> {
        let mut registers = vec![Register([0; BLOCK]); self.registers];
        self.constants.iter().for_each(|(&constant, &register)| registers[register].0 = [bits(constant); BLOCK]);
        let length = |role: Role| if let Role::Private(len) = role { len } else { 0 };
        let private = self.program.slots.iter().map(|slot| vec![Register([0; BLOCK]); length(slot.role)]).collect();
        let mut machine = Machine { program: &self.program, arguments, registers, private };
        for (y, z) in zs.clone().flat_map(|z| ys.clone().map(move |y| (y, z))) {
            for x in xs.clone().step_by(BLOCK) {
                machine.registers[self.program.nodes.len()] = lanes(|lane| u64::from(x + (lane as i64) < xs.end));
                let mut next = 0;
                while let Some(&instruction) = self.instructions.get(next) {
                    next += 1;
                    match instruction {
                        Instruction::Fill(to, source) => machine.fill::<FUSES>(to, source, [x, y, z])?,
                        Instruction::Store(place, value) => machine.store(place, value)?,
                        Instruction::JumpIfNone(mask, _) if machine.registers[mask].0 != [0; BLOCK] => {}
                        Instruction::JumpIfNone(_, target) | Instruction::Jump(target) => next = target,
                    }
                }
            }
        }
        Ok(())
    }
}

#[inline(always)]
fn lanes(mut lane: impl FnMut(usize) -> u64) -> Register {
    let mut register = Register([0; BLOCK]);
    for n in 0..BLOCK {
        register.0[n] = lane(n);
    }
    register
}

/// The state of one block of lanes.
struct Machine<'a> {
    program: &'a Program,
    arguments: &'a [Binding<'a>],
    registers: Vec<Register>,
    /// The per-lane arrays, by slot.
    private: Vec<Vec<Register>>,
}

impl Machine<'_> {
    /// Common operations have loops of their own. The rest are done as the recorder folds constants.
    #[inline(always)]
    fn fill<const FUSES: bool>(&mut self, to: usize, source: Source, item: [i64; 3]) -> Result<(), usize> {
        let registers = &mut self.registers[..];
        macro_rules! each {
            ($($operand:ident)* => $result:expr) => {{
                $(let $operand = &registers[$operand].0;)*
                registers[to] = lanes(#[inline(always)] |lane| {
                    $(let $operand = $operand[lane];)*
                    $result
                });
            }};
        }
        let (wide, narrow) = (f64::from_bits, |bits: u64| f32::from_bits(bits as u32));
        match source {
            Source::Item(0) => registers[to] = lanes(|lane| (item[0] + lane as i64) as u64),
            Source::Item(axis) => registers[to].0 = [item[axis] as u64; BLOCK],
            Source::Scalar(slot) => {
                let Binding::Scalar(word) = self.arguments[slot] else { return Err(slot) };
                registers[to].0 = [bits(constant(self.program.slots[slot].ty, word)); BLOCK];
            }
            Source::Copy(a) | Source::Unary(Unary::Bits, [Type::F64 | Type::I64, _], a) => registers[to] = registers[a],
            Source::Select([mask, a, b]) => each!(mask a b => if mask != 0 { a } else { b }),
            Source::Fma(Type::F64, [a, b, c]) if FUSES => each!(a b c => wide(a).mul_add(wide(b), wide(c)).to_bits()),
            Source::Fma(Type::F64, [a, b, c]) => each!(a b c => (wide(a) * wide(b) + wide(c)).to_bits()),
            Source::Fma(_, [a, b, c]) if FUSES => {
                each!(a b c => narrow(a).mul_add(narrow(b), narrow(c)).to_bits().into());
            }
            Source::Fma(_, [a, b, c]) => each!(a b c => (narrow(a) * narrow(b) + narrow(c)).to_bits().into()),
            Source::Unary(op, [from, ty], a) => match (op, from) {
                (Unary::Neg, Type::F64) => each!(a => (-wide(a)).to_bits()),
                (Unary::Abs, Type::F64) => each!(a => wide(a).abs().to_bits()),
                (Unary::Sqrt, Type::F64) => each!(a => wide(a).sqrt().to_bits()),
                (Unary::Not, _) => each!(a => a ^ 1),
                _ => each!(a => bits(simplify::unary(op, ty, constant(from, a)))),
            },
            Source::Binary(op, ty, [a, b]) => match (op, ty) {
                (Binary::Add, Type::F64) => each!(a b => (wide(a) + wide(b)).to_bits()),
                (Binary::Sub, Type::F64) => each!(a b => (wide(a) - wide(b)).to_bits()),
                (Binary::Mul, Type::F64) => each!(a b => (wide(a) * wide(b)).to_bits()),
                (Binary::Div, Type::F64) => each!(a b => (wide(a) / wide(b)).to_bits()),
                (Binary::Less, Type::F64) => each!(a b => u64::from(wide(a) < wide(b))),
                (Binary::Add, Type::I64) => each!(a b => a.wrapping_add(b)),
                (Binary::Sub, Type::I64) => each!(a b => a.wrapping_sub(b)),
                (Binary::Mul, Type::I64) => each!(a b => a.wrapping_mul(b)),
                (Binary::Shl, Type::I64) => each!(a b => a << (b % 64)),
                (Binary::Shr, Type::I64) => each!(a b => (a as i64 >> (b % 64)) as u64),
                (Binary::Less, Type::I64) => each!(a b => u64::from((a as i64) < b as i64)),
                (Binary::And, _) => each!(a b => a & b),
                _ => each!(a b => bits(simplify::binary(op, ty, constant(ty, a), constant(ty, b)))),
            },
            Source::Load(place) => self.read(to, place, None)?,
            Source::AtomicAdd(place, term) => self.read(to, place, Some(term))?,
        }
        Ok(())
    }

    /// The active lanes of a place, each with its index.
    fn indices(registers: &[Register], place: Place) -> impl Iterator<Item = (usize, usize)> {
        let (mask, index) = (&registers[place.mask].0, &registers[place.index].0);
        (0..BLOCK).filter(|&lane| mask[lane] != 0).map(|lane| (lane, index[lane] as usize))
    }

    /// Loads from a place, and then adds the register `term` to it if there is one.
    fn read(&mut self, to: usize, place @ Place { slot, .. }: Place, term: Option<usize>) -> Result<(), usize> {
        let (mut result, ty) = (Register([0; BLOCK]), self.program.slots[slot].ty);
        for (lane, index) in Self::indices(&self.registers, place) {
            let term = term.map(|term| self.registers[term].0[lane]);
            result.0[lane] = match self.arguments.get(slot) {
                Some(Binding::Wide(buffer)) => {
                    let element = buffer.get(index).ok_or(slot)?;
                    term.map_or_else(|| element.load(Relaxed), |term| element.fetch_add(term, Relaxed))
                }
                Some(Binding::Narrow(buffer)) => {
                    let element = buffer.get(index).ok_or(slot)?;
                    let word =
                        term.map_or_else(|| element.load(Relaxed), |term| element.fetch_add(term as u32, Relaxed));
                    bits(constant(ty, word.into()))
                }
                _ => self.private[slot].get(index).ok_or(slot)?.0[lane],
            };
        }
        self.registers[to] = result;
        Ok(())
    }

    fn store(&mut self, place @ Place { slot, .. }: Place, value: usize) -> Result<(), usize> {
        for (lane, index) in Self::indices(&self.registers, place) {
            let value = self.registers[value].0[lane];
            match self.arguments.get(slot) {
                Some(Binding::Wide(buffer)) => buffer.get(index).ok_or(slot)?.store(value, Relaxed),
                Some(Binding::Narrow(buffer)) => buffer.get(index).ok_or(slot)?.store(value as u32, Relaxed),
                _ => self.private[slot].get_mut(index).ok_or(slot)?.0[lane] = value,
            }
        }
        Ok(())
    }
}
