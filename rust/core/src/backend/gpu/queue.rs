//! One fit's queue of commands, and its buffers. All traffic with the device passes through here.

use std::collections::hash_map::Entry;
use std::ffi::c_void;
use std::marker::PhantomData;
use std::ops::{Deref, Range};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::{null, null_mut};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use opencl3::command_queue::CommandQueue;
use opencl3::kernel::Kernel;
use opencl3::memory::{self as cl, CL_MEM_READ_WRITE, ClMem};
use opencl3::types::{CL_BLOCKING, CL_NON_BLOCKING};
use rustc_hash::FxHashMap;

use super::device::{Device, check_process};
use super::types::LANES;
use crate::{Result, memory};

/// Groups for each multiprocessor, so that some compute while others wait for memory.
const GROUPS_PER_UNIT: usize = 8;
/// Writes do not wait until the copies that are kept for them take this many bytes.
const MAX_PENDING_BYTES: usize = 1 << 22;

/// Clones share the queue, whose commands run in order.
#[derive(Clone)]
pub struct Queue {
    device: Arc<Device>,
    state: Arc<Mutex<Released<State>>>,
}

struct State {
    commands: CommandQueue,
    /// A kernel holds its arguments, so fits cannot share one. Each is here with its lanes.
    kernels: FxHashMap<&'static str, (Kernel, usize)>,
    /// What queued writes have yet to read, and its bytes.
    pending: Vec<Vec<u8>>,
    pending_bytes: usize,
}

impl Queue {
    pub fn new(device: Arc<Device>) -> Result<Self> {
        let state = State {
            commands: CommandQueue::create_default(&device.context, 0)?,
            kernels: FxHashMap::default(),
            pending: Vec::new(),
            pending_bytes: 0,
        };
        let state = Arc::new(Mutex::new(Released(Some(state))));
        Ok(Queue { device, state })
    }

    fn with<R>(&self, work: impl FnOnce(&mut State) -> Result<R>) -> Result<R> {
        check_process()?;
        let mut state: MutexGuard<_> = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        work(state.0.as_mut().expect("only dropping takes it"))
    }

    /// As many groups as keep the whole device busy.
    pub(super) fn full_groups(&self) -> usize {
        GROUPS_PER_UNIT * self.device.compute_units
    }

    /// The groups for a kernel that shares out `count` indices with `FOR_EACH`.
    pub(super) fn groups_for(&self, count: usize) -> usize {
        count.div_ceil(LANES as usize).min(self.full_groups())
    }

    /// Queues a kernel, unless there are no groups to run it.
    pub(super) fn launch(
        &self,
        name: &'static str,
        groups: usize,
        arguments: &[&dyn Argument],
    ) -> Result<()> {
        if groups == 0 {
            return Ok(());
        }
        #[cfg(test)]
        TRAFFIC.with_borrow_mut(|traffic| traffic.kernels.insert(name));
        self.with(|state| {
            let (kernel, lanes) = match state.kernels.entry(name) {
                Entry::Occupied(entry) => entry.into_mut(),
                Entry::Vacant(entry) => {
                    let kernel = Kernel::create(&self.device.program, name)?;
                    let device = self.device.context.default_device();
                    let lanes = kernel.get_compile_work_group_size(device)?[0];
                    entry.insert((kernel, lanes))
                }
            };
            for (argument, index) in arguments.iter().zip(0..) {
                argument.pass(kernel, index)?;
            }
            let (commands, all) = (&state.commands, groups * *lanes);
            // SAFETY: both sizes have one dimension. This module's callers size each buffer for its
            // kernel, which `make test-kernels` checks.
            unsafe { commands.enqueue_nd_range_kernel(kernel.get(), 1, null(), &all, lanes, &[]) }?;
            Ok(())
        })
    }

    /// A buffer that takes no memory yet.
    pub(super) fn empty<T: Pod>(&self) -> Buffer<T> {
        Buffer {
            queue: self.clone(),
            memory: None,
            len: 0,
            values: PhantomData,
        }
    }

    pub(super) fn allocate<T: Pod>(&self, len: usize) -> Result<Buffer<T>> {
        let (mut buffer, context) = (self.empty(), &self.device.context);
        if len > 0 {
            check_process()?;
            let bytes = len.saturating_mul(size_of::<T>());
            self.device.take_memory(bytes)?;
            buffer.len = len;
            // SAFETY: no host memory is given.
            let memory =
                unsafe { cl::Buffer::create(context, CL_MEM_READ_WRITE, bytes, null_mut()) };
            buffer.memory = Some(Released(Some(memory?)));
        }
        Ok(buffer)
    }

    pub(super) fn upload<T: Pod>(&self, values: &[T]) -> Result<Buffer<T>> {
        let mut buffer = self.allocate(values.len())?;
        buffer.write_at(0, values).map(|()| buffer)
    }
}

impl PartialEq for Queue {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.state, &other.state)
    }
}

impl State {
    /// Notes that the host has waited for all commands so far.
    fn has_waited(&mut self) {
        #[cfg(test)]
        TRAFFIC.with_borrow_mut(|traffic| traffic.waits += 1);
        self.pending.clear();
        self.pending_bytes = 0;
    }
}

impl Drop for State {
    fn drop(&mut self) {
        if self.commands.finish().is_err() {
            // The driver may still read them.
            std::mem::forget(std::mem::take(&mut self.pending));
        }
    }
}

/// Device memory for `len` values.
pub(super) struct Buffer<T: Pod> {
    queue: Queue,
    memory: Option<Released<cl::Buffer<u8>>>,
    len: usize,
    values: PhantomData<T>,
}

