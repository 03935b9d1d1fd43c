//! Datasets made a batch at a time: sample every batch, define the bins, then bin every batch.

use std::borrow::Cow;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

use leafwise_core::binning::sample_rows;
use leafwise_core::data::{Layout, MAX_ROWS, Table};
use leafwise_core::dataset::{Dataset, DatasetBuilder, Sample};
use leafwise_core::params::Params;
use leafwise_core::{Error, Result, ensure, fail, memory};
use numpy::{PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::arrays::bytes;
use crate::dataset::{Choice, PyDataset, options};
use crate::errors::{detached, guarded, raised};
use crate::params::PyParams;
use crate::table::PyTable;

fn lock<T>(state: &Mutex<T>) -> MutexGuard<'_, T> {
    state.lock().unwrap_or_else(PoisonError::into_inner)
}

fn present<T>(state: Option<T>) -> Result<T> {
    state.ok_or_else(|| Error::Data("there are no batches".into()))
}

/// The table less the named columns.
fn without<'t, 'a>(table: &'t Table<'a>, dropped: &[String]) -> Result<Cow<'t, Table<'a>>> {
    let (Layout::Frame(columns), Some(names), [_, ..]) = (table.layout(), table.names(), dropped)
    else {
        return Ok(Cow::Borrowed(table));
    };
    let kept = names
        .iter()
        .zip(columns)
        .filter(|(name, _)| !dropped.contains(name));
    let (names, columns): (Vec<_>, _) = kept
        .map(|(name, column)| (name.clone(), column.clone()))
        .unzip();
    Table::frame(columns)?.with_names(names).map(Cow::Owned)
}

/// One column of a frame, as numbers.
#[pyfunction]
pub(crate) fn column_numbers<'py>(
    py: Python<'py>,
    table: &PyTable,
    name: &str,
) -> PyResult<Bound<'py, PyArray1<f64>>> {
    let table = table.table();
    let numbers = detached(py, || {
        let position = table
            .names()
            .and_then(|names| names.iter().position(|other| other == name));
        let (Layout::Frame(columns), Some(position)) = (table.layout(), position) else {
            fail!(Data, "a batch has no column '{name}'");
        };
        columns[position]
            .to_numbers()
            .map_err(|cause| Error::Data(format!("column '{name}': {cause}")))
    })?;
    Ok(PyArray1::from_vec(py, numbers))
}

/// Groups a dataset's rows by an identifier for each.
#[pyfunction]
pub(crate) fn set_query_ids(dataset: &PyDataset, ids: PyReadonlyArray1<'_, i64>) -> PyResult<()> {
    let ids = memory::copied(ids.as_slice()?).map_err(raised)?;
    guarded(|| dataset.lock().unshared_metadata()?.set_query_ids(&ids))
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
    detached(py, read).map(PyDataset::from)
}

/// Gathers the sample of data that has `num_rows` rows in all.
#[pyclass(frozen, name = "Sampler", module = "leafwise._native")]
pub(crate) struct PySampler {
    num_rows: usize,
    chosen: Vec<u32>,
    params: Params,
    sample: Mutex<Option<Sample>>,
}

impl PySampler {
    fn include(&self, later: Sample) -> Result<()> {
        match &mut *lock(&self.sample) {
            Some(sample) => sample.merge(later)?,
            empty => *empty = Some(later),
        }
        Ok(())
    }
}

#[pymethods]
impl PySampler {
    #[new]
    fn new(py: Python<'_>, num_rows: usize, params: &PyParams) -> PyResult<Self> {
        let params = params.inner.clone();
        let chosen = detached(py, || {
            ensure!(
                num_rows <= MAX_ROWS,
                Data,
                "the data has {num_rows} rows; the limit is {MAX_ROWS}"
            );
            sample_rows(num_rows, &params)
        })?;
        Ok(Self {
            num_rows,
            chosen,
            params,
            sample: Mutex::default(),
        })
    }

    /// Samples a batch that starts at row `first_row` of the whole. Batches come in row order.
    #[pyo3(signature = (table, first_row, dropped=Vec::new()))]
    fn add(
        &self,
        py: Python<'_>,
        table: &PyTable,
        first_row: usize,
        dropped: Vec<String>,
    ) -> PyResult<()> {
        let table = table.table();
        detached(py, || {
            self.include(Sample::of(
                &*without(table, &dropped)?,
                first_row,
                &self.chosen,
                &self.params,
            )?)
        })
    }

    /// What has been gathered, for another worker to `merge`.
    fn to_bytes<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        bytes(
            py,
            &detached(py, || present(lock(&self.sample).as_ref())?.to_bytes())?,
        )
    }

    fn merge(&self, py: Python<'_>, later: &[u8]) -> PyResult<()> {
        detached(py, || self.include(Sample::from_bytes(later)?))
    }

    /// Uses up the sample, and gives a dataset of no rows that has the bins.
    #[pyo3(signature = (names=None, categorical=None))]
    fn define(
        &self,
        py: Python<'_>,
        names: Option<Vec<String>>,
        categorical: Option<Vec<Choice>>,
    ) -> PyResult<PyDataset> {
        let options = options(names, categorical);
        let define =
            || present(lock(&self.sample).take())?.define(self.num_rows, options, &self.params);
        detached(py, define).map(PyDataset::from)
    }
}

/// Bins `num_rows` rows, batch by batch, with the bins of a reference.
#[pyclass(frozen, name = "Builder", module = "leafwise._native")]
pub(crate) struct PyBuilder(Mutex<Option<DatasetBuilder>>);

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
        Ok(Self(Mutex::new(Some(builder))))
    }

    #[pyo3(signature = (table, dropped=Vec::new()))]
    fn push(&self, py: Python<'_>, table: &PyTable, dropped: Vec<String>) -> PyResult<()> {
        let table = table.table();
        detached(py, || {
            present(lock(&self.0).as_mut())?.push(&*without(table, &dropped)?)
        })
    }

    fn finish(&self, py: Python<'_>) -> PyResult<PyDataset> {
        detached(py, || present(lock(&self.0).take())?.finish()).map(PyDataset::from)
    }
}

pub(crate) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<PySampler>()?;
    module.add_class::<PyBuilder>()?;
    module.add_function(wrap_pyfunction!(column_numbers, module)?)?;
    module.add_function(wrap_pyfunction!(set_query_ids, module)?)?;
    module.add_function(wrap_pyfunction!(bin_file_in_batches, module)?)
}
