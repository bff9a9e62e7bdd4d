//! The record of a kernel: typed nodes, and the statements that order them.

/// The type of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "named after the Rust types")]
pub enum Type {
    Bool,
    I32,
    I64,
    F32,
    F64,
}

impl Type {
    /// The Rust name of the type.
    pub fn name(self) -> &'static str {
        match self {
            Self::Bool => "bool",
            Self::I32 => "i32",
            Self::I64 => "i64",
            Self::F32 => "f32",
            Self::F64 => "f64",
        }
    }

    /// The size of one value.
    pub fn bytes(self) -> usize {
        match self {
            Self::Bool => 1,
            Self::I32 | Self::F32 => 4,
            Self::I64 | Self::F64 => 8,
        }
    }

    pub(crate) fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }
}

/// How the lanes of a kernel relate to each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// One independent lane per item.
    Map,
    /// [`LANES`](crate::group::LANES) cooperating lanes per item.
    Group,
}

/// What a named slot of a kernel holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// A number given at the launch.
    Scalar,
    /// A buffer that is only read.
    Input,
    /// A buffer that may be read and written.
    Output,
    /// An array of this length, shared by a group.
    Scratch(usize),
    /// An array of this length in each lane.
    Private(usize),
}

/// An argument or a local array.
#[derive(Clone, Debug)]
pub struct Slot {
    /// The name in the kernel's signature.
    pub name: String,
    /// The type of the number, or of the elements.
    pub ty: Type,
    /// What it holds.
    pub role: Role,
}

/// The position of a node in its program.
pub(crate) type NodeId = usize;

/// A node, or a constant. Floats are kept as their bits, so that operands can be hashed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Operand {
    Node(NodeId),
    Bool(bool),
    I32(i32),
    I64(i64),
    F32(u32),
    F64(u64),
}

impl Operand {
    pub fn from_float(ty: Type, x: f64) -> Self {
        match ty {
            Type::F32 => Self::F32((x as f32).to_bits()),
            Type::F64 => Self::F64(x.to_bits()),
            Type::I32 => Self::I32(x as i32),
            Type::I64 => Self::I64(x as i64),
            Type::Bool => Self::Bool(x != 0.0),
        }
    }

    pub fn from_integer(ty: Type, n: i64) -> Self {
        match ty {
            Type::I32 => Self::I32(n as i32),
            Type::I64 => Self::I64(n),
            Type::F32 => Self::F32((n as f32).to_bits()),
            Type::F64 | Type::Bool => Self::from_float(ty, n as f64),
        }
    }

    pub fn float(self) -> Option<f64> {
        match self {
            Self::F32(bits) => Some(f32::from_bits(bits).into()),
            Self::F64(bits) => Some(f64::from_bits(bits)),
            _ => None,
        }
    }

    pub fn integer(self) -> Option<i64> {
        match self {
            Self::Bool(b) => Some(b.into()),
            Self::I32(n) => Some(n.into()),
            Self::I64(n) => Some(n),
            _ => None,
        }
    }

    pub fn node(self) -> Option<NodeId> {
        if let Self::Node(id) = self { Some(id) } else { None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Unary {
    Neg,
    Not,
    Abs,
    Sqrt,
    Rsqrt,
    Floor,
    CountOnes,
    /// The nearest value of the node's type; floats are truncated to integers.
    Cast,
    /// The same bits as the node's type.
    Bits,
    /// The same value, hidden from fusion.
    Rounded,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Binary {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    And,
    Or,
    Xor,
    Shl,
    Shr,
    Less,
    AtMost,
    Equal,
}

impl Binary {
    /// The operator, which is the same in Rust and in C.
    pub fn symbol(self) -> &'static str {
        match self {
            Self::Add => "+",
            Self::Sub => "-",
            Self::Mul => "*",
            Self::Div => "/",
            Self::Rem => "%",
            Self::And => "&",
            Self::Or => "|",
            Self::Xor => "^",
            Self::Shl => "<<",
            Self::Shr => ">>",
            Self::Less => "<",
            Self::AtMost => "<=",
            Self::Equal => "==",
        }
    }

    pub fn compares(self) -> bool {
        matches!(self, Self::Less | Self::AtMost | Self::Equal)
    }
}

/// One direction of a window: the steps `first..=last` of `stride` elements.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Axis {
    pub stride: Operand,
    pub first: i64,
    pub last: i64,
}

/// A box of elements around `base`, which one bounds check covers.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Footprint {
    pub slot: usize,
    pub base: Operand,
    pub axes: Vec<Axis>,
}

/// One element of a footprint.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Access {
    pub footprint: usize,
    pub steps: Vec<i64>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Op {
    Scalar(usize),
    Item(usize),
    Lane,
    /// The index of a `For` statement.
    Counter,
    /// A mutable variable, with its first value.
    Variable(Operand),
    Get(NodeId),
    Unary(Unary, Operand),
    Binary(Binary, Operand, Operand),
    Fma([Operand; 3]),
    Select([Operand; 3]),
    Load(Access),
    AtomicAdd(Access, Operand),
    Ballot(Operand),
}

#[derive(Clone, Debug)]
pub(crate) struct Node {
    pub op: Op,
    pub ty: Type,
}

#[derive(Clone, Debug)]
pub(crate) enum Statement {
    Define(NodeId),
    Set(NodeId, Operand),
    Store(Access, Operand),
    /// Stores the values of the lanes named in `ballot` side by side, from `at` on.
    Compact {
        at: Access,
        value: Operand,
        ballot: Operand,
    },
    /// A hint that an element of this slot will soon be used.
    Prefetch(usize, Operand),
    Barrier,
    If {
        condition: Operand,
        body: Vec<Statement>,
    },
    For {
        counter: NodeId,
        start: Operand,
        end: Operand,
        step: i64,
        body: Vec<Statement>,
    },
    While {
        head: Vec<Statement>,
        condition: Operand,
        body: Vec<Statement>,
    },
}

impl Statement {
    /// The statements directly inside this one.
    pub fn children(&self) -> impl Iterator<Item = &Statement> {
        let (head, body): (&[Statement], &[Statement]) = match self {
            Self::If { body, .. } | Self::For { body, .. } => (&[], body),
            Self::While { head, body, .. } => (head, body),
            _ => (&[], &[]),
        };
        head.iter().chain(body)
    }

