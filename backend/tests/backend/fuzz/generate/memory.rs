//! Where a kernel may read and write without a race, and its loads and stores.

use wavesmith_backend::ir::Sign::{Signed, Unsigned};
use wavesmith_backend::ir::Type::{I32, I64};
use wavesmith_backend::ir::{
    Access, Axis, Exit, IntCondition, Location, Object, ObjectData, Op, Space, Type, Value, Values, Width,
};

use super::{Facts, Features, Generator, Spread};
use crate::fuzz::case::{COUNTER_BYTES, INPUT_BYTES, SCALAR_BYTES, SLOT_BYTES};

const SHARED_SLOT_BYTES: u32 = 32;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    ReadOnly,
    /// The work-item's own, for checksums.
    Output,
    /// The work-item's own.
    Scratch,
    /// The group's, written only between two barriers in a row.
    Exchange,
    /// Everyone's, touched only by atomics that commute.
    Counters,
}

/// Memory that starts at a multiple of 16 bytes.
#[derive(Clone, Copy)]
pub(super) struct Area {
    role: Role,
    space: Space,
    object: Object,
    base: Value,
    size: u32,
}

/// An address and the access that goes with it.
pub(super) type Place = (Value, Access);

impl Generator {
    pub(super) fn lay_out_memory(&mut self) {
        let Self { launch, .. } = *self;
        let whole = std::array::from_fn(|axis| launch.groups[axis] * launch.group_size[axis]);
        let local = self.linear_index(launch.group_size, Op::LocalId, Op::GroupSize);
        let group = self.linear_index(launch.groups, Op::GroupId, Op::GroupCount);
        // Alone in its group, a work-item has uniform addresses to write to.
        let item =
            if launch.group_items() == 1 { group } else { self.linear_index(whole, Op::GlobalId, Op::GlobalSize) };
        self.local_index = Some(local);
        let global = [
            (Role::ReadOnly, None, INPUT_BYTES),
            (Role::Output, Some(item), SLOT_BYTES),
            (Role::Scratch, Some(item), SLOT_BYTES),
            (Role::Exchange, Some(group), launch.exchange_bytes()),
            (Role::Counters, None, COUNTER_BYTES),
        ];
        for (argument, (role, index, size)) in (0..).zip(global) {
            self.add_area(role, ObjectData::Argument(argument), index, size);
        }
        if self.one_in(2) && self.has(Features::MEMORY) {
            let bytes = (0..64).map(|_| self.below(256) as u8).collect();
            self.add_area(Role::ReadOnly, ObjectData::Table { bytes, align: 16 }, None, 64);
        }
        if self.one_in(3) && self.has(Features::MEMORY) {
            // The scalars, from the first multiple of 16 on.
            let start = (8 * global.len() as u32).next_multiple_of(16);
            let size = 8 * global.len() as u32 + SCALAR_BYTES - start;
            let mut area = self.add_area(Role::ReadOnly, ObjectData::ArgumentSegment, None, size);
            area.base = self.with_constant(Op::Add, area.base, start.into());
            self.areas.pop();
            self.areas.push(area);
        }
        if self.has(Features::SHARED) {
            // Unused slots in front take the offsets beyond what a paired access can hold.
            let unused = self.pick(&[0, 0, 0, 31, 63, 700]);
            let slots = ObjectData::Shared { size: (unused + launch.group_items()) * SHARED_SLOT_BYTES, align: 16 };
            let own = if unused == 0 { local } else { self.with_constant(Op::Add, local, unused.into()) };
            let area = self.add_area(Role::Scratch, slots, Some(own), SHARED_SLOT_BYTES);
            let place = self.place_at(area, None, 0, 16);
            self.store_values(place, &[local; SHARED_SLOT_BYTES as usize / 4]);
        }
        if self.has(Features::SHARED | Features::BARRIERS) {
            let size = 8 * launch.group_items();
            let area = self.add_area(Role::Exchange, ObjectData::Shared { size, align: 16 }, None, size);
            let place = self.place_at(area, Some((local, 8)), 0, 8);
            self.store_values(place, &[item, local]);
            self.effect(Op::Barrier, &[]);
        }
    }

    /// Passes a value through a new shared object, which may get the bytes of an earlier one. The work-items' cells are
    /// in one order or the other, so the sanitizer sees a race if no barrier lies between the two objects.
    pub(super) fn short_lived_shared(&mut self) {
        let items = self.launch.group_items();
        if items > 128 || self.function.objects.len() > 14 {
            return self.compute();
        }
        let last = self.word(items - 1);
        let reversed = self.emit(Op::Sub, &[last, self.local_index()], I32);
        let cell = self.pick(&[reversed, self.local_index()]);
        let area = self.add_area(Role::Scratch, ObjectData::Shared { size: 8 * items, align: 8 }, Some(cell), 8);
        self.areas.pop();
        let ty = self.storable_type();
        let value = self.operand(ty);
        let place = self.place_at(area, None, 0, 8);
        self.store_values(place, &[value]);
        self.load_values(place, &[ty]);
        if self.has(Features::BARRIERS) && self.is_in_step() && !self.one_in(3) {
            self.effect(Op::Barrier, &[]);
        }
    }

