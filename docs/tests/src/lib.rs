//! The examples of the README and the manual, as doctests: a module for each page.

#![cfg(doctest)]

include!(concat!(env!("OUT_DIR"), "/pages.rs"));
