//! `cargo wavesmith run`.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use clap::builder::{OsStringValueParser, TypedValueParser};
use wavesmith::__private::write_whole;
use wavesmith::{Arguments, Buffer, CodeObject, Device, Gpu, Grid, Report, SimulatorOptions};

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
    /// Run on the simulator, and print the estimated time, what limits it, and the costs of each source line
    #[arg(long)]
    profile: bool,
    /// The GPU to estimate for, such as mi300x or rx7900xtx [default: one with the file's target]
    #[arg(long, value_name = "NAME", requires = "profile")]
    gpu: Option<Gpu>,
    /// Run only a sample of the groups, so that any grid takes seconds. Nothing is written back
    #[arg(long, requires = "profile")]
    estimate_only: bool,
    /// Also write a page with the source beside its machine code, and a roofline plot
    #[arg(long, value_name = "FILE", requires = "profile")]
    html: Option<PathBuf>,
    /// Run on the simulator, and do not look for races or for reads of unwritten shared memory
    #[arg(long)]
    no_sanitize: bool,
    /// Print one JSON object, and send what the kernel prints to standard error
    #[arg(long)]
    json: bool,
    /// One for each explicit argument: u32:7, i32:, u64:, i64:, f32:, f64:, bytes:HEX, zeros:BYTES, or buf:PATH, a raw
    /// file that is written back after a run that succeeded
    #[arg(value_name = "ARG", value_parser = OsStringValueParser::new().try_map(Argument::parse))]
    arguments: Vec<Argument>,
}

fn extent(text: &str) -> Result<[usize; 3]> {
    let sizes = text.split(',').map(words::integer).collect::<Result<Vec<usize>, _>>()?;
    ensure!(sizes.len() <= 3, "there are at most three dimensions");
    Ok(std::array::from_fn(|axis| sizes.get(axis).copied().unwrap_or(1)))
}

/// The device memory behind the arguments.
#[derive(Default)]
struct Buffers {
    /// By canonical path, so that a file that is named twice is one buffer. Each is with the file's contents.
    files: BTreeMap<PathBuf, (Vec<u8>, Buffer<u8>)>,
    zeroed: Vec<Buffer<u8>>,
}

impl Buffers {
    fn of_file(&mut self, device: &Device, path: &Path) -> Result<*mut u8> {
        let file = path.canonicalize().with_context(|| format!("cannot read {}", path.display()))?;
        let (_, buffer) = match self.files.entry(file) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                let before = crate::read(path)?;
                let buffer = device.upload(&before)?;
                entry.insert((before, buffer))
            }
        };
        Ok(buffer.as_mut_ptr())
    }

    fn of_zeros(&mut self, device: &Device, bytes: usize) -> Result<*mut u8> {
        let buffer = device.zeros(bytes).with_context(|| format!("cannot make zeros:{bytes}"))?;
        Ok(self.zeroed.push_mut(buffer).as_mut_ptr())
    }

    /// The files that the kernel has changed, with their new contents.
    fn changed_files(&self) -> Result<Vec<(&Path, Vec<u8>)>> {
        let mut changed = Vec::new();
        for (path, (before, buffer)) in &self.files {
            changed.extend(Some((path.as_path(), buffer.to_vec()?)).filter(|(_, after)| after != before));
        }
        Ok(changed)
    }
}

impl Run {
    pub fn execute(&self, out: &mut impl Write) -> Result<()> {
        let code = crate::read_code_object(&self.file)?;
        let is_simulated = self.profile || self.no_sanitize;
        let device = if is_simulated { self.simulator(&code)? } else { Device::open_or_simulate(code.target())? };
        if self.json {
            device.print_to_stderr();
        }
        let function = device.load(code.bytes())?.function(&self.kernel)?;
        self.check_arguments(&code)?;

        let mut buffers = Buffers::default();
        let mut arguments = Arguments::new();
        arguments.dynamic_shared_bytes(self.dynamic_shared);
        for argument in &self.arguments {
            match &argument.value {
                Value::Integer { bytes, .. } | Value::Float(bytes) | Value::Bytes(bytes) => arguments.bytes(bytes),
                Value::Buffer(path) => arguments.value(buffers.of_file(&device, path)?),
                Value::Zeros(bytes) => arguments.value(buffers.of_zeros(&device, *bytes)?),
            };
        }
        self.check_page_is_no_input(&buffers)?;

        // SAFETY: the user vouches for the kernel, and the buffers outlive the run.
        let launch = || unsafe { function.launch(&device, Grid::new(self.groups, self.group_size), &arguments) };
        let report = if self.profile {
            Some(device.profile(launch)?)
        } else {
            launch()?;
            device.synchronize()?;
            None
        };

        let mut outputs = if self.estimate_only { Vec::new() } else { buffers.changed_files()? };
        outputs.extend(self.html.as_deref().zip(report.as_ref()).map(|(path, report)| (path, report.html().into())));
        signals::postponed(|| write_whole(&outputs))?;
        if self.json { self.print_json(&device, report, out) } else { self.print_text(&device, report, out) }
    }

    fn simulator(&self, code: &CodeObject) -> Result<Device> {
        let target = code.target();
        let default = Gpu::default_for(target);
        let gpu = self.gpu.unwrap_or(default);
        if !gpu.models(target) {
            bail!(
                "{} is for {target}, and {gpu} is a {}; build for that target, or pass `--gpu {default}`",
                self.file.display(),
                gpu.target()
            );
        }
        let options =
            SimulatorOptions::default().gpu(gpu).estimate_only(self.estimate_only).sanitize(!self.no_sanitize);
        Ok(Device::simulator_with(target, &options))
    }

    fn check_page_is_no_input(&self, buffers: &Buffers) -> Result<()> {
        let Some(page) = self.html.as_ref().and_then(|path| path.canonicalize().ok()) else { return Ok(()) };
        let is_input = buffers.files.contains_key(&page) || self.file.canonicalize().is_ok_and(|file| file == page);
        ensure!(!is_input, "`--html` would replace {}, which the run reads; name another file", page.display());
        Ok(())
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

    fn print_json(&self, device: &Device, report: Option<Report>, out: &mut impl Write) -> Result<()> {
        let mut object = serde_json::json!({
            "kernel": self.kernel,
            "target": device.target().to_string(),
            "simulated": device.is_simulator(),
        });
        if let Some(report) = report
            && let Some(profile) = device.last_profile()
        {
            let launch = report.launches().first();
            let limit = launch.and_then(|launch| launch.limit);
            object["instructions"] = profile.instructions.into();
            object["cycles"] = profile.cycles.into();
            object["seconds"] = report.time().as_secs_f64().into();
            object["gpu"] = report.modelled_gpu().map(|gpu| gpu.to_string()).into();
            object["limit"] = limit.map(|(limit, _)| limit.to_string()).into();
            object["limit_share"] = limit.map(|(_, share)| share).into();
            object["general_groups"] = launch.and_then(|launch| launch.general_groups).into();
        }
        Ok(writeln!(out, "{object}")?)
    }

    fn print_text(&self, device: &Device, report: Option<Report>, out: &mut impl Write) -> Result<()> {
        if let Some(report) = report
            && let Some(profile) = device.last_profile()
        {
            writeln!(out, "{report}\n")?;
            writeln!(out, "wave instructions executed  {}", profile.instructions)?;
            writeln!(out, "estimated cycles            {}", profile.cycles)?;
        }
        Ok(())
    }
}
