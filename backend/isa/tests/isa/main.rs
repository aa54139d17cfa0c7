mod random;
mod round_trip;
mod rules;
mod targets;
mod unsupported;

use wavesmith_isa::Target;

fn target(name: &str) -> Target {
    name.parse().unwrap()
}

/// Every column and feature of the instruction table, and both wave sizes.
fn families() -> [Target; 15] {
    let names = "gfx900 gfx904 gfx906 gfx908 gfx90a gfx942 gfx950 gfx1010 gfx1012:wave64 gfx1030 gfx1030:wave64 \
        gfx1100 gfx1151:wave64 gfx1201 gfx1200:wave64";
    names.split(' ').map(target).collect::<Vec<_>>().try_into().unwrap()
}
