//! The program being recorded on this thread: scopes, merging of equal nodes, and removal of unused ones.

use std::cell::RefCell;
use std::collections::HashMap;

use crate::program::{Footprint, Kind, Node, NodeId, Op, Operand, Program, Role, Slot, Statement, Type};

thread_local! {
    static RECORDER: RefCell<Option<Recorder>> = const { RefCell::new(None) };
}

/// An open block of statements. Its nodes can be merged and used only until it closes.
#[derive(Default)]
struct Scope {
    statements: Vec<Statement>,
    merged: HashMap<(Op, Type), NodeId>,
    defined: Vec<NodeId>,
}

pub(crate) struct Recorder {
    pub program: Program,
    scopes: Vec<Scope>,
    visible: Vec<bool>,
    footprints: HashMap<Footprint, usize>,
}

/// Runs `action` on the recorder of this thread.
pub(crate) fn with<R>(action: impl FnOnce(&mut Recorder) -> R) -> R {
    RECORDER.with_borrow_mut(|recorder| action(recorder.as_mut().expect("only constants exist outside a kernel")))
}

/// Records all that `body` does.
pub(crate) fn record(name: &str, kind: Kind, body: impl FnOnce()) -> Program {
    let program = Program { name: name.into(), kind, slots: vec![], nodes: vec![], footprints: vec![], body: vec![] };
    let outer =
        RECORDER.replace(Some(Recorder { program, scopes: vec![], visible: vec![], footprints: HashMap::new() }));
    let statements = block(body);
    let mut program = RECORDER.replace(outer).expect("set above").program;
    program.body = without_unused(&program, statements);
    program
}

/// Records `body` in a scope of its own.
pub(crate) fn block(body: impl FnOnce()) -> Vec<Statement> {
    with(|recorder| recorder.scopes.push(Scope::default()));
    body();
    with(|recorder| {
        let scope = recorder.scopes.pop().expect("pushed above");
        scope.defined.iter().for_each(|&id| recorder.visible[id] = false);
        scope.statements
    })
}

impl Recorder {
    fn scope(&mut self) -> &mut Scope {
        self.scopes.last_mut().expect("a kernel has an outermost scope")
    }

    pub fn slot(&mut self, name: &str, ty: Type, role: Role) -> usize {
        self.program.slots.push(Slot { name: name.into(), ty, role });
        self.program.slots.len() - 1
    }

    pub fn footprint(&mut self, footprint: Footprint) -> usize {
        let footprints = &mut self.program.footprints;
        *self.footprints.entry(footprint).or_insert_with_key(|footprint| {
            footprints.push(footprint.clone());
            footprints.len() - 1
        })
    }

    pub fn push(&mut self, statement: Statement) {
        if !matches!(statement, Statement::While { .. }) {
            let escaped = self.program.uses(&statement).iter().any(|&id| !self.visible[id]);
            assert!(!escaped, "{}: a value left its branch or loop; carry it in a Variable", self.program.name);
        }
        self.scope().statements.push(statement);
    }

    /// A node that no statement defines, visible until the current scope closes.
    pub fn reserve(&mut self, op: Op, ty: Type) -> NodeId {
        let id = self.program.nodes.len();
        self.program.nodes.push(Node { op, ty });
        self.visible.push(true);
        self.scope().defined.push(id);
        id
    }

    /// A node that is evaluated here, even if an equal one came before.
    pub fn fresh(&mut self, op: Op, ty: Type) -> NodeId {
        let id = self.reserve(op, ty);
        self.push(Statement::Define(id));
        id
    }

    /// A node whose value follows from its operands alone, so that an equal one in scope can stand for it.
    pub fn pure(&mut self, op: Op, ty: Type) -> Operand {
        let key = (op, ty);
        let earlier = self.scopes.iter().find_map(|scope| scope.merged.get(&key).copied());
        Operand::Node(earlier.unwrap_or_else(|| {
            let id = self.fresh(key.0.clone(), ty);
            self.scope().merged.insert(key, id);
            id
        }))
    }
}

/// Drops the nodes and variables that no store depends on.
fn without_unused(program: &Program, mut body: Vec<Statement>) -> Vec<Statement> {
    fn is_needed(program: &Program, statement: &Statement, used: &[bool]) -> bool {
        match statement {
            Statement::Define(id) | Statement::Set(id, _) => {
                used[*id] || matches!(program.nodes[*id].op, Op::AtomicAdd(..))
            }
            _ => true,
        }
    }

    fn mark(program: &Program, statement: &Statement, used: &mut [bool]) {
        if is_needed(program, statement, used) {
            program.uses(statement).into_iter().for_each(|id| used[id] = true);
        }
        let children: Vec<&Statement> = statement.children().collect();
        children.into_iter().rev().for_each(|child| mark(program, child, used));
    }

    fn sweep(program: &Program, statements: &mut Vec<Statement>, used: &[bool]) {
        statements.retain(|statement| is_needed(program, statement, used));
        for statement in statements {
            match statement {
                Statement::If { body, .. } | Statement::For { body, .. } => sweep(program, body, used),
                Statement::While { head, body, .. } => {
                    sweep(program, head, used);
                    sweep(program, body, used);
                }
                _ => {}
            }
        }
    }

    // A variable carries values backwards through a loop, so one pass is not enough.
    let mut used = vec![false; program.nodes.len()];
    loop {
        let before = used.clone();
        body.iter().rev().for_each(|statement| mark(program, statement, &mut used));
        if used == before {
            sweep(program, &mut body, &used);
            return body;
        }
    }
}
