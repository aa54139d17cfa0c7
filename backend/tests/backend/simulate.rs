//! Runs a code object on the strict simulator, over buffers that the test owns.

use wavesmith_backend::ir::Image;
use wavesmith_hsaco::{PanicFlag, PanicRecord};
use wavesmith_isa::Target;
use wavesmith_sim::{Approximation, Dispatch, Heap, Module, Texture};

pub type Attempt<T> = Result<T, Box<dyn std::error::Error>>;

/// The work-item, the line and the message.
pub type Panic = ([u32; 3], u32, String);

pub struct Run<'a> {
    pub kernel: &'a str,
    pub images: &'a [Image],
    pub groups: [u32; 3],
    pub group_size: [u32; 3],
    pub step_limit: u64,
    /// Which way the approximate instructions err.
    pub skew: i32,
}

impl Run<'_> {
    /// `arguments` is given the addresses of the buffers and then of the images. Returns the one panic that machine
    /// code records.
    pub fn simulate(
        &self,
        code: &[u8],
        buffers: &mut [Vec<u8>],
        arguments: impl FnOnce(&[u64]) -> Vec<u8>,
    ) -> Attempt<Option<Panic>> {
        let heap = Heap::new();
        let module = Module::load(code, &heap)?;
        let Run { kernel, images, groups, group_size, step_limit, skew } = *self;
        let textures = images.iter().map(|image| upload_image(&heap, image, module.object().target()));
        let addresses =
            buffers.iter().map(|bytes| upload(&heap, bytes)).chain(textures).collect::<Attempt<Vec<_>>>()?;
        let dispatch =
            Dispatch { kernel, groups, group_size, arguments: &arguments(&addresses), dynamic_shared_bytes: 0 };
        let mut options = wavesmith_sim::Options::default();
        (options.step_limit, options.parallel) = (step_limit, false);
        options.approximation =
            [Approximation::Smaller, Approximation::Nearest, Approximation::Larger][(skew + 1) as usize];
        // A host may give the module a flag or not, so about half of the runs do.
        let pointer =
            module.global(PanicFlag::SYMBOL).filter(|_| code.iter().fold(0, |parity, byte| parity ^ byte) % 2 == 0);
        let flag = heap.allocate(4)?;
        if let Some(pointer) = &pointer {
            heap.write(pointer.start, &flag.to_le_bytes())?;
        }
        module.dispatch(&heap, &dispatch, &options)?;

        for (bytes, address) in buffers.iter_mut().zip(addresses) {
            heap.read(address, bytes)?;
        }
        let mut record = [0; PanicRecord::SIZE];
        if let Some(place) = module.global(PanicRecord::SYMBOL) {
            heap.read(place.start, &mut record)?;
        }
        let mut site = [0; 4];
        heap.read(flag, &mut site)?;
        if pointer.is_some() && site != record[PanicRecord::SITE..][..4] {
            return Err(format!("the panic flag is {site:?}, and the record {record:?}").into());
        }
        Ok(module.object().decode_panic(&record)?.map(|panic| (panic.global_id, panic.line, panic.message)))
    }
}

fn upload(heap: &Heap, bytes: &[u8]) -> Attempt<u64> {
    let address = heap.allocate(bytes.len() as u64)?;
    heap.write(address, bytes)?;
    Ok(address)
}

fn upload_image(heap: &Heap, &Image { width, ref texels, .. }: &Image, target: Target) -> Attempt<u64> {
    let (height, pitch) = (texels.len() as u32 / width, width.next_multiple_of(Texture::PITCH_ALIGNMENT));
    let rows = texels.chunks(width as usize).flat_map(|row| row.iter().cycle().take(pitch as usize));
    let address = upload(heap, &Vec::from_iter(rows.flatten().flat_map(|channel| channel.to_le_bytes())))?;
    upload(heap, &Texture { address, width, height, pitch, linear: false, normalized: true }.descriptors(target))
}

/// One of the interpreter's panics, as the host would report it.
pub fn describe(function: &wavesmith_backend::ir::Function, panic: &wavesmith_backend::ir::Panic) -> Panic {
    let site = &function.sites[panic.site];
    let fill = |text: String, (index, value): (usize, &u64)| text.replace(&format!("{{{index}}}"), &value.to_string());
    (panic.global_id, site.location.line, panic.values.iter().enumerate().fold(site.message.clone(), fill))
}
