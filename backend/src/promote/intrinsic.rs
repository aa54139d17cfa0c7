//! The intrinsics.

use smallvec::smallvec;

use super::leaf::{Kind, Leaf, Leaves, scalar_leaves};
use super::memory::{Cursor, Medium};
use super::place::Place;
use super::target::Base;
use super::{Flow, Promoter};
use crate::ir::{AtomicOp, ImageFetch, Op, Ordering, Scope, Space, Type, Value, Values};
use crate::mir::{Expr, Intrinsic, Ty};

impl Promoter<'_> {
    pub(super) fn intrinsic(&mut self, expr: Expr, intrinsic: Intrinsic, exprs: &[Expr]) -> Flow<Leaves> {
        let args = self.evaluate_all(exprs)?;
        self.apply(expr, intrinsic, exprs, &args)
    }

    fn apply(&mut self, expr: Expr, intrinsic: Intrinsic, exprs: &[Expr], args: &[Leaves]) -> Flow<Leaves> {
        let source = self.source;
        let types = self.types;
        let ty = source[expr].ty;
        let pointee = exprs.first().and_then(|&first| types.pointee(source[first].ty)).unwrap_or(Ty::UNIT);
        match (intrinsic, args) {
            (Intrinsic::Op(op), _) => {
                let values = self.scalars(exprs, args)?;
                Ok(self.operation(op, &values, ty))
            }
            (Intrinsic::Transmute, [value]) => self.transmute(value, source[exprs[0]].ty, ty),
            (Intrinsic::Zeroed, []) => self.reinterpret(&[], Ty::UNIT, 0, ty),
            (Intrinsic::Unspecified, []) => self.unset(ty),
            (Intrinsic::SliceLength, [slice]) => Ok(smallvec![slice[1]]),
            (Intrinsic::SliceFromParts, [pointer, length]) => {
                // An offset of 0 widens the pointer's window to every element that the slice may cover.
                let zero = self.long(0);
                Ok(smallvec![self.offset(pointer[0], zero, pointee), length[0]])
            }
            (Intrinsic::Offset, [pointer, count]) => {
                let count = self.value(count[0], Type::I64);
                Ok(smallvec![self.offset(pointer[0], count, pointee)])
            }
            (Intrinsic::Distance, [pointer, origin]) => self.distance(pointer[0], origin[0]).map(scalar_leaves),
            (Intrinsic::IsNull, [pointer]) => self.is_null(pointer[0]),
            (Intrinsic::BoundsCheck, [_, _]) => {
                let values = self.scalars(exprs, args)?;
                self.bounds_check(values[0], values[1]).map(|()| Leaves::new())
            }
            (Intrinsic::ChecksBounds, []) => Ok(scalar_leaves(self.truth(self.semantics.bounds_checks))),
            (Intrinsic::FastMath, []) => Ok(scalar_leaves(self.truth(self.program.fast_math))),
            (Intrinsic::Shared, []) => self.allocate_shared(expr, ty),
            (Intrinsic::AssumeReadOnly, [pointer]) => Ok(self.assume_read_only(pointer)),
            (Intrinsic::VolatileLoad, [pointer]) => {
                let place = Place { volatile: true, ..self.pointee(pointer, pointee) };
                self.read(&place)
            }
            (Intrinsic::VolatileStore, [pointer, value]) => {
                let place = Place { volatile: true, ..self.pointee(pointer, pointee) };
                self.write(&place, value).map(|()| Leaves::new())
            }
            (Intrinsic::NonTemporalLoad, [pointer]) => {
                let place = self.pointee(pointer, pointee);
                self.non_temporally(|this| this.read(&place))
            }
            (Intrinsic::NonTemporalStore, [pointer, value]) => {
                let place = self.pointee(pointer, pointee);
                self.non_temporally(|this| this.write(&place, value)).map(|()| Leaves::new())
            }
            (Intrinsic::Atomic(op), [pointer, operands @ .., ordering]) => {
                let values = self.scalars(&exprs[1..], operands)?;
                let accessed = if op == AtomicOp::Store { source[exprs[1]].ty } else { ty };
                self.atomic(op, self.ordering(ordering), pointer[0], &values, accessed)
            }
            (Intrinsic::Fence, [ordering]) => {
                self.push(Op::Fence(self.ordering(ordering), Scope::Device), &[]);
                Ok(Leaves::new())
            }
            (Intrinsic::ImageFetch, [descriptors, coordinates @ ..]) => {
                let mut values = self.scalars(&exprs[1..], coordinates)?;
                let sampled = self.function.type_of(values[0]).is_float();
                values.insert(0, self.global_address(descriptors[0], "an image")?);
                let inst = self.push(Op::Image(ImageFetch { sampled, channels: 0b1111 }), &values);
                Ok((0..4).map(|_| Leaf::Scalar(self.function.add_result(inst, Type::F32))).collect())
            }
            (Intrinsic::Shuffle, [value, lane]) => {
                let lane = self.value(lane[0], Type::I32);
                self.exchange(value, ty, Op::Shuffle, &[lane])
            }
            (Intrinsic::ReadFirstLane, [value]) => self.exchange(value, ty, Op::ReadFirstLane, &[]),
            _ => self.malformed("an intrinsic with the wrong number of arguments"),
        }
    }

    fn scalars(&mut self, exprs: &[Expr], args: &[Leaves]) -> Flow<Values> {
        let scalar = |(&expr, leaves): (&Expr, &Leaves)| match Kind::of(&self.types[self.source[expr].ty]) {
            Some(kind) => Ok(self.value(leaves[0], kind.ty())),
            None => self.malformed("an intrinsic's argument that is no scalar"),
        };
        exprs.iter().zip(args).map(scalar).collect()
    }

    fn operation(&mut self, op: Op, args: &[Value], ty: Ty) -> Leaves {
        let Some(kind) = Kind::of(&self.types[ty]) else {
            self.push(op, args);
            return Leaves::new();
        };
        let value = match (op, self.program.group_size, self.program.wave_size) {
            // These are folded already, because they may bound a loop that has to be unrolled.
            (Op::GroupSize(axis), Some(size), _) => self.word(size[axis as usize]),
            (Op::WaveSize, _, Some(size)) => self.word(size),
            _ => self.emit(op, args, kind.ty()),
        };
        scalar_leaves(match kind {
            Kind::Int(int) if !matches!(op, Op::Min(_) | Op::Max(_)) => self.wrap(value, int),
            _ => value,
        })
    }

    /// Runs `emit`, and marks the global loads and stores that it makes as non-temporal.
    fn non_temporally<T>(&mut self, emit: impl FnOnce(&mut Self) -> Flow<T>) -> Flow<T> {
        let first = self.function.insts.len();
        let result = emit(self)?;
        for data in self.function.insts.values_mut().skip(first) {
            if let Op::Load(access) | Op::Store(access) = &mut data.op {
                access.non_temporal = access.space == Space::Global;
            }
        }
        Ok(result)
    }

    fn assume_read_only(&mut self, value: &[Leaf]) -> Leaves {
        let mut leaves = Leaves::from_slice(value);
        let mut pointer = self.pointer(value[0]);
        for target in &mut pointer.targets {
            if let Base::Memory { space: Space::Global, read_only, .. } = &mut target.base {
                *read_only = true;
            }
        }
        leaves[0] = self.pointer_leaf(pointer);
        leaves
    }

    fn ordering(&self, ordering: &[Leaf]) -> Ordering {
        let known = if let [Leaf::Scalar(value)] = *ordering { self.function.as_constant(value) } else { None };
        match known {
            Some(0) => Ordering::Relaxed,
            Some(1) => Ordering::Release,
            Some(2) => Ordering::Acquire,
            Some(3) => Ordering::AcquireRelease,
            _ => Ordering::SequentiallyConsistent,
        }
    }

    /// An atomic access to a `ty`.
    fn atomic(&mut self, op: AtomicOp, ordering: Ordering, pointer: Leaf, operands: &[Value], ty: Ty) -> Flow<Leaves> {
        let Some(kind) = Kind::of(&self.types[ty]) else { return self.malformed("an atomic that is no number") };
        let result = if op == AtomicOp::Store { Ty::UNIT } else { ty };
        self.for_target(&self.pointer(pointer), result, &mut |this, target| {
            if !matches!(target.base, Base::Memory { .. }) {
                return this.fail("an atomic must be in a buffer or in `shared` memory; a local variable needs none");
            }
            let cursor = Cursor { medium: Medium::At(target), offset: 0, align: kind.bytes().into(), volatile: false };
            let (mut access, address) = this.access(cursor, target, kind)?;
            access.read_only &= op != AtomicOp::Load;
            this.check_writable(access)?;
            let args: Values = std::iter::once(address).chain(operands.iter().copied()).collect();
            Ok(this.operation(Op::Atomic(op, ordering, access), &args, result))
        })
    }
}
