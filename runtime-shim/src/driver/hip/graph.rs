//! HIP's graphs, each a chain of launches and commands.
//!
//! They are built node by node, and not by HIP's stream capture. In HIP 5.2 a capture runs `hipModuleLaunchKernel` at
//! once, and in later releases it makes other threads' waits for the device fail.

use std::ptr;

use super::api::{self, KernelNode, MemsetNode, Pointer};
use super::{Hip, argument_pointers, created};
use crate::Error;
use crate::driver::{Command, Handle, Launch};

/// HIP follows a chain by recursion, so a longer one is split into several graphs.
const MOST_NODES: usize = 2048;

/// A graph that is ready to launch. It must not be dropped while it runs.
pub(crate) struct HipGraph {
    hip: Hip,
    /// The `hipGraph_t` of each part of the chain.
    parts: Vec<Handle>,
    /// The `hipGraphExec_t` of each part.
    executables: Vec<Handle>,
    /// HIP 5.2 does not copy a node's arguments, and reads them at each launch.
    arguments: Vec<NodeArguments>,
}

struct NodeArguments {
    _segment: Vec<u8>,
    /// The address in the segment of each explicit argument.
    pointers: Vec<usize>,
}

pub(crate) struct GraphBuilder {
    graph: HipGraph,
    nodes: usize,
    last_node: Handle,
}

/// Where a new node goes.
struct Place {
    part: Pointer,
    /// The node before it in that part, if any.
    before: Option<Pointer>,
}

impl GraphBuilder {
    pub fn new(hip: &Hip) -> GraphBuilder {
        let graph = HipGraph { hip: *hip, parts: Vec::new(), executables: Vec::new(), arguments: Vec::new() };
        GraphBuilder { graph, nodes: 0, last_node: Handle(0) }
    }

    pub fn add_launch(&mut self, launch: &Launch<'_>) -> Result<(), Error> {
        let segment = launch.arguments.to_vec();
        let pointers = argument_pointers(launch, &segment).into_iter().map(|pointer| pointer as usize).collect();
        let mut arguments = NodeArguments { _segment: segment, pointers };
        let node = KernelNode {
            group_size: launch.group_size,
            extra: ptr::null_mut(),
            function: launch.function.pointer(),
            groups: launch.groups,
            arguments: arguments.pointers.as_mut_ptr().cast(),
            shared_bytes: launch.dynamic_shared_bytes,
        };
        self.graph.arguments.push(arguments);
        // SAFETY: there is one pointer for each explicit argument, and they live as long as the graph.
        self.add(|hip, out, part, before| unsafe {
            call!(hip, hipGraphAddKernelNode(out, part, first_or_null(before), before.len(), &node))
        })
    }

    pub fn add_command(&mut self, command: Command) -> Result<(), Error> {
        match command {
            Command::Copy { from, to, size } => self.add(|hip, out, part, before| {
                let [from, to] = [from, to].map(|address| address as Pointer);
                let first = first_or_null(before);
                let direction = api::DEVICE_TO_DEVICE;
                // SAFETY: the graph and the nodes are alive, and nothing is copied yet.
                unsafe {
                    call!(hip, hipGraphAddMemcpyNode1D(out, part, first, before.len(), to, from, size, direction))
                }
            }),
            Command::Set(memset) => {
                let (element_size, value) = memset.byte().map_or((4, memset.word), |byte| (1, byte.into()));
                let width = memset.size / element_size as usize;
                let node =
                    MemsetNode { to: memset.to as Pointer, element_size, height: 1, pitch: memset.size, value, width };
                // SAFETY: the graph and the nodes are alive, and nothing is set yet.
                self.add(|hip, out, part, before| unsafe {
                    call!(hip, hipGraphAddMemsetNode(out, part, first_or_null(before), before.len(), &node))
                })
            }
        }
    }

    pub fn finish(self) -> Result<HipGraph, Error> {
        let mut graph = self.graph;
        for part in &graph.parts {
            // SAFETY: `out` is writable, and the places for a faulty node and a log are optional.
            let executable = created(|out| unsafe {
                call!(graph.hip, hipGraphInstantiate(out, part.pointer(), ptr::null_mut(), ptr::null_mut(), 0))
            })?;
            graph.executables.push(executable);
        }
        Ok(graph)
    }

    /// Has `create` make a node, given where to store it, its graph, and the nodes that it comes after.
    fn add(
        &mut self,
        create: impl FnOnce(&Hip, &mut Pointer, Pointer, &[Pointer]) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let Place { part, before } = self.next_place()?;
        self.last_node = created(|out| create(&self.graph.hip, out, part, before.as_slice()))?;
        self.nodes += 1;
        Ok(())
    }

    fn next_place(&mut self) -> Result<Place, Error> {
        if let Some(part) = self.graph.parts.get(self.nodes / MOST_NODES) {
            return Ok(Place { part: part.pointer(), before: Some(self.last_node.pointer()) });
        }
        // SAFETY: `out` is writable, and the flags must be 0.
        let part = created(|out| unsafe { call!(self.graph.hip, hipGraphCreate(out, 0)) })?;
        self.graph.parts.push(part);
        Ok(Place { part: part.pointer(), before: None })
    }
}

fn first_or_null(nodes: &[Pointer]) -> *const Pointer {
    nodes.first().map_or(ptr::null(), ptr::from_ref)
}

impl HipGraph {
    /// # Safety
    /// Each launch and command would be sound if it were queued now.
    pub unsafe fn launch(&self, queue: Handle) -> Result<(), Error> {
        // SAFETY: the caller vouches for the nodes.
        let launch = |part: &Handle| unsafe { call!(self.hip, hipGraphLaunch(part.pointer(), queue.pointer())) };
        self.executables.iter().try_for_each(launch)
    }
}

impl Drop for HipGraph {
    fn drop(&mut self) {
        // A drop has nobody to report to.
        for executable in &self.executables {
            // SAFETY: it is not running, and is not used again.
            let _ = unsafe { call!(self.hip, hipGraphExecDestroy(executable.pointer())) };
        }
        for part in &self.parts {
            // SAFETY: it is not used again.
            let _ = unsafe { call!(self.hip, hipGraphDestroy(part.pointer())) };
        }
    }
}
