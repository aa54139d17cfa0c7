//! Device code against rustc's own build of the same functions, and the errors for what is not device code.

mod addresses;
mod callbacks;
mod calls;
mod captures;
mod chains;
mod collections;
mod constants;
mod control;
mod cooperation;
mod data;
mod expansion;
mod fuzz;
mod harness;
mod integers;
mod iterators;
mod maths;
mod operators;
mod patterns;
mod programs;
mod reductions;
mod refusals;
mod resolution;
mod rustc;
mod shared_in_loops;
