//! Places, in Rust's sense: evaluating a place expression, and reading or writing whichever target it turns out to be.

use smallvec::smallvec;

use super::ids::Variable;
use super::leaf::{Kind, Leaf, Leaves};
use super::memory::{Cursor, Medium};
use super::target::{Base, PointerData, Target, Window};
use super::{Flow, Promoter};
use crate::ir::{IntCondition, Sign, Type, Value};
use crate::mir::{Enum, Expr, ExprKind, Ty, TyKind};

/// A pointer and a constant offset from it. The offset is kept apart, so that it can go in an access's immediate.
pub(super) struct Place {
    pub pointer: PointerData,
    pub ty: Ty,
    /// The length, if the place is a slice.
    pub length: Option<Value>,
    /// The offset in bytes, for targets in memory.
    pub bytes: u64,
    /// The same offset in slots, for targets that are variables.
    pub slots: u32,
    /// A power of two that divides the pointer's address in memory.
    pub align: u64,
    pub volatile: bool,
}

/// What a place is evaluated for.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Purpose {
    Access,
    /// To be borrowed. A pointer to an array's element may be moved on to the other elements.
    Pointer,
}

impl Place {
    fn cursor(&self, target: Target) -> Cursor {
        Cursor { medium: Medium::At(target), offset: self.bytes, align: self.align, volatile: self.volatile }
    }
}

