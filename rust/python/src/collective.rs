//! A link between workers that Python carries.

use std::sync::Arc;

use leafwise_core::{BinSampler, Collective, Error, Result};
use numpy::{PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;

use crate::arrays::bytes;
use crate::dataset::PyDataset;
use crate::errors::detached;
use crate::memory;
use crate::params::PyParams;

/// An object with a `rank`, a `size`, and the methods `send` and `receive`.
struct HostLink {
    peers: Py<PyAny>,
    rank: usize,
    size: usize,
}

pub(crate) fn link(peers: &Bound<'_, PyAny>) -> PyResult<Arc<dyn Collective>> {
    Ok(Arc::new(HostLink {
        peers: peers.clone().unbind(),
        rank: peers.getattr("rank")?.extract()?,
        size: peers.getattr("size")?.extract()?,
    }))
}

fn unreachable(cause: PyErr) -> Error {
    Error::Data(format!("cannot reach the other workers: {cause}"))
}

impl Collective for HostLink {
    fn rank(&self) -> usize {
        self.rank
    }

    fn size(&self) -> usize {
        self.size
    }

    fn send(&self, to: usize, message: &[u8]) -> Result<()> {
        Python::attach(|py| {
            let sent = self
                .peers
                .call_method1(py, "send", (to, bytes(py, message)?));
            sent.map(drop)
        })
        .map_err(unreachable)
    }

    fn receive(&self, from: usize) -> Result<Vec<u8>> {
        Python::attach(|py| {
            let message = self.peers.bind(py).call_method1("receive", (from,))?;
            let message: PyReadonlyArray1<'_, u8> = message.extract()?;
            Ok(memory::copied(message.as_slice()?))
        })
        .map_err(unreachable)?
    }
}

/// The same rows as this worker's share of a dataset, in which they lie between these limits.
#[pyfunction]
pub(crate) fn share_rows(
    dataset: &PyDataset,
    peers: &Bound<'_, PyAny>,
    rows: Vec<(usize, usize)>,
) -> PyResult<PyDataset> {
    let (mut dataset, link) = (dataset.cloned(), link(peers)?);
    let rows = Vec::from_iter(rows.into_iter().map(|(start, end)| start..end));
    detached(peers.py(), || dataset.share_rows(link, &rows))?;
    Ok(dataset.into())
}

/// The rows, of `num_rows`, that bins are chosen from.
#[pyfunction]
pub(crate) fn sampled_rows<'py>(
    py: Python<'py>,
    num_rows: usize,
    params: &PyParams,
) -> PyResult<Bound<'py, PyArray1<u32>>> {
    let sampler = detached(py, || BinSampler::new(num_rows, &params.inner))?;
    Ok(PyArray1::from_slice(py, sampler.rows()))
}
