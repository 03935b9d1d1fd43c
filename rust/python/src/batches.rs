//! Datasets made a batch at a time: sample every batch, define the bins, then bin every batch.

use std::path::PathBuf;

use leafwise_core::{BinSampler, Dataset, DatasetBuilder, Error, Result};
use numpy::PyReadonlyArray1;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::arrays::bytes;
use crate::dataset::{Choice, PyDataset, options};
use crate::errors::{binning, detached, guarded};
use crate::lock::Lock;
use crate::params::PyParams;
use crate::table::PyTable;

fn present<T>(state: Option<T>) -> Result<T> {
    state.ok_or_else(|| Error::Data("the dataset is already built".into()))
}

/// Groups a dataset's rows by an identifier for each.
#[pyfunction]
pub(crate) fn set_query_ids(dataset: &PyDataset, ids: PyReadonlyArray1<'_, i64>) -> PyResult<()> {
    let ids = ids.as_slice()?;
    guarded(|| dataset.lock().set_query_ids(ids))
}

/// Reads a text file a batch at a time.
#[pyfunction]
#[pyo3(signature = (path, params, names, categorical, reference, cache_dir))]
pub(crate) fn bin_file_in_batches(
    py: Python<'_>,
    path: PathBuf,
    params: &PyParams,
    names: Option<Vec<String>>,
    categorical: Option<Vec<Choice>>,
    reference: Option<&PyDataset>,
    cache_dir: Option<PathBuf>,
) -> PyResult<PyDataset> {
    let (options, reference, params) = (
        options(names, categorical),
        reference.map(PyDataset::cloned),
        &params.inner,
    );
    let read = || {
        Dataset::from_file_in_batches(
            &path,
            options,
            params,
            reference.as_ref(),
            cache_dir.as_deref(),
        )
    };
    binning(py, read).map(PyDataset::from)
}

/// Gathers the sample of data that has `num_rows` rows in all.
#[pyclass(frozen, name = "Sampler", module = "leafwise._native")]
pub(crate) struct PySampler(Lock<BinSampler>);

#[pymethods]
impl PySampler {
    #[new]
    fn new(py: Python<'_>, num_rows: usize, params: &PyParams) -> PyResult<Self> {
        detached(py, || {
            BinSampler::new(num_rows, &params.inner).map(Lock::new)
        })
        .map(Self)
    }

    #[pyo3(signature = (table, first_row, dropped=Vec::new()))]
    fn add(
        &self,
        py: Python<'_>,
        table: &PyTable,
        first_row: usize,
        dropped: Vec<String>,
    ) -> PyResult<()> {
        let table = table.table();
        (self.0).with(py, |sampler| {
            sampler.add(&table.without_columns(&dropped)?, first_row)
        })
    }

    fn take_bytes<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        bytes(py, &self.0.with(py, |sampler| sampler.take_bytes())?)
    }

    fn merge(&self, py: Python<'_>, later: &[u8]) -> PyResult<()> {
        self.0.with(py, |sampler| sampler.merge(later))
    }

    #[pyo3(signature = (names=None, categorical=None))]
    fn define(
        &self,
        py: Python<'_>,
        names: Option<Vec<String>>,
        categorical: Option<Vec<Choice>>,
    ) -> PyResult<PyDataset> {
        let options = options(names, categorical);
        Ok(self.0.with(py, |sampler| sampler.define(options))?.into())
    }
}

/// Bins `num_rows` rows, batch by batch, with the bins of a reference.
#[pyclass(frozen, name = "Builder", module = "leafwise._native")]
pub(crate) struct PyBuilder(Lock<Option<DatasetBuilder>>);

#[pymethods]
impl PyBuilder {
    #[new]
    #[pyo3(signature = (reference, num_rows, params, cache_dir=None))]
    fn new(
        reference: &PyDataset,
        num_rows: usize,
        params: &PyParams,
        cache_dir: Option<PathBuf>,
    ) -> PyResult<Self> {
        let builder = guarded(|| {
            DatasetBuilder::new(
                &reference.cloned(),
                num_rows,
                &params.inner,
                cache_dir.as_deref(),
            )
        })?;
        Ok(Self(Lock::new(Some(builder))))
    }

    #[pyo3(signature = (table, dropped=Vec::new()))]
    fn push(&self, py: Python<'_>, table: &PyTable, dropped: Vec<String>) -> PyResult<()> {
        let table = table.table();
        self.0.with(py, |builder| {
            present(builder.as_mut())?.push(&table.without_columns(&dropped)?)
        })
    }

    fn finish(&self, py: Python<'_>) -> PyResult<PyDataset> {
        self.0
            .with(py, |builder| present(builder.take())?.finish())
            .map(PyDataset::from)
    }
}

pub(crate) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<PySampler>()?;
    module.add_class::<PyBuilder>()?;
    module.add_function(wrap_pyfunction!(set_query_ids, module)?)?;
    module.add_function(wrap_pyfunction!(bin_file_in_batches, module)?)
}