    fn linear_index(&mut self, extents: [u32; 3], id: fn(Axis) -> Op, extent: fn(Axis) -> Op) -> Value {
        let last = extents.iter().rposition(|&extent| extent > 1).unwrap_or(0);
        let mut index = self.emit(id(Axis::ALL[last]), &[], I32);
        for &axis in Axis::ALL[..last].iter().rev() {
            let [id, extent] = [id, extent].map(|op| self.emit(op(axis), &[], I32));
            let scaled = self.emit(Op::Mul, &[index, extent], I32);
            index = self.emit(Op::Add, &[scaled, id], I32);
        }
        index
    }

    /// Part number `index` of a new object, or all of it.
    fn add_area(&mut self, role: Role, data: ObjectData, index: Option<Value>, size: u32) -> Area {
        let space = data.space();
        let object = self.function.objects.push(data.clone());
        let op = if let ObjectData::Argument(index) = data { Op::Argument(8 * index) } else { Op::AddressOf(object) };
        let start = self.emit(op, &[], space.address_type());
        let base = index.map_or(start, |index| self.advance(start, index, size));
        self.areas.push(Area { role, space, object, base, size });
        self.areas[self.areas.len() - 1]
    }

    /// `address + index * stride` for a small index, in one of the ways that a front end might write it.
    fn advance(&mut self, address: Value, index: Value, stride: u32) -> Value {
        let ty = self.type_of(address);
        let extend = Op::Extend(self.pick(&[Unsigned, Unsigned, Signed]));
        let widen = |generator: &mut Self, value| {
            if generator.type_of(value) == ty { value } else { generator.emit(extend, &[value], ty) }
        };
        let index = if self.one_in(3) { index } else { widen(self, index) };
        let (op, by) = self.pick(&[(Op::Mul, stride), (Op::Shl, stride.ilog2())]);
        let scaled = self.with_constant(op, index, by.into());
        let scaled = widen(self, scaled);
        self.emit(Op::Add, &[address, scaled], ty)
    }

    pub(super) fn area(&mut self, roles: &[Role]) -> Area {
        let role = self.pick(roles);
        self.pick(&self.areas.iter().copied().filter(|area| area.role == role).collect::<Vec<_>>())
    }

    /// The place `offset` bytes into element `index` of the area, given as a value and a stride.
    pub(super) fn place_at(&mut self, area: Area, index: Option<(Value, u32)>, offset: u32, align: u32) -> Place {
        let mut address = index.map_or(area.base, |(index, stride)| self.advance(area.base, index, stride));
        // Part of the offset may be in the address, even so much that the address alone is outside the object.
        let far = self.pick(&[-4100, -64, 4, 2052, 4096, 70_000, 1 << 24]);
        let added = self.pick(&[0, 0, 0, 0, offset as i32, offset as i32, offset as i32, far]);
        if added != 0 {
            address = self.with_constant(Op::Add, address, added as u64);
        }
        let access = Access {
            space: area.space,
            object: (!self.one_in(5)).then_some(area.object),
            offset: offset as i32 - added,
            align: align as u16,
            width: Width::Whole,
            read_only: area.role == Role::ReadOnly && !self.one_in(5),
            volatile: self.one_in(16) && area.space != Space::Constant,
            non_temporal: area.space == Space::Global && self.one_in(8),
        };
        (address, access)
    }

    /// Somewhere in the area with room for `bytes`, mostly near its start so that accesses overlap.
    pub(super) fn place(&mut self, area: Area, bytes: u32, align: u32) -> Place {
        let count = (area.size - bytes) / align + 1;
        let fixed = self.below(count.min(5));
        if self.one_in(2) {
            return self.place_at(area, None, fixed * align, align);
        }
        let count = if self.one_in(2) { count - fixed } else { (count - fixed).min(4) };
        let index = self.apart(self.current.limit, |generator| generator.index_below(count));
        self.place_at(area, Some((index, align)), fixed * align, align)
    }

    pub(super) fn index_below(&mut self, count: u32) -> Value {
        let any = self.variable(I32);
        match self.below(8) {
            0 => self.with_constant(Op::Min(Unsigned), any, (count - 1).into()),
            1 if self.has(Features::LONG_EXPANSIONS) => self.with_constant(Op::Rem(Unsigned), any, count.into()),
            2 if self.has(Features::PANICS) && count > 3 => {
                let index = self.with_constant(Op::And, any, count.into());
                let count = self.word(count);
                let is_outside =
                    self.emit(Op::Compare(IntCondition::LessOrEqual(Unsigned)), &[count, index], Type::Bool);
                self.panic_if(is_outside);
                index
            }
            _ => self.with_constant(Op::And, any, (1 << count.ilog2()) - 1),
        }
    }

