//! Prints a kernel as CUDA C++ or OpenCL C.
//!
//! A printed kernel takes `fault`, `tag`, the ends of axes 0 and 1 and the starts of axes 1 and 2, then its own
//! arguments, each buffer followed by its length. An access out of bounds writes `tag` plus the slot's number to
//! `*fault`, and is skipped. Compile CUDA with `--fmad=false`: the record has already chosen what to fuse.

use super::{emit, extent, offset};
use crate::group::LANES;
use crate::program::{Access, Binary, Kind, NodeId, Op, Operand, Program, Role, Statement, Type, Unary};

#[derive(Clone, Copy, PartialEq)]
enum Dialect {
    Cuda,
    OpenCl,
}

/// CUDA C++ for a kernel. A map kernel takes blocks of any shape. A group kernel takes blocks of 32 by
/// [`groups_per_block`] threads, with the groups of a block side by side along axis 0.
pub fn cuda(program: &Program) -> String {
    Printer::print(program, Dialect::Cuda)
}

/// OpenCL C for a kernel. A group kernel takes work-groups of 32 by 1 by 1.
pub fn opencl(program: &Program) -> String {
    Printer::print(program, Dialect::OpenCl)
}

/// How many groups share a CUDA block: up to four, within the 48 KiB of static shared memory.
pub fn groups_per_block(program: &Program) -> usize {
    (48 * 1024 / program.scratch_bytes().max(1)).clamp(1, 4)
}

struct Printer<'a> {
    program: &'a Program,
    dialect: Dialect,
    /// The footprints that have been checked in the open scopes.
    checked: Vec<usize>,
    out: String,
}

impl<'a> Printer<'a> {
    fn print(program: &'a Program, dialect: Dialect) -> String {
        let mut printer = Self { program, dialect, checked: vec![], out: String::new() };
        printer.header();
        printer.prologue();
        printer.statements(&program.body);
        printer.out + "}\n"
    }

    fn pick<T>(&self, cuda: T, opencl: T) -> T {
        if self.dialect == Dialect::Cuda { cuda } else { opencl }
    }

    fn header(&mut self) {
        let uses = |ty: Type| self.program.nodes.iter().any(|node| node.ty == ty);
        let (long, global) = self.pick(("long long", ""), ("long", "__global "));
        if self.dialect == Dialect::OpenCl {
            emit!(self.out, "#pragma OPENCL FP_CONTRACT OFF");
            if uses(Type::F64) || self.program.slots.iter().any(|slot| slot.ty == Type::F64) {
                emit!(self.out, "#pragma OPENCL EXTENSION cl_khr_fp64 : enable");
            }
            if self.program.nodes.iter().any(|node| matches!(node.op, Op::AtomicAdd(..)) && node.ty == Type::I64) {
                emit!(self.out, "#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable");
            }
        }
        emit!(self.out, "typedef int i32; typedef unsigned int u32; typedef {long} i64; typedef unsigned {long} u64;");
        emit!(self.out, "#define f32 float\n#define f64 double");
        let entry = self.pick("extern \"C\" __global__", "__kernel");
        emit!(
            self.out,
            "{entry} void {}({global}int* fault, int tag, i64 nx, i64 ny, i64 y_first, i64 z_first",
            self.program.name
        );
        for (k, slot) in self.program.arguments().enumerate() {
            let (ty, restrict) = (slot.ty.name(), self.pick("__restrict__", "restrict"));
            match slot.role {
                Role::Scalar => emit!(self.out, ", {ty} p{k}"),
                Role::Input => emit!(self.out, ", {global}const {ty}* {restrict} p{k}, i64 n{k}"),
                _ => emit!(self.out, ", {global}{ty}* p{k}, i64 n{k}"),
            }
        }
        emit!(self.out, ") {{");
    }

