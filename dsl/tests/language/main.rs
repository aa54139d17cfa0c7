//! Device code against rustc's own build of the same functions, and the errors for what is not device code.

mod calls;
mod collections;
mod control;
mod cooperation;
mod data;
mod expansion;
mod harness;
mod maths;
mod integers;
mod iterators;
mod operators;
mod patterns;
mod refusals;
