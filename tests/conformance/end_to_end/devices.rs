//! Several devices and several threads at once, and what a device keeps between launches.

use std::sync::Barrier;
use std::sync::atomic::AtomicUsize;

use wavesmith::__private::{DeviceType, HostCopy, Ty, TypeTable};
use wavesmith::prelude::*;
use wavesmith::{Error, ErrorKind};
use wavesmith_benches::Suite;
use wavesmith_harness::{Outcome, assert_error, on_one_chip, one_group, output, per_lane, target};
use wavesmith_kernels::{inclusive_scan, sum};

#[kernel]
fn multiples(factors: &[u32], index: usize, out: &mut [u32]) {
    out[global_id().x] = factors[index] * global_id().x as u32;
}

/// What `work(0)`, `work(1)` and so on give, each in a thread of its own, all starting together.
fn at_once<R: Send>(threads: usize, work: impl Fn(usize) -> Result<R, Error> + Sync) -> Result<Vec<R>, Error> {
    let (start, work) = (&Barrier::new(threads), &work);
    std::thread::scope(|scope| {
        let spawn = |thread| {
            scope.spawn(move || {
                start.wait();
                work(thread)
            })
        };
        Vec::from_iter((0..threads).map(spawn)).into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

#[test]
fn threads_that_compile_at_once_get_the_same_bytes() -> Outcome {
    let mut kernels = Suite::Core.kernels(|name| ["zaxpy", "reduce", "spmv"].contains(&name));
    kernels.push(multiples::kernel());
    let jobs = Vec::from_iter(
        ["gfx942", "gfx1201"].into_iter().flat_map(|name| kernels.iter().map(move |&kernel| (kernel, target(name)))),
    );
    // Each thread starts at another job, so that none has the history of another.
    let results = at_once(jobs.len(), |thread| {
        let mut files = vec![Vec::new(); jobs.len()];
        for job in (thread..jobs.len()).chain(0..thread) {
            files[job] = jobs[job].0.compile(jobs[job].1)?.bytes().to_vec();
        }
        Ok(files)
    })?;
    for (job, (kernel, target)) in jobs.iter().enumerate() {
        let alone = kernel.compile(*target)?;
        assert!(results.iter().all(|files| files[job] == alone.bytes()), "{kernel:?} for {target}");
    }
    Ok(())
}

#[test]
fn threads_that_launch_at_once_get_their_own_results() {
    on_one_chip(|device| {
        let factors = device.upload(&Vec::from_iter(1..=8))?;
        let results = at_once(factors.len(), |thread| {
            let (stream, mut values) = (device.stream()?, device.zeros(64)?);
            multiples::launch(&stream, one_group(), &factors, thread, &mut values)?;
            let total = sum(device, &values)?;
            inclusive_scan(device, &mut values)?;
            Ok((total, values.to_vec()?))
        })?;
        for (result, factor) in results.into_iter().zip(1..) {
            assert_eq!(result, (factor * 2016, per_lane(|i| factor * (i * (i + 1) / 2) as u32)));
        }
        Ok(())
    });
}

#[test]
fn a_panic_is_reported_whole_while_another_thread_launches_the_kernel() {
    on_one_chip(|device| {
        let factors = device.upload(&[1, 2, 3])?;
        let reports = at_once(2, |thread| {
            let mut values = device.zeros(64)?;
            let mut run = |_| {
                multiples::launch(device, one_group(), &factors, 7 * thread, &mut values)
                    .and(device.synchronize())
                    .err()
            };
            Ok(Vec::from_iter((0..200).filter_map(&mut run)))
        })?;
        let reports = Vec::from_iter(reports.iter().flatten().map(Error::to_string));
        assert!(
            !reports.is_empty() && reports.iter().all(|it| it.contains("the len is 3 but the index is 7")),
            "{reports:?}"
        );
        Ok(())
    });
}

#[test]
fn devices_work_side_by_side() -> Outcome {
    let devices = if std::env::var_os("WAVESMITH_DEVICE").is_some() && !Device::open()?.is_simulator() {
        // A chip that is not supported may sit beside the one that is being checked.
        let is_supported =
            |gpu: &Result<Device, Error>| !matches!(gpu, Err(error) if error.kind() == ErrorKind::Target);
        (0..Device::gpu_count()?).map(Device::gpu).filter(is_supported).collect::<Result<_, _>>()?
    } else {
        Vec::from_iter(["gfx906", "gfx1030"].map(|name| Device::simulator(target(name))))
    };
    devices.iter().for_each(|device| println!("on {device}"));
    let factors = devices.iter().zip(2..).map(|(device, factor)| device.upload(&[factor]));
    let factors = factors.collect::<Result<Vec<_>, _>>()?;
    let expected = Vec::from_iter((2..).take(devices.len()).map(|factor| per_lane(|i| factor * i as u32)));

    // One thread goes back and forth between them, and only the first device's kernel panics.
    let mut outputs = devices.iter().map(|device| device.zeros(64)).collect::<Result<Vec<_>, _>>()?;
    for (index, out) in outputs.iter_mut().enumerate() {
        multiples::launch(&devices[index], one_group(), &factors[index], 0, out)?;
    }
    multiples::launch(&devices[0], one_group(), &factors[0], 1, &mut outputs[0])?;
    for other in &devices[1..] {
        other.synchronize()?;
        let mixed = multiples::launch(other, one_group(), &factors[0], 0, &mut other.zeros(64)?);
        assert_error(mixed, ErrorKind::InvalidArgument, &["another device"]);
    }
    assert_error(devices[0].synchronize(), ErrorKind::Panic, &["the len is 1 but the index is 1"]);
    assert_eq!(outputs.iter().map(|out| out.to_vec()).collect::<Result<Vec<_>, _>>()?, expected);

    let in_threads = at_once(devices.len(), |index| {
        output(&devices[index], 64, |out| multiples::launch(&devices[index], one_group(), &factors[index], 0, out))
    })?;
    assert_eq!(in_threads, expected);
    Ok(())
}

#[test]
fn only_the_first_launch_compiles() {
    static COMPILATIONS: AtomicUsize = AtomicUsize::new(0);

    /// The compiler asks a type to describe itself once for each kernel that it compiles.
    #[derive(Clone, Copy)]
    struct Witness<const INSTANCE: u8>;
    // SAFETY: it has no bytes.
    unsafe impl<const INSTANCE: u8> HostCopy for Witness<INSTANCE> {}
    impl<const INSTANCE: u8> DeviceType for Witness<INSTANCE> {
        fn describe(types: &mut TypeTable) -> Ty {
            COMPILATIONS.fetch_add(1, Ordering::Relaxed);
            <()>::describe(types)
        }
    }

    #[kernel]
    fn count<T: DeviceCopy>(_witness: T, launches: &mut u32) {
        *launches += 1;
    }

    on_one_chip(|device| {
        let (grid, mut launches) = (Grid::new(1, 1), device.zeros(1)?);
        let compilations = || COMPILATIONS.swap(0, Ordering::Relaxed);
        count::launch::<Witness<0>>(device, grid, Witness, &mut launches)?;
        assert_eq!(compilations(), 1);
        count::launch::<Witness<1>>(device, grid, Witness, &mut launches)?;
        assert_eq!(compilations(), 1);
        for stream in [&*device.clone(), &device.stream()?] {
            count::launch::<Witness<0>>(stream, grid, Witness, &mut launches)?;
            count::launch::<Witness<1>>(stream, grid, Witness, &mut launches)?;
        }
        assert_eq!((compilations(), launches.to_vec()?), (0, vec![6]));
        Ok(())
    });
}

/// Two GPUs if there are two, else one of them twice, or two simulators; and then one of those with a simulator.
fn pairs() -> Result<[[Device; 2]; 3], Error> {
    let simulator = || Device::simulator(target("gfx1030"));
    let [first, second] = match std::env::var_os("WAVESMITH_DEVICE").map(|_| Device::open()).transpose()? {
        Some(device) if !device.is_simulator() => {
            [0, 1].map(|index| Device::gpu(index).unwrap_or_else(|_| device.clone()))
        }
        _ => [Device::simulator(target("gfx906")), simulator()],
    };
    println!("on {first}\non {second}");
    Ok([[first.clone(), second.clone()], [first, simulator()], [simulator(), second]])
}

#[test]
fn a_copy_between_devices_is_ordered_with_both() -> Outcome {
    for [first, second] in pairs()? {
        let factors = first.upload(&Vec::from_iter(0..6))?;
        let mut copies = Vec::new();
        for index in 0..factors.len() {
            let (mut source, mut copy) = (first.zeros(64)?, second.zeros(65)?);
            multiples::launch(&first, one_group(), &factors, index, &mut source)?;
            second.copy_from_peer(&source, copy.slice_mut(1..)?)?;
            source.fill(7)?;
            copies.push(copy);
        }
        for (factor, copy) in (0..).zip(&copies) {
            assert_eq!(copy.slice(1..)?.to_vec()?, per_lane(|i| factor * i as u32));
        }
        let reversed = first.copy_from_peer(factors.slice(..1)?, copies[0].slice_mut(..1)?);
        assert_error(reversed, ErrorKind::InvalidArgument, &["another device"]);
        assert_error(
            second.copy_from_peer(&factors, &mut copies[0]),
            ErrorKind::InvalidArgument,
            &["6 elements to 65"],
        );
    }
    Ok(())
}

#[test]
fn a_failure_follows_its_results_to_another_device_and_back() -> Outcome {
    for [first, second] in pairs()? {
        let (factors, mut failed, mut returned) = (first.upload(&[1])?, first.zeros(64)?, first.zeros(64)?);
        let (mut copied, mut computed, mut sound) = (second.zeros(64)?, second.zeros(64)?, second.zeros(1)?);
        multiples::launch(&first, one_group(), &factors, 1, &mut failed)?;
        second.copy_from_peer(&failed, &mut copied)?;
        second.copy_from_peer(&factors, &mut sound)?;
        multiples::launch(&second, one_group(), &copied, 0, &mut computed)?;
        first.copy_from_peer(&computed, &mut returned)?;
        drop((failed, copied));
        assert_eq!(sound.to_vec()?, [1]);
        for buffer in [computed, returned] {
            assert_error(buffer.to_vec(), ErrorKind::Panic, &["the len is 1 but the index is 1"]);
            buffer.to_vec()?;
        }
        first.synchronize()?;
        second.synchronize()?;
    }
    Ok(())
}

#[test]
fn a_device_describes_itself() {
    on_one_chip(|device| {
        let memory = device.memory()?;
        assert!(!device.name().is_empty() && device.compute_units() > 0, "{device}");
        assert!(0 < memory.free && memory.free <= memory.total, "{memory:?}");
        Ok(())
    });
    let device = Device::simulator(target("gfx1100"));
    let _buffer = device.zeros::<u8>(1000).unwrap();
    let memory = device.memory().unwrap();
    assert_eq!((device.name(), device.compute_units()), ("simulated Radeon RX 7900 XTX", 96));
    assert_eq!([memory.total, memory.total - memory.free], [24 << 30, 1000]);
}