    fn prologue(&mut self) {
        let text = match (self.program.kind, self.dialect) {
            (Kind::Map, Dialect::Cuda) => {
                "const i64 x = (i64)blockIdx.x * blockDim.x + threadIdx.x;
                 const i64 y = (i64)blockIdx.y * blockDim.y + threadIdx.y + y_first, z = blockIdx.z + z_first;
                 if (x >= nx || y >= ny) return;"
            }
            (Kind::Map, Dialect::OpenCl) => {
                "const i64 x = get_global_id(0), y = get_global_id(1) + y_first, z = get_global_id(2) + z_first;
                 if (x >= nx || y >= ny) return;"
            }
            (Kind::Group, Dialect::Cuda) => {
                "const i64 x = (i64)blockIdx.x * blockDim.y + threadIdx.y;
                 const i64 y = blockIdx.y + y_first, z = blockIdx.z + z_first;
                 const int lane = threadIdx.x;
                 if (x >= nx) return;"
            }
            (Kind::Group, Dialect::OpenCl) => {
                "const i64 x = get_group_id(0), y = get_group_id(1) + y_first, z = get_group_id(2) + z_first;
                 const int lane = get_local_id(0);
                 __local u32 votes[32];
                 u32 bits;"
            }
        };
        text.lines().for_each(|line| emit!(self.out, "{}", line.trim()));
        for (k, slot) in self.program.slots.iter().enumerate() {
            let ty = slot.ty.name();
            match (slot.role, self.dialect) {
                (Role::Scratch(len), Dialect::Cuda) => {
                    let groups = groups_per_block(self.program);
                    emit!(self.out, "__shared__ {ty} a{k}[{groups}][{len}]; {ty}* p{k} = a{k}[threadIdx.y];");
                }
                (Role::Scratch(len), Dialect::OpenCl) => emit!(self.out, "__local {ty} p{k}[{len}];"),
                (Role::Private(len), _) => emit!(self.out, "{ty} p{k}[{len}];"),
                _ => {}
            }
            if let Role::Scratch(len) | Role::Private(len) = slot.role {
                emit!(self.out, "const i64 n{k} = {len};");
            }
        }
    }

    fn name(&self, operand: Operand) -> String {
        match operand {
            Operand::Node(id) => format!("v{id}"),
            Operand::Bool(b) => b.to_string(),
            Operand::I32(n) => format!("(i32){:#x}U", n as u32),
            Operand::I64(n) => format!("(i64){:#x}{}", n as u64, self.pick("ULL", "UL")),
            Operand::F32(bits) if f32::from_bits(bits).is_finite() => format!("({:e}f)", f32::from_bits(bits)),
            Operand::F64(bits) if f64::from_bits(bits).is_finite() => format!("({:e})", f64::from_bits(bits)),
            Operand::F32(bits) => self.same_bits(Type::F32, &self.name(Operand::I32(bits as i32))),
            Operand::F64(bits) => self.same_bits(Type::F64, &self.name(Operand::I64(bits as i64))),
        }
    }

    fn same_bits(&self, ty: Type, value: &str) -> String {
        let function = match ty {
            Type::F32 => self.pick("__int_as_float", "as_float"),
            Type::F64 => self.pick("__longlong_as_double", "as_double"),
            Type::I32 => self.pick("__float_as_int", "as_int"),
            _ => self.pick("__double_as_longlong", "as_long"),
        };
        format!("{function}({value})")
    }

    fn expression(&self, id: NodeId) -> String {
        let ty = self.program.nodes[id].ty;
        let (signed, unsigned) = (ty.name(), if ty == Type::I32 { "u32" } else { "u64" });
        let suffix = if ty == Type::F32 { self.pick("f", "") } else { "" };
        let name = |operand: Operand| self.name(operand);
        match self.program.nodes[id].op {
            Op::Scalar(slot) => format!("p{slot}"),
            Op::Item(axis) => ["x", "y", "z"][axis].into(),
            Op::Lane => "lane".into(),
            Op::Variable(a) | Op::Unary(Unary::Rounded, a) => name(a),
            Op::Get(variable) => format!("v{variable}"),
            Op::Unary(Unary::Neg, a) => format!("-{}", name(a)),
            Op::Unary(Unary::Not, a) => format!("!{}", name(a)),
            Op::Unary(Unary::Abs, a) => format!("fabs{suffix}({})", name(a)),
            Op::Unary(Unary::Sqrt, a) => format!("sqrt{suffix}({})", name(a)),
            Op::Unary(Unary::Rsqrt, a) => format!("rsqrt{suffix}({})", name(a)),
            Op::Unary(Unary::Floor, a) => format!("floor{suffix}({})", name(a)),
            Op::Unary(Unary::CountOnes, a) => format!("{}({})", self.pick("__popc", "popcount"), name(a)),
            Op::Unary(Unary::Cast, a) => format!("({signed}){}", name(a)),
            Op::Unary(Unary::Bits, a) => self.same_bits(ty, &name(a)),
            Op::Binary(op, a, b) => {
                let (a, symbol, b, bits) = (name(a), op.symbol(), name(b), 8 * ty.bytes() - 1);
                match op {
                    _ if ty.is_float() || ty == Type::Bool => format!("{a} {symbol} {b}"),
                    Binary::Div | Binary::Rem => format!("{b} == 0 ? 0 : {a} {symbol} {b}"),
                    Binary::Shr => format!("{a} >> ({b} & {bits})"),
                    Binary::Shl => format!("({signed})(({unsigned}){a} << ({b} & {bits}))"),
                    _ => format!("({signed})(({unsigned}){a} {symbol} ({unsigned}){b})"),
                }
            }
            Op::Fma([a, b, c]) => format!("fma{suffix}({}, {}, {})", name(a), name(b), name(c)),
            Op::Select([condition, a, b]) => format!("{} ? {} : {}", name(condition), name(a), name(b)),
            Op::Load(ref at) => format!("{} ? {} : 0", self.guard(at), self.element(at, "0")),
            Op::AtomicAdd(ref at, term) => {
                let (element, term) = (self.element(at, "0"), name(term));
                let add = self.pick(
                    format!("({signed})atomicAdd(({unsigned}*)&{element}, ({unsigned}){term})"),
                    format!("{}(&{element}, {term})", if ty == Type::I32 { "atomic_add" } else { "atom_add" }),
                );
                format!("{} ? {add} : 0", self.guard(at))
            }
            Op::Ballot(mask) => {
                self.pick(format!("(i32)__ballot_sync(0xffffffffU, {})", name(mask)), "(i32)bits".into())
            }
            Op::Counter => unreachable!("a counter is defined by its loop"),
        }
    }

