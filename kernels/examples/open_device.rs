//! Names the device that `Device::open()` gives, or says why there is none.

fn main() -> Result<(), wavesmith::Error> {
    println!("{:#}", wavesmith::Device::open()?);
    Ok(())
}
