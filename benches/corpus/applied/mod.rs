//! The applied suite: steps of applications in images, learning, searching and sorting.

mod bitonic;
mod compact;
mod convolve;
mod crc32;
mod gemv_q8;
mod grey;
mod kmeans;
mod layer_norm;
mod max_pool;
mod particles;
mod search;
mod stencil;

use crate::suite::Builder;

/// In the order of the report.
pub const WORKLOADS: &[(&str, Builder)] = &[
    ("stencil", stencil::workload),
    ("kmeans", kmeans::workload),
    ("search", search::workload),
    ("grey", grey::workload),
    ("crc32", crc32::workload),
    ("particles", particles::workload),
    ("compact", compact::workload),
    ("max_pool", max_pool::workload),
    ("convolve", convolve::workload),
    ("gemv_q8", gemv_q8::workload),
    ("layer_norm", layer_norm::workload),
    ("bitonic", bitonic::workload),
];
