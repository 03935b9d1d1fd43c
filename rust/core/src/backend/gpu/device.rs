//! A device with the kernels built for it. The process keeps it, and all fits share it.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use opencl3::context::Context;
use opencl3::device::{self as cl, CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT, CL_FP_DENORM};
use opencl3::error_codes::{
    CL_MEM_OBJECT_ALLOCATION_FAILURE, CL_OUT_OF_HOST_MEMORY, CL_OUT_OF_RESOURCES, ClError,
};
use opencl3::program::Program;

use super::Choice;
use super::source::source;
use super::types::{LANES, LOCAL_BINS};
use crate::{Error, Result, ensure, fail};

/// The process that first called a driver.
static OWNER: OnceLock<u32> = OnceLock::new();
static OPENED: Mutex<Vec<Arc<Device>>> = Mutex::new(Vec::new());

pub struct Device {
    pub name: String,
    pub(super) context: Context,
    pub(super) program: Program,
    pub(super) compute_units: usize,
    memory: usize,
    largest_buffer: usize,
    /// The bytes in all fits' buffers.
    allocated: AtomicUsize,
    has_passed_check: Mutex<bool>,
}

impl Device {
    pub fn open(choice: Choice) -> Result<Arc<Device>> {
        check_process()?;
        // Some drivers list no device while another thread is starting them.
        let mut opened = OPENED.lock().unwrap_or_else(PoisonError::into_inner);
        let found = choice.find()?;
        let is_found = |device: &&Arc<Device>| device.context.default_device() == found.id();
        if let Some(device) = opened.iter().find(is_found) {
            return Ok(Arc::clone(device));
        }
        let device = Arc::new(Device::build(found)?);
        opened.push(Arc::clone(&device));
        Ok(device)
    }

    fn build(device: cl::Device) -> Result<Device> {
        let (name, singles) = (device.name()?, device.single_fp_config()?);
        let local_bytes = u64::from(LOCAL_BINS) * size_of::<[i64; 2]>() as u64;
        let lanes = device.max_work_group_size()?;
        for (has, what) in [
            (device.double_fp_config().unwrap_or(0) != 0, "doubles"),
            (singles & CL_FP_DENORM != 0, "subnormal floats"),
            (device.local_mem_size()? >= local_bytes, "local memory"),
            (lanes >= LANES as usize, "large work groups"),
        ] {
            ensure!(
                has,
                Device,
                "{name} lacks the {what} that training needs; choose another device with \
                 gpu_device_id, or train with device=cpu"
            );
        }
        let options = match singles & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT {
            0 => "-cl-std=CL1.2",
            _ => "-cl-std=CL1.2 -cl-fp32-correctly-rounded-divide-sqrt",
        };
        let context = Context::from_device(&device)?;
        let program = match Program::create_and_build_from_source(&context, &source(), options) {
            Ok(program) => program,
            Err(log) => fail!(
                Device,
                "the driver of {name} cannot build the kernels: {log}"
            ),
        };
        Ok(Device {
            name,
            context,
            program,
            compute_units: device.max_compute_units()?.max(1) as usize,
            memory: device.global_mem_size()? as usize,
            largest_buffer: device.max_mem_alloc_size()? as usize,
            allocated: AtomicUsize::new(0),
            has_passed_check: Mutex::new(false),
        })
    }

    /// Runs `check`, unless it has passed on this device before.
    pub fn check_once(&self, check: impl FnOnce() -> Result<()>) -> Result<()> {
        let mut has_passed = (self.has_passed_check.lock()).unwrap_or_else(PoisonError::into_inner);
        if !*has_passed {
            check()?;
            *has_passed = true;
        }
        Ok(())
    }

    /// Accounts for a new buffer. Drivers allocate only when a kernel first runs, and not all of
    /// them survive a failure there.
    pub(super) fn take_memory(&self, bytes: usize) -> Result<()> {
        let fits = |used: usize| used.checked_add(bytes).filter(|&all| all <= self.memory);
        let limit = if bytes > self.largest_buffer {
            format!("allows {} MiB in one buffer", self.largest_buffer >> 20)
        } else {
            match (self.allocated).fetch_update(Ordering::Relaxed, Ordering::Relaxed, fits) {
                Ok(_) => return Ok(()),
                Err(used) => format!("has {} MiB left", (self.memory - used) >> 20),
            }
        };
        let (needed, name) = (bytes.div_ceil(1 << 20), &self.name);
        fail!(DeviceMemory, "{needed} MiB are needed, and {name} {limit}")
    }

    pub(super) fn return_memory(&self, bytes: usize) {
        self.allocated.fetch_sub(bytes, Ordering::Relaxed);
    }
}

/// A driver's threads do not survive a fork, so a call in the child would never return.
pub(super) fn check_process() -> Result<()> {
    ensure!(
        *OWNER.get_or_init(std::process::id) == std::process::id(),
        Device,
        "this process was forked from one that has used OpenCL, which cannot run in both; start \
         workers with spawn or forkserver, or train with device=cpu"
    );
    Ok(())
}

impl From<ClError> for Error {
    fn from(error: ClError) -> Self {
        match error.0 {
            CL_MEM_OBJECT_ALLOCATION_FAILURE | CL_OUT_OF_RESOURCES | CL_OUT_OF_HOST_MEMORY => {
                Error::DeviceMemory(format!("the OpenCL driver reports {error}"))
            }
            _ => Error::Device(format!("the OpenCL driver failed with {error}")),
        }
    }
}
