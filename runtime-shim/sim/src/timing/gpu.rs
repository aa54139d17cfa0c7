//! The GPUs that the model knows, and their parameters. `docs/timing.md` gives the source of each.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use wavesmith_isa::{Generation, Target};

use super::estimate::Resource;

/// A product whose time the simulator can estimate. It parses from a name such as `mi300x` or `rx7900xtx`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Gpu(usize);

/// A name that is no [`Gpu`]'s.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("unknown GPU `{0}`; the known ones are {known}", known = SPECS.map(|spec| spec.name).join(", "))]
pub struct ParseGpuError(String);

impl Gpu {
    /// Every GPU that the model knows.
    pub fn all() -> impl ExactSizeIterator<Item = Gpu> + Clone {
        (0..SPECS.len()).map(Gpu)
    }

    /// The GPU that stands for `target` when nobody says: one with its processor, or else the nearest relative.
    pub fn default_for(target: Target) -> Gpu {
        let generation = target.chip().generation();
        let exact = Gpu::all().find(|gpu| gpu.spec().processor == target.processor());
        let relative = || Gpu::all().find(|gpu| gpu.spec().generation == generation);
        exact.or_else(relative).expect("each generation has a GPU")
    }

    /// Its processor.
    pub fn target(self) -> Target {
        self.spec().processor.parse().expect("a known target")
    }

    /// Whether it can time code for `target`: it has that processor, or is the default for it.
    pub fn models(self, target: Target) -> bool {
        self.spec().processor == target.processor() || self == Gpu::default_for(target)
    }

    /// The name under which it is sold.
    pub fn product(self) -> &'static str {
        self.spec().product
    }

    /// Its compute units. On RDNA two of them make a work-group processor.
    pub fn compute_units(self) -> u32 {
        self.spec().compute_units as u32
    }

    /// The size of its DRAM.
    pub fn memory_bytes(self) -> u64 {
        self.spec().memory_gib << 30
    }

    /// The clock that the model assumes, in cycles a second.
    pub fn clock(self) -> f64 {
        self.spec().megahertz * 1e6
    }

    /// What each of many queued launches takes beyond the time of its groups.
    pub fn launch_time(self) -> Duration {
        Duration::from_nanos(self.spec().launch_nanoseconds)
    }

    /// The nominal bandwidth of its DRAM, in bytes a second.
    pub fn peak_dram_bytes(self) -> f64 {
        self.spec().dram.peak * 1e9
    }

    pub(crate) fn spec(self) -> &'static Spec {
        &SPECS[self.0]
    }
}

impl FromStr for Gpu {
    type Err = ParseGpuError;

    fn from_str(name: &str) -> Result<Gpu, ParseGpuError> {
        Gpu::all().find(|gpu| gpu.spec().name.eq_ignore_ascii_case(name)).ok_or_else(|| ParseGpuError(name.into()))
    }
}

impl fmt::Display for Gpu {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.spec().name)
    }
}

impl fmt::Debug for Gpu {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// Latencies are in cycles, from the issue of a load to the use of its result, on an idle GPU.
#[derive(Clone, Copy)]
pub(crate) struct Spec {
    name: &'static str,
    product: &'static str,
    memory_gib: u64,
    processor: &'static str,
    generation: Generation,
    pub compute_units: u64,
    pub megahertz: f64,
    /// Of each compute unit.
    pub vector_cache_kib: u64,
    pub vector_cache_latency: u64,
    pub instruction_cache_kib: u64,
    /// The caches that compute units share, nearest first.
    pub caches: &'static [SharedCache],
    pub dram: Dram,
    /// Until the L2 cache has acknowledged a store.
    pub store_latency: u64,
    /// From the end of a group to the first instruction of the group that takes its place.
    pub dispatch_latency: u64,
    /// The waves that the whole GPU can start in a cycle.
    pub waves_per_cycle: f64,
    launch_nanoseconds: u64,
    /// The share of the peak rate of arithmetic that the power limit allows.
    pub sustained_arithmetic: f64,
}

impl Spec {
    /// The compute units in a *unit*: the four SIMDs to which a group is given.
    pub fn compute_units_in_unit(&self) -> u64 {
        if self.generation == Generation::Gfx9 { 1 } else { 2 }
    }

    pub fn units(&self) -> u64 {
        self.compute_units / self.compute_units_in_unit()
    }

