//! Printing: a work-item reserves room in the print buffer with one atomic addition and stores a record there.
//!
//! The record's format is a table like any other, and the record names it by its distance from the buffer. So kernels
//! that share a file need no common numbering, and a `println!` that the optimiser removes leaves nothing behind.

use wavesmith_hsaco::{PrintBuffer, PrintFormat};

use super::leaf::Leaves;
use super::{Flow, Promoter};
use crate::ir::{
    Access, AtomicOp, Axis, IntCondition, Object, ObjectData, Op, Ordering, Sign, Space, Type, Value, Width,
};
use crate::mir::Expr;

const WORD_BYTES: usize = size_of::<u64>();

/// The objects that printing has added to the kernel.
#[derive(Default)]
pub(super) struct Printing<'a> {
    buffer: Option<Object>,
    tables: Vec<(&'a PrintFormat, Object)>,
}

impl<'a> Promoter<'a> {
    pub(super) fn print_expr(&mut self, format: &'a PrintFormat, exprs: &[Expr]) -> Flow<Leaves> {
        let mut values = Vec::new();
        for &expr in exprs {
            let leaves = self.evaluate(expr)?;
            for (leaf, kind) in leaves.into_iter().zip(self.kinds(self.source[expr].ty)?) {
                values.push(self.record(leaf, self.shapes.kinds[kind]).1);
            }
        }
        if values.len() != format.words() {
            return self.malformed("printed values that do not match their format");
        }
        let object = *self.printing.buffer.get_or_insert_with(|| self.function.objects.push(ObjectData::PrintBuffer));
        let access = |offset: usize| Access {
            space: Space::Global,
            object: Some(object),
            offset: offset as i32,
            align: WORD_BYTES as u16,
            width: Width::Whole,
            read_only: false,
            volatile: false,
            non_temporal: false,
        };
        let buffer = self.emit(Op::AddressOf(object), &[], Type::I64);
        let count = |this: &mut Self, counter: usize, amount: usize| {
            let amount = this.long(amount as u64);
            this.emit(Op::Atomic(AtomicOp::Add, Ordering::Relaxed, access(counter)), &[buffer, amount], Type::I64)
        };

        let size = WORD_BYTES * (PrintBuffer::HEADER_WORDS + values.len());
        let start = count(self, PrintBuffer::RESERVED, size);
        let end = self.immediate(Op::Add, start, (PrintBuffer::RECORDS + size) as u64);
        let limit = self.long(PrintBuffer::SIZE as u64);
        let fits = self.compare(IntCondition::LessOrEqual(Sign::Unsigned), end, limit);
        self.branch(fits, &mut |this, fits| {
            if fits {
                let header = this.record_header(format, buffer);
                let record = this.binary(Op::Add, buffer, start);
                for (index, &word) in header.iter().chain(&values).enumerate() {
                    this.push(Op::Store(access(PrintBuffer::RECORDS + WORD_BYTES * index)), &[record, word]);
                }
            } else {
                count(this, PrintBuffer::DROPPED, 1);
            }
            Ok(Leaves::new())
        })
    }

    fn record_header(&mut self, format: &'a PrintFormat, buffer: Value) -> [Value; PrintBuffer::HEADER_WORDS] {
        let known = self.printing.tables.iter().find(|(known, _)| std::ptr::eq(*known, format));
        let table = known.map(|&(_, table)| table).unwrap_or_else(|| {
            let table = self.function.objects.push(ObjectData::Table { bytes: Vec::new(), align: 4 });
            self.printing.tables.push((format, table));
            table
        });
        let address = self.emit(Op::AddressOf(table), &[], Type::I64);
        let distance = self.binary(Op::Sub, address, buffer);
        let distance = self.emit(Op::Low, &[distance], Type::I32);
        let zero = self.word(0);
        let local_id = Axis::ALL.into_iter().fold(zero, |packed, axis| {
            let id = self.emit(Op::LocalId(axis), &[], Type::I32);
            let id = self.immediate(Op::Shl, id, (axis as u32 * PrintBuffer::LOCAL_ID_BITS).into());
            self.binary(Op::Or, packed, id)
        });
        let [x, y, z] = Axis::ALL.map(|axis| self.emit(Op::GroupId(axis), &[], Type::I32));
        [[distance, local_id], [x, y], [z, zero]].map(|halves| self.emit(Op::Pair, &halves, Type::I64))
    }

    /// Fills in the formats' tables. This comes last, because a printed `&str` may be any string of the kernel.
    pub(super) fn fill_format_tables(&mut self) {
        for &(format, table) in &self.printing.tables {
            let texts = self.constants.texts.iter().map(|&text| text.to_owned()).collect();
            let bytes = PrintFormat { texts, ..format.clone() }.to_bytes();
            self.function.objects[table] = ObjectData::Table { bytes, align: 4 };
        }
    }
}