    /// A place in the area, and the types of the values that go there.
    fn shaped_place(&mut self, area: Area) -> (Place, Vec<Type>) {
        if self.one_in(4) {
            let width = self.pick(&[Width::U8, Width::I8, Width::U16, Width::I16]);
            let bytes = width.narrow_bytes().expect("a narrow width");
            let align = self.pick(&[bytes, bytes, bytes, 1, 4]);
            let (address, access) = self.place(area, bytes, align);
            return ((address, Access { width, ..access }), vec![I32]);
        }
        let count = self.pick(&[1, 1, 1, 1, 2, 2, 3, 4, 7, 16]).min(if self.current.plain { 1 } else { 16 });
        let mut types: Vec<Type> = self.apart(Spread::Lane, |this| (0..count).map(|_| this.storable_type()).collect());
        let bytes = |types: &[Type]| types.iter().map(|ty| ty.bytes()).sum::<u32>();
        while bytes(&types) > area.size.min(64) {
            types.pop();
        }
        let align = self.pick(&[1, 2, 4, 4, 4, 4, 4, 8, 8, 16, 16]);
        (self.place(area, bytes(&types), align), types)
    }

    pub(super) fn load(&mut self) {
        let area =
            self.area(&[Role::ReadOnly, Role::ReadOnly, Role::Scratch, Role::Scratch, Role::Scratch, Role::Exchange]);
        let (place, types) = self.shaped_place(area);
        self.load_values(place, &types);
    }

    pub(super) fn load_values(&mut self, (address, access): Place, types: &[Type]) {
        for value in self.emit_many(Op::Load(access), &[address], types) {
            self.name(value);
        }
    }

    pub(super) fn store(&mut self) {
        let area = self.area(&[Role::Scratch]);
        let (place, types) = self.shaped_place(area);
        let values: Vec<Value> = types.into_iter().map(|ty| self.operand(ty)).collect();
        self.store_values(place, &values);
    }

    pub(super) fn store_values(&mut self, (address, access): Place, values: &[Value]) {
        let args: Vec<Value> = [address].iter().chain(values).map(|&value| self.settled(value)).collect();
        self.effect(Op::Store(access), &args);
    }

    /// Loads from a wild address if the branch around the load is lost.
    pub(super) fn guarded_load(&mut self) {
        let area = self.area(&[Role::ReadOnly, Role::Scratch]);
        let ty = if area.space != Space::Shared && self.has(Features::WIDE) { self.pick(&[I32, I64]) } else { I32 };
        let index = self.variable(ty);
        let is_inside = self.with_constant(Op::Compare(IntCondition::Less(Unsigned)), index, (area.size / 4).into());
        let then = self.function.new_region();
        let otherwise = self.function.new_region();
        let guard = self.function.append(self.region, Op::If(then, otherwise), &[is_inside], Location::NONE);
        self.inside(then, |generator| {
            let (address, access) = generator.place_at(area, Some((index, 4)), 0, 4);
            Exit::Break(guard, Values::from_slice(&[generator.emit(Op::Load(access), &[address], I32)]))
        });
        self.inside(otherwise, |generator| Exit::Break(guard, Values::from_slice(&[generator.operand(I32)])));
        let value = self.function.add_result(guard, I32);
        self.set_facts(value, Facts { spread: self.current.limit.max(Spread::Wave), loose: false });
        self.name(value);
    }

    /// Loads many values that stay alive to the end of the region, and that nothing can load again.
    pub(super) fn hoard(&mut self) {
        let area = self.areas[if self.current.limit == Spread::Lane { 2 } else { 0 }];
        for _ in 0..=self.below(3) {
            let place = self.place(area, 64, 4);
            let ty = self.storable_type();
            self.load_values(place, &vec![ty; 48 / ty.bytes() as usize]);
        }
        self.store();
    }

    pub(super) fn input_by_id(&mut self, ty: Type) -> Value {
        let index = self.with_constant(Op::And, self.local_index(), 63);
        let offset = 8 * self.below(64);
        let (address, access) = self.place_at(self.areas[0], Some((index, 8)), offset, 8);
        self.emit(Op::Load(access), &[address], ty)
    }

    pub(super) fn local_index(&self) -> Value {
        self.local_index.expect("memory is laid out")
    }

    /// Writes a word of the work-item's output.
    pub(super) fn report(&mut self, checksum: Value, index: u32) {
        let place = self.place_at(self.areas[1], None, 4 * index, 4);
        self.store_values(place, &[checksum]);
    }
}