    /// Checks a footprint unless that is done. A lane of a map kernel that fails leaves; one of a group must stay for
    /// the barriers, and skips the accesses instead.
    fn check(&mut self, id: usize) {
        if self.checked.contains(&id) {
            return;
        }
        self.checked.push(id);
        let footprint = &self.program.footprints[id];
        let (first, last, conditions) = extent(footprint, |operand| self.name(operand));
        let (slot, base) = (footprint.slot, self.name(footprint.base));
        emit!(self.out, "const bool ok{id} = {conditions}{base} >= -{first} && {base} < n{slot} - {last};");
        let leave = if self.program.kind == Kind::Map { " return;" } else { "" };
        emit!(self.out, "if (!ok{id}) {{ *fault = tag + {slot};{leave} }}");
    }

    fn guard(&self, at: &Access) -> String {
        if self.program.kind == Kind::Map { "true".into() } else { format!("ok{}", at.footprint) }
    }

    fn element(&self, at: &Access, further: &str) -> String {
        let footprint = &self.program.footprints[at.footprint];
        let offset = offset(footprint, at.steps.iter().copied(), |operand| self.name(operand));
        format!("(p{} + {})[{offset} + {further}]", footprint.slot, self.name(footprint.base))
    }

    fn statements(&mut self, statements: &[Statement]) {
        let outer = self.checked.len();
        statements.iter().for_each(|statement| self.statement(statement));
        self.checked.truncate(outer);
    }

    fn statement(&mut self, statement: &Statement) {
        if let Some(access) = self.program.access(statement) {
            self.check(access.footprint);
        }
        match statement {
            Statement::Define(id) => {
                let node = &self.program.nodes[*id];
                if let (Op::Ballot(mask), Dialect::OpenCl) = (&node.op, self.dialect) {
                    emit!(self.out, "votes[lane] = (u32){} << lane; barrier(CLK_LOCAL_MEM_FENCE);", self.name(*mask));
                    let votes: Vec<String> = (0..LANES).map(|lane| format!("votes[{lane}]")).collect();
                    emit!(self.out, "bits = {}; barrier(CLK_LOCAL_MEM_FENCE);", votes.join(" | "));
                }
                emit!(self.out, "{} v{id} = {};", node.ty.name(), self.expression(*id));
            }
            Statement::Set(variable, value) => emit!(self.out, "v{variable} = {};", self.name(*value)),
            Statement::Store(at, value) => {
                emit!(self.out, "if ({}) {} = {};", self.guard(at), self.element(at, "0"), self.name(*value));
            }
            Statement::Compact { at, value, ballot } => {
                let ballot = format!("(u32){}", self.name(*ballot));
                let rank = format!("{}({ballot} & ((1U << lane) - 1))", self.pick("__popc", "popcount"));
                let (guard, element) = (self.guard(at), self.element(at, &rank));
                emit!(self.out, "if ({guard} && (({ballot} >> lane) & 1)) {element} = {};", self.name(*value));
            }
            Statement::Prefetch(..) => {}
            Statement::Barrier => {
                emit!(
                    self.out,
                    "{};",
                    self.pick("__syncwarp()", "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)")
                );
            }
            Statement::If { condition, body } => {
                emit!(self.out, "if ({}) {{", self.name(*condition));
                self.statements(body);
                emit!(self.out, "}}");
            }
            Statement::For { counter, start, end, step, body } => {
                let (start, end) = (self.name(*start), self.name(*end));
                emit!(self.out, "for (i64 v{counter} = {start}; v{counter} < {end}; v{counter} += {step}) {{");
                self.statements(body);
                emit!(self.out, "}}");
            }
            Statement::While { head, condition, body } => {
                emit!(self.out, "while (true) {{");
                self.statements(head);
                emit!(self.out, "if (!{}) break;\n{{", self.name(*condition));
                self.statements(body);
                emit!(self.out, "}} }}");
            }
        }
    }
}
