//! Promotion, judged by running its output in the interpreter.

mod builder;
mod operators;
mod random;
mod reference;
mod shape;
