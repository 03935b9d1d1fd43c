//! The seam between workers that train one model together.

use bytemuck::Pod;

use crate::{Result, ensure, memory};

/// A worker's link to the others. All of them make the same calls in the same order.
pub trait Collective: Send + Sync {
    /// This worker's number, below [`Collective::size`].
    fn rank(&self) -> usize;

    /// The number of workers.
    fn size(&self) -> usize;

    /// Sends `outgoing[w]` to worker `w`, and returns what each worker sent to this one. It fails,
    /// rather than waits for ever, if a worker is lost.
    fn exchange(&self, outgoing: Vec<Vec<u8>>) -> Result<Vec<Vec<u8>>>;
}

impl dyn Collective + '_ {
    /// [`Collective::exchange`] for values.
    pub(crate) fn scatter<T: Pod>(&self, outgoing: &[&[T]]) -> Result<Vec<Vec<T>>> {
        let bytes = outgoing
            .iter()
            .map(|values| memory::copied(bytemuck::cast_slice(values)));
        let incoming = self.exchange(bytes.collect::<Result<_>>()?)?;
        let is_whole = |bytes: &Vec<u8>| bytes.len().is_multiple_of(size_of::<T>());
        ensure!(
            incoming.len() == self.size() && incoming.iter().all(is_whole),
            Data,
            "{OUT_OF_STEP}"
        );
        let values = |bytes: Vec<u8>| {
            let values = bytes.chunks_exact(size_of::<T>());
            memory::collected(values.map(bytemuck::pod_read_unaligned))
        };
        incoming.into_iter().map(values).collect()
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
    use std::sync::mpsc::{Receiver, Sender, channel};

    use super::*;

    pub struct Channels {
        rank: usize,
        to: Vec<Sender<Vec<u8>>>,
        from: Mutex<Vec<Receiver<Vec<u8>>>>,
    }

    pub(crate) fn connect(size: usize) -> Vec<Channels> {
        let worker = |rank| Channels {
            rank,
            to: Vec::new(),
            from: Mutex::default(),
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

        fn exchange(&self, outgoing: Vec<Vec<u8>>) -> Result<Vec<Vec<u8>>> {
            self.to
                .iter()
                .zip(outgoing)
                .for_each(|(to, bytes)| to.send(bytes).unwrap());
            Ok(self
                .from
                .lock()
                .unwrap()
                .iter()
                .map(|from| from.recv().unwrap())
                .collect())
        }
    }
}
