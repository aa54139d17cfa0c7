//! Loads, stores and atomics. An access is cut into the widest pieces that its space allows.

use smallvec::SmallVec;
use wavesmith_isa::{Modifiers, Op as Isa};

use super::Selector;
use super::bits::{Bits, Part};
use crate::codegen::waits::non_temporal_bits;
use crate::ir::{Access, AtomicOp, Ordering, Space, Value, Width};
use crate::machine::{Inst, Kind, Operand, RegisterClass};

pub type Parts = SmallVec<[Part; 16]>;

/// The largest offset of each address of a paired shared-memory instruction, in its elements.
const PAIRED_REACH: i32 = 0xff;

impl Selector<'_> {
    pub(super) fn access(
        &mut self,
        op: Isa,
        access: Access,
        defs: &[Operand],
        srcs: &[Operand],
        mut modifiers: Modifiers,
    ) {
        // The bits of a volatile access matter to its meaning, so no hint is mixed with them.
        if access.non_temporal && !access.volatile {
            modifiers.cache |= non_temporal_bits(op.class(), self.hardware);
        }
        self.push(Inst { modifiers, ..Inst::new(Kind::Memory(op, access, None), defs, srcs, self.location) });
    }

    /// A uniform load of whole words is a scalar load if the scalar cache cannot hold stale data for it.
    pub(super) fn load(&mut self, access: Access, address: Value, results: &[Value]) {
        let words = results.iter().map(|&result| self.words_of(self.function.type_of(result))).sum();
        let is_scalar = access.space != Space::Shared
            && (access.read_only || self.unwritten.contains(results[0]))
            && !access.volatile
            && access.width == Width::Whole
            && access.align >= 4
            && self.uniformity.is_uniform(address);
        let parts = if is_scalar {
            let address = self.scalar_address(address, access.offset, 4 * u32::from(words));
            self.scalar_load(access, [address.registers, address.extra], address.offset, words)
        } else {
            let mut parts = Parts::new();
            self.in_pieces(access, address, words, |this, piece| {
                let result = this.fresh(this.vector_class, piece.words);
                this.access(piece.load, piece.access, &[result.into()], &piece.address, piece.modifiers);
                parts.extend(result.words().map(Part::Word));
            });
            parts
        };
        self.define_all(results, &parts);
    }

    /// Deals `parts` out to `results`, in order.
    pub(super) fn define_all(&mut self, results: &[Value], mut parts: &[Part]) {
        for &result in results {
            let words = self.words_of(self.function.type_of(result));
            self.define(result, Bits::constant(0, words).map(|index, _| parts[index]));
            parts = &parts[words.into()..];
        }
    }

    /// Loads exactly `words` words. `address` is a base and a scalar offset, and `offset` is added to them.
    pub(super) fn scalar_load(&mut self, access: Access, address: [Operand; 2], offset: i32, words: u8) -> Parts {
        use Isa::*;
        let mut parts = Parts::new();
        for (len, op) in [
            (16, SLoadDwordx16),
            (8, SLoadDwordx8),
            (4, SLoadDwordx4),
            (3, SLoadB96),
            (2, SLoadDwordx2),
            (1, SLoadDword),
        ] {
            while usize::from(words) - parts.len() >= usize::from(len) && self.hardware.supports(op) {
                let result = self.fresh(RegisterClass::Scalar, len);
                let modifiers = Modifiers::offset(offset + 4 * parts.len() as i32);
                self.access(op, access, &[result.into()], &address, modifiers);
                parts.extend(result.words().map(Part::Word));
            }
        }
        parts
    }

    pub(super) fn store(&mut self, access: Access, address: Value, values: &[Value]) {
        let mut parts: Parts = values.iter().flat_map(|&value| Parts::from_slice(&self.bits(value))).collect();
        let mut is_high = false;
        if let Some(bytes) = access.width.narrow_bytes() {
            let (word, offset) = self.part_at(values[0], 0, 8 * bytes, 16);
            parts[0] = word;
            is_high = offset != 0;
        }
        let mut rest = &parts[..];
        self.in_pieces(access, address, parts.len() as u8, |this, piece| {
            let data;
            (data, rest) = rest.split_at(piece.words.into());
            let mut srcs: SmallVec<[Operand; 3]> = SmallVec::from_slice(&piece.address[..1]);
            srcs.extend(data.chunks(data.len() / piece.addresses).map(|data| this.in_vectors(data)));
            srcs.extend_from_slice(&piece.address[1..]);
            let op = if is_high { from_upper_half(piece.store) } else { piece.store };
            this.access(op, piece.access, &[], &srcs, piece.modifiers);
        });
    }

    /// Cuts a vector access of `words` words into instructions, and calls `emit` for each.
    fn in_pieces(&mut self, access: Access, address: Value, words: u8, mut emit: impl FnMut(&mut Self, Piece)) {
        let length = 4 * u32::from(words);
        let global = (access.space != Space::Shared).then(|| self.global_address(address, access.offset, length));
        let mut done = 0;
        while done < words {
            let skip = 4 * u32::from(done);
            let align = if skip == 0 { access.align } else { access.align.min(1 << skip.trailing_zeros()) };
            let access = Access { offset: access.offset.wrapping_add(skip as i32), align, ..access };
            let piece = match &global {
                Some(address) => {
                    let words = (words - done).min(4);
                    let (load, store) = global_ops(access.width, words);
                    let modifiers = address.modifiers(skip);
                    let address = [address.registers, address.extra].into();
                    Piece { load, store, words, addresses: 1, access, address, modifiers }
                }
                None => self.shared_piece(access, address, words - done),
            };
            done += piece.words;
            emit(self, piece);
        }
    }

    /// The widest shared-memory instruction that the alignment allows, for at most `wanted` words.
    fn shared_piece(&mut self, access: Access, address: Value, wanted: u8) -> Piece {
        use Isa::*;
        let (load, store, words, addresses) = match (access.width, wanted, access.align) {
            (Width::U8, ..) => (DsReadU8, DsWriteB8, 1, 1),
            (Width::I8, ..) => (DsReadI8, DsWriteB8, 1, 1),
            (Width::U16, ..) => (DsReadU16, DsWriteB16, 1, 1),
            (Width::I16, ..) => (DsReadI16, DsWriteB16, 1, 1),
            (_, 4.., 16..) => (DsReadB128, DsWriteB128, 4, 1),
            (_, 3, 16..) => (DsReadB96, DsWriteB96, 3, 1),
            (_, 4.., 8) => (DsRead2B64, DsWrite2B64, 4, 2),
            (_, 2.., 8..) => (DsReadB64, DsWriteB64, 2, 1),
            (_, 2.., 4) => (DsRead2B32, DsWrite2B32, 2, 2),
            _ => (DsReadB32, DsWriteB32, 1, 1),
        };
        let (address, modifiers) = if addresses == 1 {
            let address = self.shared_address(address, access.offset, 1, *self.hardware.lds_offsets().end());
            (address.registers, address.modifiers(0))
        } else {
            let element = 2 * i32::from(words);
            let address =
                self.shared_address(address, access.offset, 2 * element as u32, (PAIRED_REACH + 1) * element - 1);
            // The offsets count in elements. The whole address is aligned, but its constant term need not be, so the
            // remainder is added to the register.
            let first = address.offset / element;
            let odd = address.offset % element;
            let base = Bits::from(address.registers.tuple().expect("a shared address is in a register"));
            let base = self.displaced(base, odd.into());
            (self.in_vectors(&base), Modifiers { offset: first, offset1: first as u8 + 1, ..Modifiers::default() })
        };
        Piece { load, store, words, addresses, access, address: SmallVec::from_slice(&[address]), modifiers }
    }

    pub(super) fn atomic(
        &mut self,
        op: AtomicOp,
        ordering: Ordering,
        access: Access,
        args: &[Value],
        result: Option<Value>,
    ) {
        let ty = self.function.type_of(result.unwrap_or(args[args.len() - 1]));
        let words = self.words_of(ty);
        // A swap in shared memory whose result is dropped is selected as a store, and a store cannot acquire.
        let acquires = !matches!(ordering, Ordering::Relaxed | Ordering::Release);
        let must_read = op == AtomicOp::Load || (op == AtomicOp::Swap && access.space == Space::Shared && acquires);
        let is_wanted = result.is_some_and(|result| must_read || self.prescan.is_used(result));
        let mut operands: SmallVec<[Bits; 2]> = args[1..].iter().map(|&arg| self.bits(arg)).collect();
        let mut srcs: SmallVec<[Operand; 3]> = SmallVec::new();
        let (isa, address) = if access.space == Space::Shared {
            let takes_new_first = self.hardware.supports(Isa::DsCmpstoreB32);
            if takes_new_first {
                operands.reverse();
            }
            let address = self.shared_address(args[0], access.offset, 1, *self.hardware.lds_offsets().end());
            srcs.push(address.registers);
            srcs.extend(operands.iter().map(|bits| self.in_vectors(bits)));
            (super::atomics::shared(op, words, is_wanted, takes_new_first), address)
        } else {
            let address = self.global_address(args[0], access.offset, 1);
            let data: Parts = operands.iter().rev().flat_map(|bits| bits.iter().copied()).collect();
            srcs.push(address.registers);
            srcs.extend((!data.is_empty()).then(|| self.in_vectors(&data)));
            srcs.push(address.extra);
            (super::atomics::global(op, words), address)
        };
        let old = is_wanted.then(|| self.fresh(self.vector_class, words));
        let inst = Inst::new(
            Kind::Memory(isa, access, Some(ordering)),
            old.map(Operand::from).as_slice(),
            &srcs,
            self.location,
        );
        self.push(Inst { modifiers: address.modifiers(0), ..inst });
        if let Some((result, old)) = result.zip(old) {
            self.define(result, old.into());
        }
    }
}