    /// Calls `visit` on this statement and on all inside it.
    pub fn walk(&self, visit: &mut impl FnMut(&Statement)) {
        visit(self);
        self.children().for_each(|child| child.walk(visit));
    }
}

/// A recorded kernel.
#[derive(Clone, Debug)]
pub struct Program {
    /// The name of the printed function.
    pub name: String,
    /// How its lanes relate.
    pub kind: Kind,
    /// Its arguments in launch order, then its local arrays.
    pub slots: Vec<Slot>,
    pub(crate) nodes: Vec<Node>,
    pub(crate) footprints: Vec<Footprint>,
    pub(crate) body: Vec<Statement>,
}

impl Program {
    /// The slots that a launch fills.
    pub fn arguments(&self) -> impl Iterator<Item = &Slot> {
        self.slots.iter().filter(|slot| matches!(slot.role, Role::Scalar | Role::Input | Role::Output))
    }

    /// The types and roles of the arguments, as text that can be compared.
    pub fn signature(&self) -> String {
        self.arguments().map(|slot| format!("{}:{:?}<{}>;", slot.name, slot.role, slot.ty.name())).collect()
    }

    /// The scratch memory of one group.
    pub fn scratch_bytes(&self) -> usize {
        self.slots.iter().map(|slot| if let Role::Scratch(len) = slot.role { len * slot.ty.bytes() } else { 0 }).sum()
    }

    /// A rough count of the operations in one item, taking every loop to run 32 times.
    pub fn cost(&self) -> u64 {
        fn cost(statement: &Statement) -> u64 {
            let turns = if matches!(statement, Statement::For { .. } | Statement::While { .. }) { 32 } else { 1 };
            1 + turns * statement.children().map(cost).sum::<u64>()
        }
        let lanes = if self.kind == Kind::Group { crate::group::LANES as u64 } else { 1 };
        lanes * self.body.iter().map(cost).sum::<u64>()
    }

    /// The floating-point operations of one lane, with a fused product as two, and each loop and branch taken once.
    pub fn arithmetic(&self) -> usize {
        let mut count = 0;
        let mut add = |statement: &Statement| match statement {
            Statement::Define(id) if self.nodes[*id].ty.is_float() => match self.nodes[*id].op {
                Op::Fma(_) => count += 2,
                Op::Binary(..) | Op::Unary(Unary::Sqrt | Unary::Rsqrt, _) => count += 1,
                _ => {}
            },
            _ => {}
        };
        self.body.iter().for_each(|statement| statement.walk(&mut add));
        count
    }

    pub(crate) fn ty(&self, operand: Operand) -> Type {
        match operand {
            Operand::Node(id) => self.nodes[id].ty,
            Operand::Bool(_) => Type::Bool,
            Operand::I32(_) => Type::I32,
            Operand::I64(_) => Type::I64,
            Operand::F32(_) => Type::F32,
            Operand::F64(_) => Type::F64,
        }
    }

    /// The memory that a statement itself touches.
    pub(crate) fn access<'a>(&'a self, statement: &'a Statement) -> Option<&'a Access> {
        match statement {
            Statement::Store(at, _) | Statement::Compact { at, .. } => Some(at),
            Statement::Define(id) => match &self.nodes[*id].op {
                Op::Load(at) | Op::AtomicAdd(at, _) => Some(at),
                _ => None,
            },
            _ => None,
        }
    }

    /// The nodes that a statement itself uses.
    pub(crate) fn uses(&self, statement: &Statement) -> Vec<NodeId> {
        let mut operands = match statement {
            Statement::Define(id) => match self.nodes[*id].op {
                Op::Scalar(_) | Op::Item(_) | Op::Lane | Op::Counter | Op::Load(_) => vec![],
                Op::Get(variable) => vec![Operand::Node(variable)],
                Op::Variable(a) | Op::Unary(_, a) | Op::AtomicAdd(_, a) | Op::Ballot(a) => vec![a],
                Op::Binary(_, a, b) => vec![a, b],
                Op::Fma(operands) | Op::Select(operands) => operands.to_vec(),
            },
            Statement::Set(variable, value) => vec![Operand::Node(*variable), *value],
            Statement::Store(_, value) | Statement::Prefetch(_, value) => vec![*value],
            Statement::Compact { value, ballot, .. } => vec![*value, *ballot],
            Statement::Barrier => vec![],
            Statement::If { condition, .. } | Statement::While { condition, .. } => vec![*condition],
            Statement::For { start, end, .. } => vec![*start, *end],
        };
        if let Some(access) = self.access(statement) {
            let footprint = &self.footprints[access.footprint];
            operands.push(footprint.base);
            operands.extend(footprint.axes.iter().map(|axis| axis.stride));
        }
        operands.into_iter().filter_map(Operand::node).collect()
    }

    /// Whether all the lanes of a group must meet in this statement or inside it.
    pub(crate) fn is_collective(&self, statement: &Statement) -> bool {
        match statement {
            Statement::Barrier => true,
            Statement::Define(id) => matches!(self.nodes[*id].op, Op::Ballot(_)),
            _ => statement.children().any(|child| self.is_collective(child)),
        }
    }
}