impl<T: Pod> Buffer<T> {
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Makes room for `len` values, and may lose those that it held.
    pub fn reserve(&mut self, len: usize) -> Result<()> {
        if len > self.len {
            let roomy = len.max(self.len + self.len / 2);
            *self = self.queue.empty();
            *self = (self.queue.allocate(roomy)).or_else(|_| self.queue.allocate(len))?;
        }
        Ok(())
    }

    /// The same, but it keeps them.
    pub fn grow(&mut self, len: usize) -> Result<()> {
        if len > self.len {
            let (queue, bytes) = (&self.queue, self.len * size_of::<T>());
            let mut larger =
                (queue.allocate(len.max(2 * self.len))).or_else(|_| queue.allocate(len))?;
            if let (Some(old), Some(Released(Some(new)))) = (&self.memory, &mut larger.memory) {
                // SAFETY: both buffers have that many bytes.
                queue.with(|state| unsafe {
                    Ok(state
                        .commands
                        .enqueue_copy_buffer(old, new, 0, 0, bytes, &[])?)
                })?;
            }
            *self = larger;
        }
        Ok(())
    }

    pub fn write(&mut self, values: &[T]) -> Result<()> {
        self.reserve(values.len())?;
        self.write_at(0, values)
    }

    /// Small writes are queued with a copy of their values, so that the host need not wait.
    pub fn write_at(&mut self, first: usize, values: &[T]) -> Result<()> {
        let (bytes, offset) = (cast_slice::<T, u8>(values), first * size_of::<T>());
        let (Some(Released(Some(memory))), false) = (&mut self.memory, bytes.is_empty()) else {
            return Ok(());
        };
        #[cfg(test)]
        TRAFFIC.with_borrow_mut(|traffic| traffic.bytes += bytes.len());
        self.queue.with(|state| {
            let waits = state.pending_bytes + bytes.len() > MAX_PENDING_BYTES;
            let (mut source, mut mode) = (bytes, CL_BLOCKING);
            if !waits {
                state.pending_bytes += bytes.len();
                state.pending.push(bytes.to_vec());
                (source, mode) = (&state.pending[state.pending.len() - 1], CL_NON_BLOCKING);
            }
            // SAFETY: the driver checks the range. The call blocks, or else `pending` keeps the
            // source until a later call has.
            unsafe { (state.commands).enqueue_write_buffer(memory, mode, offset, source, &[]) }?;
            if waits {
                state.has_waited();
            }
            Ok(())
        })
    }

    /// Waits for all queued commands, and reads values from number `first` on.
    pub fn read_at(&self, first: usize, values: &mut [T]) -> Result<()> {
        let (bytes, offset) = (cast_slice_mut::<T, u8>(values), first * size_of::<T>());
        let (Some(memory), false) = (&self.memory, bytes.is_empty()) else {
            return Ok(());
        };
        #[cfg(test)]
        TRAFFIC.with_borrow_mut(|traffic| traffic.bytes += bytes.len());
        self.queue.with(|state| {
            // SAFETY: the driver checks the range, and the call blocks until `bytes` are written.
            unsafe {
                (state.commands).enqueue_read_buffer(memory, CL_BLOCKING, offset, bytes, &[])
            }?;
            state.has_waited();
            Ok(())
        })
    }

    pub fn download(&self, range: Range<usize>) -> Result<Vec<T>> {
        let mut values = memory::zeroed(range.len())?;
        self.read_at(range.start, &mut values).map(|()| values)
    }
}

impl<T: Pod> Drop for Buffer<T> {
    fn drop(&mut self) {
        self.queue.device.return_memory(self.len * size_of::<T>());
    }
}

/// What a kernel takes: a buffer, or a value of the same layout as its parameter.
pub(super) trait Argument {
    fn pass(&self, kernel: &Kernel, index: u32) -> Result<()>;
}

impl<T: Pod> Argument for T {
    fn pass(&self, kernel: &Kernel, index: u32) -> Result<()> {
        // SAFETY: the driver checks the size and copies the bytes.
        Ok(unsafe { kernel.set_arg(index, self) }?)
    }
}

impl<T: Pod> Argument for Buffer<T> {
    fn pass(&self, kernel: &Kernel, index: u32) -> Result<()> {
        let handle: *mut c_void = self.memory.as_ref().map_or(null_mut(), |own| own.get());
        // SAFETY: the handle is live or null, and the driver keeps it for the queued kernel.
        Ok(unsafe { kernel.set_arg(index, &handle) }?)
    }
}

/// Holds objects of the driver's. `opencl3` panics if it cannot release one, as after a device is
/// lost, and a forked process must not release them at all.
struct Released<T>(Option<T>);

impl<T> Deref for Released<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.0.as_ref().expect("only dropping takes it")
    }
}

impl<T> Drop for Released<T> {
    fn drop(&mut self) {
        let held = self.0.take();
        match check_process() {
            Ok(()) => drop(catch_unwind(AssertUnwindSafe(|| drop(held)))),
            Err(_) => std::mem::forget(held),
        }
    }
}

/// What this thread has asked of devices.
#[cfg(test)]
#[derive(Debug, Default)]
pub struct Traffic {
    /// In both directions.
    pub bytes: usize,
    pub waits: usize,
    pub kernels: std::collections::BTreeSet<&'static str>,
}

#[cfg(test)]
thread_local! {
    pub static TRAFFIC: std::cell::RefCell<Traffic> = Default::default();
}
