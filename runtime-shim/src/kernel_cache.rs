//! The kernels that `launch` has compiled for one device.
//!
//! A program has a fixed number of kernels, so those without `#[constant]` parameters stay for as long as the device
//! does. The others are compiled once for each value, and only the most recently launched ones stay.
//!
//! The cache never unloads a module itself. It drops its [`Function`], and the module goes with its last owner: a launch
//! that is being made, or one whose panic record or print buffer has yet to be read. The driver then waits for the work
//! that uses the module.

use std::any::TypeId;
use std::num::NonZeroUsize;

use hashbrown::{DefaultHashBuilder, HashMap};
use lru::LruCache;
use parking_lot::{Mutex, RwLock};
use smallvec::SmallVec;
use wavesmith_isa::Target;

use crate::{DeviceCopy, Error, Function, Module, Stream, to_bytes};

/// How many compilations with constants a device keeps, of all its kernels together.
const CAPACITY: NonZeroUsize = NonZeroUsize::new(256).unwrap();

/// All that the code of a launch depends on, besides the device.
#[doc(hidden)]
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct KernelKey {
    instantiation: TypeId,
    bounds_checks: bool,
    /// The bytes of the constants, back to back and with zeros for padding. The instantiation fixes their sizes.
    constants: SmallVec<[u8; 48]>,
}

impl KernelKey {
    pub fn new(instantiation: TypeId, bounds_checks: bool) -> KernelKey {
        KernelKey { instantiation, bounds_checks, constants: SmallVec::new() }
    }

    /// Adds the value of the next `#[constant]` parameter. Fails if the type has no layout on the device.
    pub fn add_constant<T: DeviceCopy>(&mut self, value: &T) -> Result<(), Error> {
        self.constants.extend_from_slice(&to_bytes(std::slice::from_ref(value))?);
        Ok(())
    }
}

pub(crate) struct KernelCache {
    without_constants: RwLock<HashMap<KernelKey, Function>>,
    with_constants: Mutex<LruCache<KernelKey, Function, DefaultHashBuilder>>,
}

impl Default for KernelCache {
    fn default() -> KernelCache {
        KernelCache {
            without_constants: RwLock::default(),
            with_constants: Mutex::new(LruCache::with_hasher(CAPACITY, DefaultHashBuilder::default())),
        }
    }
}

impl KernelCache {
    fn find(&self, key: &KernelKey) -> Option<Function> {
        if key.constants.is_empty() {
            return self.without_constants.read().get(key).cloned();
        }
        self.with_constants.lock().get(key).cloned()
    }

    /// Gives the function that made room, if any. Dropping that may wait for the device, so no lock is held by then.
    fn insert(&self, key: KernelKey, function: Function) -> Option<Function> {
        if key.constants.is_empty() {
            return self.without_constants.write().insert(key, function);
        }
        self.with_constants.lock().push(key, function).map(|(_, displaced)| displaced)
    }
}

impl Stream {
    /// The function that this device keeps under `key`. If there is none, `compile` gives its code object and name.
    #[doc(hidden)]
    pub fn cached_function(
        &self,
        key: KernelKey,
        compile: impl FnOnce(Target) -> Result<(Vec<u8>, String), Error>,
    ) -> Result<Function, Error> {
        let context = &self.context;
        if let Some(function) = context.kernels.find(&key) {
            return Ok(function);
        }
        // Threads that race to be first each compile the same bytes, and none holds up the launches of other kernels.
        let (code_object, name) = compile(context.assured_target)?;
        if let Some(function) = context.kernels.find(&key) {
            return Ok(function);
        }
        let function = Module::load(context, &code_object)?.function(&name)?;
        if let Some(displaced) = context.kernels.insert(key, function.clone()) {
            // A launch keeps its module loaded until its panic record has been read. Without this, a program that never
            // waits would keep every module.
            context.failures.settle()?;
            drop(displaced);
        }
        Ok(function)
    }
}
