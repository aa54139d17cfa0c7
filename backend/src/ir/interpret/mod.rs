//! Runs a whole dispatch on byte buffers. This is the reference for what the IR means.
//!
//! Groups run one after another, and so do the waves of a group, from barrier to barrier. The lanes of a wave run in
//! lock step: the first arm of an `if` before the second, and lanes that leave a construct wait at its end.

mod array;
mod image;
mod memory;
mod wave;

use super::{Function, Site};
pub use image::Image;
use memory::Memory;
use wave::Wave;

/// How a kernel is launched.
#[derive(Clone, Debug)]
pub struct Dispatch {
    pub groups: [u32; 3],
    pub group_size: [u32; 3],
    /// 32 or 64.
    pub wave_size: u32,
    /// The argument segment.
    pub arguments: Vec<u8>,
    pub images: Vec<Image>,
    /// How many instructions and exits all waves together may run.
    pub step_limit: u64,
    /// By how many times its documented error each approximation is off: -1, 0 or 1.
    pub skew: i32,
}

impl Dispatch {
    /// A row of groups, in waves of 64.
    pub fn new(groups: u32, group_size: u32, arguments: Vec<u8>) -> Dispatch {
        let groups = [groups, 1, 1];
        let group_size = [group_size, 1, 1];
        Dispatch { groups, group_size, wave_size: 64, arguments, images: Vec::new(), step_limit: 10_000_000, skew: 0 }
    }
}

/// Global memory, at an address of the caller's choice.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Buffer {
    pub address: u64,
    pub bytes: Vec<u8>,
}

/// A work-item that stopped at a panic.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Panic {
    pub global_id: [u32; 3],
    pub site: Site,
    pub values: Vec<u64>,
}

/// Why a dispatch has no meaning.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    #[error("the step limit was exceeded")]
    StepLimit,
    #[error("`{operation}` at {address:#x} is outside its object")]
    OutOfBounds { operation: String, address: u64 },
    #[error("`{operation}` at {address:#x} is not aligned as it claims")]
    Misaligned { operation: String, address: u64 },
    #[error("there is no image at {0:#x}")]
    NoImage(u64),
}

/// Runs a function that verifies, and returns every panic in order of work-item id.
pub fn interpret(function: &Function, dispatch: &Dispatch, buffers: &mut [Buffer]) -> Result<Vec<Panic>, Fault> {
    let memory = Memory::new(function, &dispatch.arguments, buffers);
    let mut machine = Machine { memory, panics: Vec::new(), steps_left: dispatch.step_limit };
    let items: u32 = dispatch.group_size.iter().product();
    for group in 0..dispatch.groups.iter().product() {
        machine.memory.scramble_shared();
        let start = |first_item| Wave::new(function, dispatch, coordinates(group, dispatch.groups), first_item);
        let mut waves: Vec<Wave> = (0..items).step_by(dispatch.wave_size as usize).map(start).collect();
        while !waves.iter().all(Wave::has_ended) {
            waves.iter_mut().try_for_each(|wave| wave.run_to_barrier(&mut machine))?;
        }
    }
    machine.panics.sort();
    Ok(machine.panics)
}

/// What the waves have in common.
struct Machine<'a> {
    memory: Memory<'a>,
    panics: Vec<Panic>,
    steps_left: u64,
}

fn coordinates(index: u32, [width, height, _]: [u32; 3]) -> [u32; 3] {
    [index % width, index / width % height, index / width / height]
}
