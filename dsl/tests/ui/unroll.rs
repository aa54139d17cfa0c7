use wavesmith::prelude::*;

#[device]
fn not_on_a_loop(x: &[u32]) -> u32 {
    #[unroll]
    let sum = x.iter().sum();
    sum
}

#[device]
#[unroll]
fn on_a_function() {}

#[device]
fn inside_the_loop() {
    for _ in 0..4 {
        #![unroll]
    }
}

#[device]
fn no_times() {
    #[unroll(0)]
    for _ in 0..4 {}
}

#[device]
fn no_literal<const N: usize>() {
    #[unroll(N)]
    for _ in 0..4 {}
}

#[kernel]
fn twice() {
    #[unroll]
    #[unroll(never)]
    for _ in 0..4 {}
}

fn main() {}
