//! `cargo wavesmith inspect`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use clap::builder::styling::Style;
use wavesmith::Resources;

const BOLD: Style = Style::new().bold();

/// Show each kernel's arguments, registers, occupancy and shared memory, in any compiler's code object
#[derive(clap::Args)]
pub struct Inspect {
    /// The code object
    file: PathBuf,
    /// Show the code too, in LLVM's syntax
    #[arg(long)]
    code: bool,
}

impl Inspect {
    pub fn execute(&self, out: &mut impl Write) -> Result<()> {
        let code = crate::read_code_object(&self.file)?;
        writeln!(out, "{}: {}, {} bytes", self.file.display(), code.target(), code.bytes().len())?;
        code.kernels().iter().try_for_each(|kernel| describe(kernel, out))?;
        if self.code {
            write!(out, "\n{}", code.assembly())?;
        }
        Ok(())
    }
}

fn describe(kernel: &Resources, out: &mut impl Write) -> Result<()> {
    writeln!(out, "\n{BOLD}{}{BOLD:#}", kernel.name.escape_debug())?;
    match kernel.group_size {
        Some([x, y, z]) => writeln!(out, "  group size      {x} x {y} x {z}"),
        None => writeln!(out, "  group size      up to {}", kernel.max_group_size),
    }?;
    writeln!(out, "  registers       {} VGPRs, {} SGPRs", kernel.vgprs, kernel.sgprs)?;
    writeln!(out, "  occupancy       {} waves of {} per SIMD", kernel.occupancy, kernel.wave_size)?;
    writeln!(out, "  shared memory   {} bytes", kernel.shared_bytes)?;
    writeln!(out, "  private memory  {} bytes", kernel.private_bytes)?;
    writeln!(out, "  code            {} bytes", kernel.code_bytes)?;
    writeln!(out, "  arguments       offset  size  kind     name")?;
    for argument in &kernel.arguments {
        let kind = if argument.is_pointer { "pointer" } else { "value" };
        let row = format!("{:24}{:6}  {kind:7}  {}", argument.offset, argument.size, argument.name.escape_debug());
        writeln!(out, "{}", row.trim_end())?;
    }
    Ok(())
}
