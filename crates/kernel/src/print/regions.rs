//! A CPU runs a group as several *parts* of one vector each. The stretch between two points where the lanes meet is a
//! *region*, and runs as a loop over the parts. A value that is used outside its region is kept for every part.

use crate::program::{Program, Statement};

/// Splits statements into regions and single collective statements.
pub(super) fn split<'a>(program: &'a Program, statements: &'a [Statement]) -> impl Iterator<Item = &'a [Statement]> {
    statements.chunk_by(|a, b| !program.is_collective(a) && !program.is_collective(b))
}

/// For each node, whether it must outlive its region.
pub(super) fn crossing(program: &Program) -> Vec<bool> {
    let mut finder =
        Finder { program, home: vec![0; program.nodes.len()], crossing: vec![false; program.nodes.len()], region: 0 };
    finder.block(&program.body);
    finder.crossing
}

struct Finder<'a> {
    program: &'a Program,
    home: Vec<usize>,
    crossing: Vec<bool>,
    region: usize,
}

impl Finder<'_> {
    fn block(&mut self, statements: &[Statement]) {
        for stretch in split(self.program, statements) {
            self.region += 1;
            match &stretch[0] {
                first if !self.program.is_collective(first) => {
                    stretch.iter().for_each(|statement| statement.walk(&mut |inner| self.note(inner)));
                }
                collective => {
                    self.program.uses(collective).into_iter().for_each(|id| self.crossing[id] = true);
                    match collective {
                        Statement::Define(id) => self.crossing[*id] = true,
                        Statement::For { counter, body, .. } => {
                            self.crossing[*counter] = true;
                            self.block(body);
                        }
                        Statement::While { head, body, .. } => {
                            self.block(head);
                            self.block(body);
                        }
                        _ => {}
                    }
                }
            }
        }
    }

    fn note(&mut self, statement: &Statement) {
        if let Statement::Define(id) | Statement::For { counter: id, .. } = statement {
            self.home[*id] = self.region;
        }
        // A loop's condition is defined inside it, so the loop's own statement is seen first.
        if let Statement::While { head, .. } = statement {
            head.iter().for_each(|inner| self.note(inner));
        }
        for id in self.program.uses(statement) {
            self.crossing[id] |= self.home[id] != self.region;
        }
    }
}
