//! The seam between workers that train one model together.

mod owners;

use std::sync::Arc;

use bytemuck::Pod;
pub use owners::RowOwners;

use crate::{Result, ensure, memory};

/// A worker's link to the others. Messages from one worker to another arrive in order.
pub trait Collective: Send + Sync {
    /// This worker's number, below [`Collective::size`].
    fn rank(&self) -> usize;

    /// The number of workers.
    fn size(&self) -> usize;

    /// Sends a message to another worker, without waiting for it to be received.
    fn send(&self, to: usize, message: &[u8]) -> Result<()>;

    /// The next message from another worker. It fails, rather than waits for ever, if a worker is
    /// lost.
    fn receive(&self, from: usize) -> Result<Vec<u8>>;
}

/// Operations in which all workers take part, in the same order.
impl dyn Collective + '_ {
    fn others(&self) -> impl Iterator<Item = usize> {
        (0..self.size()).filter(|&worker| worker != self.rank())
    }

    fn receive_values<T: Pod>(&self, from: usize) -> Result<Vec<T>> {
        let bytes = self.receive(from)?;
        let is_whole = bytes.len().is_multiple_of(size_of::<T>());
        ensure!(is_whole, Data, "{OUT_OF_STEP}");
        let values = bytes.chunks_exact(size_of::<T>());
        memory::collected(values.map(bytemuck::pod_read_unaligned))
    }

    fn receive_into<T: Pod>(&self, from: usize, values: &mut [T]) -> Result<()> {
        let received = self.receive_values(from)?;
        ensure!(received.len() == values.len(), Data, "{OUT_OF_STEP}");
        values.copy_from_slice(&received);
        Ok(())
    }

    /// Gives every worker the values of the worker `from`.
    pub(crate) fn broadcast<T: Pod>(&self, from: usize, values: &mut [T]) -> Result<()> {
        match from == self.rank() {
            true => (self.others()).try_for_each(|to| self.send(to, bytemuck::cast_slice(values))),
            false => self.receive_into(from, values),
        }
    }

    /// One exchange: sends `outgoing[w]` to worker `w`, and returns what each sent to this one.
    pub(crate) fn scatter<T: Pod>(&self, outgoing: &[&[T]]) -> Result<Vec<Vec<T>>> {
        for to in self.others() {
            self.send(to, bytemuck::cast_slice(outgoing[to]))?;
        }
        let incoming = |from: usize| match from == self.rank() {
            true => memory::copied(outgoing[from]),
            false => self.receive_values(from),
        };
        (0..self.size()).map(incoming).collect()
    }

    /// Every worker's values, by rank.
    pub(crate) fn gather<T: Pod>(&self, values: &[T]) -> Result<Vec<Vec<T>>> {
        self.scatter(&vec![values; self.size()])
    }

    /// Combines the workers' values place by place, in order of rank.
    pub(crate) fn reduce<T: Pod>(
        &self,
        values: &mut [T],
        combine: impl Fn(T, T) -> T,
    ) -> Result<()> {
        let all = self.gather(values)?;
        values.copy_from_slice(&combined(all, values.len(), combine)?);
        Ok(())
    }

    pub(crate) fn sum(&self, count: usize) -> Result<usize> {
        let mut total = [count as u64];
        self.reduce(&mut total, u64::saturating_add)?;
        Ok(total[0] as usize)
    }
}

/// Some of the workers, numbered among themselves.
struct Subgroup {
    link: Arc<dyn Collective>,
    members: Vec<usize>,
    rank: usize,
}

impl Subgroup {
    /// `None` on a worker that is not among the `members`.
    fn of(link: Arc<dyn Collective>, members: Vec<usize>) -> Option<Self> {
        let rank = members.iter().position(|&member| member == link.rank())?;
        Some(Self {
            link,
            members,
            rank,
        })
    }
}

impl Collective for Subgroup {
    fn rank(&self) -> usize {
        self.rank
    }

    fn size(&self) -> usize {
        self.members.len()
    }

    fn send(&self, to: usize, message: &[u8]) -> Result<()> {
        self.link.send(self.members[to], message)
    }

    fn receive(&self, from: usize) -> Result<Vec<u8>> {
        self.link.receive(self.members[from])
    }
}

pub const OUT_OF_STEP: &str = "the workers are out of step: their data or parameters differ";

/// Combines lists of `len` values place by place.
pub fn combined<T: Copy>(
    lists: Vec<Vec<T>>,
    len: usize,
    combine: impl Fn(T, T) -> T,
) -> Result<Vec<T>> {
    ensure!(
        lists.iter().all(|list| list.len() == len),
        Data,
        "{OUT_OF_STEP}"
    );
    let merge = |mut all: Vec<T>, more: Vec<T>| {
        all.iter_mut()
            .zip(more)
            .for_each(|(all, more)| *all = combine(*all, more));
        all
    };
    Ok(lists.into_iter().reduce(merge).unwrap_or_default())
}

/// Workers that are threads of one process.
#[cfg(test)]
pub mod tests {
    use std::sync::Mutex;
    use std::sync::atomic::{AtomicUsize, Ordering};
    use std::sync::mpsc::{Receiver, Sender, channel};

    use super::*;

    pub struct Channels {
        rank: usize,
        to: Vec<Sender<Vec<u8>>>,
        from: Mutex<Vec<Receiver<Vec<u8>>>>,
        pub bytes_received: AtomicUsize,
    }

    pub(crate) fn connect(size: usize) -> Vec<Channels> {
        let worker = |rank| Channels {
            rank,
            to: Vec::new(),
            from: Mutex::default(),
            bytes_received: AtomicUsize::new(0),
        };
        let mut workers: Vec<Channels> = (0..size).map(worker).collect();
        for (sender, receiver) in (0..size * size).map(|pair| (pair / size, pair % size)) {
            let (to, from) = channel();
            workers[sender].to.push(to);
            workers[receiver].from.get_mut().unwrap().push(from);
        }
        workers
    }

    impl Collective for Channels {
        fn rank(&self) -> usize {
            self.rank
        }

        fn size(&self) -> usize {
            self.to.len()
        }

        fn send(&self, to: usize, message: &[u8]) -> Result<()> {
            self.to[to].send(message.to_vec()).unwrap();
            Ok(())
        }

        fn receive(&self, from: usize) -> Result<Vec<u8>> {
            let message = self.from.lock().unwrap()[from].recv().unwrap();
            (self.bytes_received).fetch_add(message.len(), Ordering::Relaxed);
            Ok(message)
        }
    }
}
