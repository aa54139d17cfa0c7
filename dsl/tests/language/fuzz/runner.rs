// A part of every generated program: it runs a case and prints the line that `batch.rs` reads.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;

use wavesmith::prelude::*;
use wavesmith::{Error, ErrorKind};

enum Problem {
    Error(Error),
    Mismatch(String),
}

impl From<Error> for Problem {
    fn from(error: Error) -> Problem {
        Problem::Error(error)
    }
}

/// Where the host last panicked, as `file:line:`.
static PANIC: Mutex<String> = Mutex::new(String::new());

fn require_equal<T: PartialEq + std::fmt::Debug>(what: &str, found: &[T], expected: &[T]) -> Result<(), Problem> {
    assert_eq!(found.len(), expected.len());
    match (0..found.len()).find(|&at| found[at] != expected[at]) {
        Some(at) => Err(Problem::Mismatch(format!("{what}[{at}] is {:?}, not {:?}", found[at], expected[at]))),
        None => Ok(()),
    }
}

fn report(index: usize, run: fn() -> Result<(), Problem>) {
    std::panic::set_hook(Box::new(|panic| {
        let location = panic.location().unwrap();
        *PANIC.lock().unwrap() = format!("{}:{}:", location.file(), location.line());
    }));
    let verdict = match catch_unwind(run) {
        Ok(Ok(())) => "agrees".to_owned(),
        Ok(Err(Problem::Error(error))) if error.kind() == ErrorKind::Compile => format!("is refused: {error}"),
        Ok(Err(Problem::Error(error))) => format!("fails: {error}"),
        Ok(Err(Problem::Mismatch(mismatch))) => format!("differs: {mismatch}"),
        Err(_) => format!("panics on the host at {}", PANIC.lock().unwrap()),
    };
    println!("{index} {}", verdict.replace('\n', " "));
}
