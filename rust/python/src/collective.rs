//! A link between workers that Python carries.

use leafwise_core::{Collective, Error, Result};
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::arrays::bytes;
use crate::memory;

pub(crate) struct HostLink {
    pub(crate) exchange: Py<PyAny>,
    pub(crate) rank: usize,
    pub(crate) size: usize,
}

impl Collective for HostLink {
    fn rank(&self) -> usize {
        self.rank
    }

    fn size(&self) -> usize {
        self.size
    }

    fn exchange(&self, outgoing: Vec<Vec<u8>>) -> Result<Vec<Vec<u8>>> {
        Python::attach(|py| {
            let outgoing = outgoing.into_iter().map(|part| bytes(py, &part));
            let outgoing: Vec<_> = outgoing.collect::<PyResult<_>>()?;
            let incoming = self.exchange.bind(py).call1((outgoing,))?;
            let incoming: Vec<Bound<'_, PyBytes>> = incoming.extract()?;
            let copies = incoming
                .iter()
                .map(|part| memory::collected(part.as_bytes().iter().copied()));
            Ok(copies.collect())
        })
        .map_err(|cause: PyErr| Error::Data(format!("cannot reach the other workers: {cause}")))?
    }
}
