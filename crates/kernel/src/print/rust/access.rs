//! Bounds checks, loads and stores.
//!
//! Only active lanes are checked. Loads still fill whole vectors: every array has a vector of padding at both ends,
//! and the inactive lanes of a gather are pointed at a valid place.

use super::super::{emit, extent, offset};
use super::{LANES, Printer, Shape};
use crate::program::{Access, Footprint, Kind, Operand, Role, Statement};

impl Printer<'_> {
    /// Per-lane arrays are interleaved: this many lanes lie between one element and the next.
    pub(super) fn private_stride(&self) -> usize {
        if self.program.kind == Kind::Group { LANES } else { self.lanes }
    }

    fn is_private(&self, footprint: &Footprint) -> bool {
        matches!(self.program.slots[footprint.slot].role, Role::Private(_))
    }

    /// How the addresses of a footprint differ between lanes.
    fn address_shape(&self, footprint: &Footprint) -> Shape {
        match (self.is_private(footprint), self.shapes.of(footprint.base)) {
            (false, shape) => shape,
            (true, Shape::Uniform) => Shape::Linear,
            (true, _) => Shape::Varying,
        }
    }

    /// Whether each lane has a run of its own, long enough to be worth moving as a vector.
    fn is_run(&self, footprint: &Footprint) -> bool {
        let is_long =
            matches!(&footprint.axes[..], [run] if run.stride == Operand::I64(1) && run.last - run.first >= 2);
        is_long && self.shapes.of(footprint.base) == Shape::Varying && !self.is_private(footprint)
    }

    /// Checks a footprint unless that is done, and names its base `w…`: a pointer, or a pointer for each lane.
    pub(super) fn check(&mut self, id: usize) {
        if self.checked.contains(&id) {
            return;
        }
        self.checked.push(id);
        let footprint = &self.program.footprints[id];
        let (slot, mask, private) = (footprint.slot, self.mask(), self.is_private(footprint));
        let (first, last, conditions) = extent(footprint, |operand| self.name(operand));
        let limits = format!("-{first}, n{slot} - {last}");
        let stride = self.private_stride();
        let (base, inside, address) = if self.address_shape(footprint) == Shape::Varying {
            let places = format!("base.blend({mask}, Vi64::splat(s, -{first}))");
            let place =
                if private { format!("{stride} * place + (part * LANES + lane) as i64") } else { "place".into() };
            let address =
                format!("addresses::<_, _, LANES>(p{slot}, {places}, #[inline(always)] |lane, place| {place})");
            (self.vector(footprint.base), format!("all_within(base, {mask}, {limits})"), address)
        } else {
            let inside = match self.shapes.of(footprint.base) {
                Shape::Linear => format!("lanes_within(base, {mask}, {limits})"),
                _ => format!("within(base, {limits})"),
            };
            let place = if private { format!("({stride} * base + (part * LANES) as i64)") } else { "base".into() };
            (self.name(footprint.base), inside, format!("p{slot}.offset({place} as isize)"))
        };
        emit!(self.out, "let base = {base}; if !({conditions}{inside}) {{ return Err(Fault::at({slot})); }}");
        emit!(self.out, "let w{id} = {address};");
    }

    fn offset(&self, at: &Access) -> String {
        let footprint = &self.program.footprints[at.footprint];
        let offset = offset(footprint, at.steps.iter().copied(), |operand| self.name(operand));
        let scale = if self.is_private(footprint) { self.private_stride() } else { 1 };
        format!("({scale} * {offset}) as isize")
    }

    pub(super) fn load(&mut self, at: &Access) -> String {
        let (id, offset) = (at.footprint, self.offset(at));
        let footprint = &self.program.footprints[id];
        let ty = self.program.slots[footprint.slot].ty.name();
        match (self.address_shape(footprint), &footprint.axes[..]) {
            (Shape::Uniform, _) => format!("*w{id}.offset({offset})"),
            (Shape::Linear, _) => format!("V{ty}::load(s, w{id}.offset({offset}))"),
            (_, [run]) if self.is_run(footprint) => {
                let lanes = self.lanes as i64;
                let (block, row) = ((at.steps[0] - run.first) / lanes, (at.steps[0] - run.first) % lanes);
                if !self.transposed.contains(&(id, block)) {
                    self.transposed.push((id, block));
                    let start = run.first + block * lanes;
                    // Loading more than the run could touch a further cache line.
                    let len = ((run.last + 1 - start) as usize).next_power_of_two().min(self.lanes);
                    emit!(self.out, "let t{id}_{block} = gather_run::<V{ty}, {len}, LANES>(s, &w{id}, {start});");
                }
                format!("t{id}_{block}[{row}]")
            }
            _ => format!("V{ty}::from_fn(s, #[inline(always)] |lane| *w{id}[lane].offset({offset}))"),
        }
    }

    pub(super) fn store(&mut self, at: &Access, value: Operand) {
        self.transposed.clear();
        let (id, offset, mask, vector) = (at.footprint, self.offset(at), self.mask(), self.vector(value));
        match (self.address_shape(&self.program.footprints[id]), self.shapes.of(value)) {
            (Shape::Uniform, Shape::Uniform) => emit!(self.out, "*w{id}.offset({offset}) = {};", self.name(value)),
            (Shape::Uniform, _) => emit!(self.out, "*w{id}.offset({offset}) = {vector}.lane({mask}.ilog2() as usize);"),
            (Shape::Linear, _) => emit!(self.out, "{vector}.store_where({mask}, w{id}.offset({offset}));"),
            (Shape::Varying, _) => emit!(self.out, "scatter({vector}, {mask}, &w{id}, {offset});"),
        }
    }

    /// If the statements start with stores to consecutive elements of a run, transposes their values and stores each
    /// lane's share at once. Returns the number of statements done.
    pub(super) fn store_run(&mut self, statements: &[Statement]) -> usize {
        let Some(Statement::Store(first, _)) = statements.first() else { return 0 };
        let (id, footprint) = (first.footprint, &self.program.footprints[first.footprint]);
        if !self.is_run(footprint) {
            return 0;
        }
        let next = |(k, statement): (i64, &Statement)| match statement {
            Statement::Store(at, value) if at.footprint == id && at.steps[0] == first.steps[0] + k => {
                Some(self.vector(*value))
            }
            _ => None,
        };
        let values: Vec<String> = (0..self.lanes as i64).zip(statements).map_while(next).collect();
        self.transposed.clear();
        self.check(id);
        emit!(self.out, "scatter_run([{}], {}, &w{id}, {});", values.join(", "), self.mask(), first.steps[0]);
        values.len()
    }

    pub(super) fn compact(&mut self, at: &Access, value: Operand, ballot: Operand) {
        self.transposed.clear();
        let shared = self.address_shape(&self.program.footprints[at.footprint]) == Shape::Uniform && self.depth == 0;
        assert!(shared, "{}: all lanes must compact to one place", self.program.name);
        let (vector, ballot) = (self.vector(value), self.name(ballot));
        emit!(self.out, "let (bits, skipped) = ({ballot} as u32, part * LANES);");
        emit!(self.out, "let before = (bits & ((1 << skipped) - 1)).count_ones() as usize;");
        emit!(self.out, "{vector}.compress((bits >> skipped) & ALL, w{}.add(before));", at.footprint);
    }

    pub(super) fn atomic_add(&mut self, at: &Access, term: Operand) -> String {
        self.transposed.clear();
        let id = at.footprint;
        let address = match self.address_shape(&self.program.footprints[id]) {
            Shape::Uniform => format!("w{id}"),
            Shape::Linear => format!("w{id}.add(lane)"),
            Shape::Varying => format!("w{id}[lane]"),
        };
        format!("atomic_add({}, {}, |lane| {address})", self.vector(term), self.mask())
    }
}
