//! `cargo wavesmith run`.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::builder::{OsStringValueParser, TypedValueParser};
use wavesmith::__private::write_whole;
use wavesmith::{Arguments, CodeObject, Device, Grid};

use crate::argument::{Argument, Value};
use crate::{signals, words};

/// Launch one kernel of any compiler's code object, on the GPU or else on the simulator
#[derive(clap::Args)]
pub struct Run {
    /// The code object
    file: PathBuf,
    /// The kernel's name
    kernel: String,
    /// The number of groups
    #[arg(long, value_name = "X[,Y,Z]", value_parser = extent)]
    groups: [usize; 3],
    /// The work-items in each group
    #[arg(long, value_name = "X[,Y,Z]", value_parser = extent)]
    group_size: [usize; 3],
    /// Shared memory to add to what the kernel declares
    #[arg(long, value_name = "BYTES", default_value_t = 0, value_parser = words::integer::<u32>)]
    dynamic_shared: u32,
    /// Run on the simulator, and print the instructions executed and the estimated cycles
    #[arg(long)]
    profile: bool,
    /// Print one JSON object, and send what the kernel prints to standard error
    #[arg(long)]
    json: bool,
    /// One for each explicit argument: u32:7, i32:, u64:, i64:, f32:, f64:, bytes:HEX, or buf:PATH, a raw file that is
    /// written back after a run that succeeded
    #[arg(value_name = "ARG", value_parser = OsStringValueParser::new().try_map(Argument::parse))]
    arguments: Vec<Argument>,
}

fn extent(text: &str) -> Result<[usize; 3]> {
    let sizes = text.split(',').map(words::integer).collect::<Result<Vec<usize>, _>>()?;
    ensure!(sizes.len() <= 3, "there are at most three dimensions");
    Ok(std::array::from_fn(|axis| sizes.get(axis).copied().unwrap_or(1)))
}

impl Run {
    pub fn execute(&self, out: &mut impl Write) -> Result<()> {
        let code = crate::read_code_object(&self.file)?;
        let device =
            if self.profile { Device::simulator(code.target()) } else { Device::open_or_simulate(code.target())? };
        if self.json {
            device.print_to_stderr();
        }
        let function = device.load(code.bytes())?.function(&self.kernel)?;
        self.check_arguments(&code)?;

        // A file that is named twice is one buffer.
        let (mut buffers, mut arguments) = (BTreeMap::new(), Arguments::new());
        arguments.dynamic_shared_bytes(self.dynamic_shared);
        for argument in &self.arguments {
            match &argument.value {
                Value::Integer { bytes, .. } | Value::Float(bytes) | Value::Bytes(bytes) => arguments.bytes(bytes),
                Value::Buffer(path) => {
                    let file = path.canonicalize().with_context(|| format!("cannot read {}", path.display()))?;
                    let (_, buffer) = match buffers.entry(file) {
                        Entry::Occupied(entry) => entry.into_mut(),
                        Entry::Vacant(entry) => {
                            let before = crate::read(path)?;
                            let buffer = device.upload(&before)?;
                            entry.insert((before, buffer))
                        }
                    };
                    arguments.value(buffer.as_mut_ptr())
                }
            };
        }
        // SAFETY: the user vouches for the kernel, and the buffers outlive the run.
        unsafe { function.launch(&device, Grid::new(self.groups, self.group_size), &arguments) }?;
        device.synchronize()?;

        let mut changed = Vec::new();
        for (path, (before, buffer)) in &buffers {
            changed.extend(Some((path, buffer.to_vec()?)).filter(|(_, after)| after != before));
        }
        signals::postponed(|| write_whole(&changed))?;
        self.report(&device, out)
    }

    fn check_arguments(&self, code: &CodeObject) -> Result<()> {
        let parameters = code.typed_arguments(&self.kernel).unwrap_or_default();
        // The launch says more of a wrong count than the first argument that is out of place would.
        if parameters.len() != self.arguments.len() {
            return Ok(());
        }
        for (index, (argument, (layout, type_name))) in self.arguments.iter().zip(parameters).enumerate() {
            argument
                .check(layout, type_name)
                .with_context(|| format!("argument {} of `{}`", index + 1, self.kernel))?;
        }
        Ok(())
    }

    fn report(&self, device: &Device, out: &mut impl Write) -> Result<()> {
        let profile = device.last_profile().filter(|_| self.profile);
        if self.json {
            let mut object = serde_json::json!({
                "kernel": self.kernel,
                "target": device.target().to_string(),
                "simulated": device.is_simulator(),
            });
            if let Some(profile) = profile {
                object["instructions"] = profile.instructions.into();
                object["cycles"] = profile.cycles.into();
            }
            writeln!(out, "{object}")?;
        } else if let Some(profile) = profile {
            writeln!(out, "{} on {device}", self.kernel)?;
            writeln!(out, "wave instructions executed  {}", profile.instructions)?;
            writeln!(out, "estimated cycles            {}", profile.cycles)?;
        }
        Ok(())
    }
}