impl Promoter<'_> {
    pub(super) fn place(&mut self, expr: Expr) -> Flow<Place> {
        self.place_for(expr, Purpose::Access)
    }

    fn place_for(&mut self, expr: Expr, purpose: Purpose) -> Flow<Place> {
        self.at(expr, |this| this.place_here(expr, purpose))
    }

    fn place_here(&mut self, expr: Expr, purpose: Purpose) -> Flow<Place> {
        let source = self.source;
        let ty = source[expr].ty;
        match source[expr].kind {
            ExprKind::Local(local) => self.variable(local).map(|variable| self.variable_place(variable, ty)),
            ExprKind::Item(item) => self.constant_place(&self.program.items[item].value, ty, self.mention(expr)),
            ExprKind::Constant(ref constant) => self.constant_place(constant, ty, self.mention(expr)),
            ExprKind::Deref(pointer) => self.evaluate(pointer).map(|pointer| self.pointee(&pointer, ty)),
            ExprKind::Field { base, variant, field } => {
                self.place_for(base, purpose).and_then(|base| self.field(base, variant, field))
            }
            ExprKind::Index(base, index) => {
                let base = self.place_for(base, purpose)?;
                let index = self.evaluate_scalar(index, Type::I64)?;
                self.element(base, index, ty, purpose)
            }
            _ => self.temporary(expr).map(|variable| self.variable_place(variable, ty)),
        }
    }

    pub(super) fn place_at(&self, pointer: PointerData, ty: Ty) -> Place {
        Place { pointer, ty, length: None, bytes: 0, slots: 0, align: self.types.layout(ty).align, volatile: false }
    }

    pub(super) fn variable_place(&mut self, variable: Variable, ty: Ty) -> Place {
        let pointer = PointerData::to(Base::Local(variable, Window::at(0)), self.word(0));
        self.place_at(pointer, ty)
    }

    /// The `ty` that a pointer with these leaves points to.
    pub(super) fn pointee(&mut self, pointer: &[Leaf], ty: Ty) -> Place {
        let length = pointer.get(1).map(|&length| self.value(length, Type::I64));
        Place { length, ..self.place_at(self.pointer(pointer[0]), ty) }
    }

    fn field(&mut self, mut place: Place, variant: u32, index: u32) -> Flow<Place> {
        let field = &self.types.fields(place.ty, variant)[index as usize];
        match &self.types[place.ty] {
            TyKind::Union(_) => {
                let words = self.count(place.ty);
                self.enter_union(&mut place, words);
            }
            TyKind::Enum(data)
                if !place.pointer.targets.iter().all(|target| matches!(target.base, Base::Local(..))) =>
            {
                self.tag_layout(data)?;
            }
            _ => {}
        }
        if !matches!(self.types[place.ty], TyKind::Union(_)) {
            place.slots = place.slots.saturating_add(self.first_leaf(place.ty, variant, index));
        }
        Ok(Place { ty: field.ty, bytes: place.bytes.wrapping_add(field.offset), ..place })
    }

    fn element(&mut self, mut place: Place, index: Value, element: Ty, purpose: Purpose) -> Flow<Place> {
        let (length, is_array) = match self.types[place.ty] {
            TyKind::Array(_, length) => (self.long(length), true),
            _ => (self.or_zero(place.length, Type::I64), false),
        };
        self.bounds_check(index, length)?;
        let size = self.types.layout(element).size;
        let is_local = place.pointer.targets.iter().any(|target| matches!(target.base, Base::Local(..)));
        match self.function.as_constant(index) {
            // A constant index is an offset, like a field. In `a[2][i]`, `i` then chooses only among the elements of
            // `a[2]`.
            Some(index) if index < 1 << 16 && ((is_array && purpose == Purpose::Access) || !is_local) => {
                place.bytes = place.bytes.wrapping_add(index.wrapping_mul(size));
                place.slots = place.slots.saturating_add((index as u32).saturating_mul(self.count(element)));
            }
            _ => {
                if is_array {
                    self.enter_array(&mut place.pointer, place.ty, element);
                }
                self.step(&mut place.pointer, index, element);
                place.align = place.align.min(1 << size.trailing_zeros().min(32));
            }
        }
        Ok(Place { ty: element, length: None, ..place })
    }

    pub(super) fn bounds_check(&mut self, index: Value, length: Value) -> Flow<()> {
        if !self.semantics.bounds_checks {
            return Ok(());
        }
        let outside = self.compare(IntCondition::LessOrEqual(Sign::Unsigned), length, index);
        self.panic_if(outside, "index out of bounds: the len is {0} but the index is {1}", &[length, index])
    }

    pub(super) fn borrow(&mut self, expr: Expr) -> Flow<Leaves> {
        let place = self.place_for(expr, Purpose::Pointer)?;
        Ok(self.address_of(place))
    }

    pub(super) fn address_of(&mut self, mut place: Place) -> Leaves {
        self.displace(&mut place.pointer, place.bytes, place.slots);
        let mut leaves: Leaves = smallvec![self.pointer_leaf(place.pointer)];
        leaves.extend(place.length.map(Leaf::Scalar));
        leaves
    }

    /// Runs `access` on the target that `pointer` points to. An unset pointer has none, and gives an unset `result`.
    pub(super) fn for_target(
        &mut self,
        pointer: &PointerData,
        result: Ty,
        access: &mut dyn FnMut(&mut Self, Target) -> Flow<Leaves>,
    ) -> Flow<Leaves> {
        match (pointer.selector, &pointer.targets[..]) {
            (_, []) => self.unset(result),
            (None, &[only, ..]) => access(self, only),
            (Some(selector), targets) => self.for_selected(selector, targets, access),
        }
    }

    /// Branches to the target that `selector` names, by binary search.
    fn for_selected(
        &mut self,
        selector: Value,
        targets: &[Target],
        access: &mut dyn FnMut(&mut Self, Target) -> Flow<Leaves>,
    ) -> Flow<Leaves> {
        if let [only] = *targets {
            return access(self, only);
        }
        let (lower, upper) = targets.split_at(targets.len() / 2);
        let is_lower = if let [only] = lower {
            self.equals(selector, only.base.class().into())
        } else {
            let bound = self.word(upper[0].base.class());
            self.compare(IntCondition::Less(Sign::Unsigned), selector, bound)
        };
        self.branch(is_lower, &mut |this, is_lower| {
            this.for_selected(selector, if is_lower { lower } else { upper }, access)
        })
    }

    pub(super) fn read_expr(&mut self, expr: Expr) -> Flow<Leaves> {
        let place = self.place_here(expr, Purpose::Access)?;
        self.read(&place)
    }

    pub(super) fn read(&mut self, place: &Place) -> Flow<Leaves> {
        let kinds = self.kinds(place.ty)?;
        self.for_target(&place.pointer, place.ty, &mut |this, target| match target.base {
            Base::Local(variable, window) => {
                this.read_local(variable, window, target.address, place.slots, kinds.clone())
            }
            _ => this.load(place.cursor(target), place.ty),
        })
    }

    /// The discriminant of the enum at `place`.
    pub(super) fn read_tag(&mut self, place: &Place, data: &Enum) -> Flow<Value> {
        let tag = self.for_target(&place.pointer, Ty::BOOL, &mut |this, target| match target.base {
            Base::Local(variable, window) => {
                let first = this.kinds(place.ty)?.start;
                this.read_local(variable, window, target.address, place.slots, first..first + 1)
            }
            _ => Ok(smallvec![this.load_tag(place.cursor(target), data)?]),
        })?;
        Ok(self.value(tag[0], Kind::tag(data).ty()))
    }

    pub(super) fn write(&mut self, place: &Place, value: &[Leaf]) -> Flow<()> {
        let kinds = self.kinds(place.ty)?;
        self.for_target(&place.pointer, Ty::UNIT, &mut |this, target| {
            match target.base {
                Base::Local(variable, window) => {
                    this.write_local(variable, window, target.address, place.slots, kinds.clone(), value)
                }
                _ => this.store(place.cursor(target), place.ty, value)?,
            }
            Ok(Leaves::new())
        })?;
        Ok(())
    }
}