    /// The place of the L2 cache in `caches`.
    pub fn l2_level(&self) -> usize {
        self.caches.iter().position(|cache| cache.resource == Resource::L2Cache).expect("every GPU has an L2 cache")
    }
}

/// The most shared caches that a GPU has, and DRAM.
pub(crate) const LEVELS: usize = 4;

#[derive(Clone, Copy)]
pub(crate) struct SharedCache {
    pub resource: Resource,
    /// How many there are, each for its own compute units, and the size of one.
    pub instances: u64,
    pub kib: u64,
    /// What a miss fetches.
    pub line_bytes: u64,
    pub latency: u64,
    /// Of all instances together.
    pub bytes_per_cycle: f64,
    /// Whether a range of addresses falls on its sets at random, so that misses begin before it is full.
    pub scatters: bool,
}

/// Rates are in GB/s.
#[derive(Clone, Copy)]
pub(crate) struct Dram {
    pub peak: f64,
    /// What is sustained with reads alone, with as many writes as reads, and with writes alone.
    pub sustained: [f64; 3],
    pub latency: u64,
    /// What queueing adds to the latency at half of the sustained rate.
    pub queueing: f64,
}

const fn cache(resource: Resource, instances: u64, kib: u64, latency: u64, bytes_per_cycle: f64) -> SharedCache {
    SharedCache { resource, instances, kib, line_bytes: 128, latency, bytes_per_cycle, scatters: false }
}

const MI100: Spec = Spec {
    name: "mi100",
    product: "Instinct MI100",
    memory_gib: 32,
    processor: "gfx908",
    generation: Generation::Gfx9,
    compute_units: 120,
    megahertz: 1502.0,
    vector_cache_kib: 16,
    vector_cache_latency: 133,
    instruction_cache_kib: 32,
    caches: &[SharedCache { line_bytes: 64, scatters: true, ..cache(Resource::L2Cache, 1, 8 << 10, 264, 1850.0) }],
    dram: Dram { peak: 1228.0, sustained: [850.0, 820.0, 900.0], latency: 543, queueing: 20.0 },
    store_latency: 400,
    dispatch_latency: 110,
    waves_per_cycle: 2.0,
    launch_nanoseconds: 1500,
    sustained_arithmetic: 1.0,
};

const MI210: Spec = Spec {
    name: "mi210",
    product: "Instinct MI210",
    memory_gib: 64,
    processor: "gfx90a",
    compute_units: 104,
    megahertz: 1700.0,
    vector_cache_latency: 128,
    caches: &[SharedCache { scatters: true, ..cache(Resource::L2Cache, 1, 8 << 10, 250, 2900.0) }],
    dram: Dram { peak: 1638.0, sustained: [1380.0, 1360.0, 1510.0], latency: 585, queueing: 60.0 },
    ..MI100
};

const MI250X: Spec = Spec {
    name: "mi250x",
    product: "Instinct MI250X, one die",
    compute_units: 110,
    dram: Dram { sustained: [1260.0, 1240.0, 1380.0], ..MI210.dram },
    ..MI210
};

const MI300X: Spec = Spec {
    name: "mi300x",
    product: "Instinct MI300X",
    memory_gib: 192,
    processor: "gfx942",
    compute_units: 304,
    megahertz: 2100.0,
    vector_cache_kib: 32,
    vector_cache_latency: 118,
    instruction_cache_kib: 64,
    caches: &[
        cache(Resource::L2Cache, 8, 4 << 10, 213, 13150.0),
        cache(Resource::LastCache, 1, 256 << 10, 457, 5600.0),
    ],
    dram: Dram { peak: 5300.0, sustained: [4250.0, 4000.0, 4800.0], latency: 830, queueing: 60.0 },
    store_latency: 330,
    waves_per_cycle: 8.0,
    sustained_arithmetic: 0.59,
    ..MI210
};

const MI355X: Spec = Spec {
    name: "mi355x",
    product: "Instinct MI355X",
    memory_gib: 288,
    processor: "gfx950",
    compute_units: 256,
    megahertz: 2400.0,
    dram: Dram { peak: 8000.0, sustained: [6400.0, 6050.0, 7250.0], ..MI300X.dram },
    sustained_arithmetic: 0.64,
    ..MI300X
};

const RX6900XT: Spec = Spec {
    name: "rx6900xt",
    product: "Radeon RX 6900 XT",
    memory_gib: 16,
    processor: "gfx1030",
    generation: Generation::Gfx10,
    compute_units: 80,
    megahertz: 2560.0,
    vector_cache_kib: 16,
    vector_cache_latency: 73,
    instruction_cache_kib: 32,
    caches: &[
        cache(Resource::ArrayCache, 8, 128, 123, 4096.0),
        cache(Resource::L2Cache, 1, 4 << 10, 221, 2020.0),
        cache(Resource::LastCache, 1, 128 << 10, 423, 765.0),
    ],
    dram: Dram { peak: 512.0, sustained: [505.0, 457.0, 500.0], latency: 560, queueing: 10.0 },
    store_latency: 221,
    dispatch_latency: 20,
    waves_per_cycle: 4.0,
    launch_nanoseconds: 3000,
    sustained_arithmetic: 1.0,
};

const RX7900XTX: Spec = Spec {
    name: "rx7900xtx",
    product: "Radeon RX 7900 XTX",
    memory_gib: 24,
    processor: "gfx1100",
    generation: Generation::Gfx11,
    compute_units: 96,
    megahertz: 2300.0,
    vector_cache_kib: 32,
    caches: &[
        cache(Resource::ArrayCache, 12, 256, 123, 6144.0),
        cache(Resource::L2Cache, 1, 6 << 10, 221, 3030.0),
        cache(Resource::LastCache, 1, 96 << 10, 345, 1400.0),
    ],
    dram: Dram { peak: 960.0, sustained: [945.0, 855.0, 935.0], ..RX6900XT.dram },
    waves_per_cycle: 6.0,
    ..RX6900XT
};

const RX9070XT: Spec = Spec {
    name: "rx9070xt",
    product: "Radeon RX 9070 XT",
    memory_gib: 16,
    processor: "gfx1201",
    generation: Generation::Gfx12,
    compute_units: 64,
    megahertz: 2970.0,
    caches: &[cache(Resource::L2Cache, 1, 8 << 10, 221, 4040.0), cache(Resource::LastCache, 1, 64 << 10, 445, 930.0)],
    dram: Dram { peak: 640.0, sustained: [630.0, 570.0, 625.0], latency: 650, ..RX6900XT.dram },
    waves_per_cycle: 4.0,
    ..RX7900XTX
};

/// The first with a processor is its default, and the first of a generation stands for that generation's others.
const SPECS: [Spec; 8] = [MI100, MI210, MI250X, MI300X, MI355X, RX6900XT, RX7900XTX, RX9070XT];
