//! The optimiser. `docs/optimiser.md` describes its passes.

mod dead;
mod facts;
mod node;
mod simplify;
mod survey;
mod thread;

pub use facts::Ranges;

use self::facts::Trends;
use self::simplify::Stage;
use crate::Error;
use crate::ir::{Access, Function, Value, Width};

#[derive(Clone, Copy, Debug)]
pub struct Settings {
    /// 32 or 64.
    pub wave_size: u32,
    /// Whether to verify the function after each pass.
    pub verify: bool,
}

/// Optimises a kernel as promotion leaves it.
pub fn optimize(f: &mut Function, settings: &Settings) -> Result<(), Error> {
    let mut pipeline = Pipeline { f, settings, stage: Stage::Source, trends: Trends::new() };
    // A walk uses what the one before it proved about loops.
    for _ in 0..3 {
        pipeline.run("thread", thread::thread_exits)?;
        pipeline.simplify()?;
    }
    Ok(())
}

/// Prepares an optimised and expanded kernel for instruction selection.
pub fn finish(f: &mut Function, settings: &Settings) -> Result<(), Error> {
    let mut pipeline = Pipeline { f, settings, stage: Stage::Expanded, trends: Trends::new() };
    pipeline.simplify()
}

struct Pipeline<'a> {
    f: &'a mut Function,
    settings: &'a Settings,
    stage: Stage,
    trends: Trends,
}

impl Pipeline<'_> {
    fn run<T>(&mut self, name: &str, pass: impl FnOnce(&mut Function) -> T) -> Result<T, Error> {
        let outcome = pass(self.f);
        if self.settings.verify {
            crate::ir::verify(self.f).map_err(|problem| Error::internal(&format!("the {name} pass"), problem))?;
        }
        Ok(outcome)
    }

    fn simplify(&mut self) -> Result<(), Error> {
        let (stage, wave_size, mut trends) = (self.stage, self.settings.wave_size, std::mem::take(&mut self.trends));
        self.run("simplify", |f| simplify::simplify(f, stage, wave_size, &mut trends))?;
        self.trends = trends;
        self.run("dead code", dead::remove_dead_code)
    }
}

/// How many bytes these values of an access take.
fn bytes_of(f: &Function, access: Access, values: &[Value]) -> u32 {
    let bytes = |&value: &Value| match access.width {
        Width::Whole => f.type_of(value).bytes(),
        Width::U8 | Width::I8 => 1,
        Width::U16 | Width::I16 => 2,
    };
    values.iter().map(bytes).sum()
}
