//! The local arrays of one wave. An access is held to the indices that its subscript admits.

use cranelift_entity::SecondaryMap;

use super::Fault;
use crate::ir::{Array, Function, Op, Width};

/// For each array, the elements of each lane in turn. An array has none until it is first written.
#[derive(Default)]
pub(super) struct Arrays(SecondaryMap<Array, Vec<u64>>);

impl Arrays {
    /// Runs a fill, a read or a write for one lane.
    pub fn access(
        &mut self,
        function: &Function,
        op: Op,
        lane: usize,
        args: &[u64],
        results: &mut [u64],
    ) -> Result<(), Fault> {
        let array = op.array().expect("an operation on an array");
        let data = function.arrays[array];
        let length = data.length as usize;
        self.0[array].resize(64 * length, 0);
        let elements = &mut self.0[array][lane * length..][..length];
        let as_element = |&bits: &u64| match data.width {
            Width::Whole => bits,
            Width::U8 => (bits as u8).into(),
            Width::U16 => (bits as u16).into(),
            Width::I8 => (bits as i8 as u32).into(),
            Width::I16 => (bits as i16 as u32).into(),
        };
        let (Op::ArrayGet(subscript) | Op::ArraySet(subscript)) = op else {
            elements.iter_mut().zip(args.iter().cycle()).for_each(|(element, bits)| *element = as_element(bits));
            return Ok(());
        };
        let index = args[0];
        if !subscript.admits(index) {
            return Err(Fault::OutOfBounds { operation: op.to_string(), address: index });
        }
        let elements = &mut elements[subscript.first as usize + index as usize..];
        results.copy_from_slice(&elements[..results.len()]);
        elements.iter_mut().zip(&args[1..]).for_each(|(element, bits)| *element = as_element(bits));
        Ok(())
    }
}