/// One instruction's worth of a load or store.
struct Piece {
    load: Isa,
    store: Isa,
    words: u8,
    /// Two for a paired shared-memory instruction.
    addresses: usize,
    access: Access,
    /// The operand that goes before a store's data, and any that goes after.
    address: SmallVec<[Operand; 2]>,
    modifiers: Modifiers,
}

/// The form of a narrow store that takes its data from bit 16 on.
fn from_upper_half(store: Isa) -> Isa {
    match store {
        Isa::GlobalStoreByte => Isa::GlobalStoreByteD16Hi,
        Isa::GlobalStoreShort => Isa::GlobalStoreShortD16Hi,
        Isa::DsWriteB8 => Isa::DsWriteB8D16Hi,
        Isa::DsWriteB16 => Isa::DsWriteB16D16Hi,
        _ => unreachable!("{store:?} is no narrow store"),
    }
}

pub fn global_ops(width: Width, words: u8) -> (Isa, Isa) {
    use Isa::*;
    match (width, words) {
        (Width::U8, _) => (GlobalLoadUbyte, GlobalStoreByte),
        (Width::I8, _) => (GlobalLoadSbyte, GlobalStoreByte),
        (Width::U16, _) => (GlobalLoadUshort, GlobalStoreShort),
        (Width::I16, _) => (GlobalLoadSshort, GlobalStoreShort),
        (Width::Whole, 1) => (GlobalLoadDword, GlobalStoreDword),
        (Width::Whole, 2) => (GlobalLoadDwordx2, GlobalStoreDwordx2),
        (Width::Whole, 3) => (GlobalLoadDwordx3, GlobalStoreDwordx3),
        (Width::Whole, _) => (GlobalLoadDwordx4, GlobalStoreDwordx4),
    }
}
