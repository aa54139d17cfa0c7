//! Runs a kernel on the simulator directly, because a `Device` does not offer to skew its approximate instructions.

use wavesmith::prelude::*;
use wavesmith_sim::{Approximation, Dispatch, Heap, Module, Options};

pub const SKEWS: [Approximation; 2] = [Approximation::Smaller, Approximation::Larger];

/// A kernel of the form `fn(function: usize, rows: &mut [[f64; N]])`, with a work-item for each row.
pub struct Runner {
    heap: Heap,
    module: Module,
    name: String,
}

impl Runner {
    pub fn new(kernel: Kernel, target: &str) -> Runner {
        let heap = Heap::new();
        let module = Module::load(kernel.compile(target.parse().unwrap()).unwrap().bytes(), &heap).unwrap();
        Runner { heap, module, name: kernel.name() }
    }

    /// The rows as the kernel leaves them.
    pub fn run<const N: usize>(
        &self,
        function: usize,
        rows: &[[f64; N]],
        approximation: Approximation,
    ) -> Vec<[f64; N]> {
        let count = rows.len().next_multiple_of(64);
        let mut bytes: Vec<u8> = rows.as_flattened().iter().flat_map(|value| value.to_le_bytes()).collect();
        let address = self.heap.allocate((count * size_of::<[f64; N]>()) as u64).unwrap();
        self.heap.write(address, &bytes).unwrap();
        let dispatch = Dispatch {
            kernel: &self.name,
            groups: [count as u32 / 64, 1, 1],
            group_size: [64, 1, 1],
            arguments: &[function as u64, address, count as u64].map(u64::to_le_bytes).concat(),
            dynamic_shared_bytes: 0,
        };
        let mut options = Options::default();
        options.approximation = approximation;
        self.module.dispatch(&self.heap, &dispatch, &options).unwrap();
        self.heap.read(address, &mut bytes).unwrap();
        self.heap.free(address).unwrap();
        let values = Vec::from_iter(bytes.as_chunks().0.iter().map(|&bytes| f64::from_le_bytes(bytes)));
        values.as_chunks().0.to_vec()
    }
}
