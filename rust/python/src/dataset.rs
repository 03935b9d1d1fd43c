//! Binned datasets and their per-row fields.

use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

use leafwise_core::{ColumnChoice, Dataset, DatasetOptions, Error, Schema};
use numpy::{PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::arrays::bytes;
use crate::columns::labels_to_python;
use crate::errors::{binning, detached, guarded, raised};
use crate::memory;
use crate::params::PyParams;
use crate::table::PyTable;

/// The lock is held only briefly: long work runs on a clone, which shares the bins.
#[pyclass(frozen, name = "Dataset", module = "leafwise._native")]
pub(crate) struct PyDataset(Mutex<Dataset>);

#[derive(FromPyObject)]
pub(crate) enum Choice {
    Index(usize),
    Name(String),
}

pub(crate) fn options(
    names: Option<Vec<String>>,
    categorical: Option<Vec<Choice>>,
) -> DatasetOptions {
    let choice = |choice| match choice {
        Choice::Index(index) => ColumnChoice::Index(index),
        Choice::Name(name) => ColumnChoice::Name(name),
    };
    DatasetOptions {
        names,
        categorical: categorical.map(|choices| choices.into_iter().map(choice).collect()),
    }
}

/// The labels of each feature that has them, in the manner of LightGBM's `pandas_categorical`.
pub(crate) fn category_labels<'py>(
    py: Python<'py>,
    schema: &Schema,
) -> PyResult<Vec<Vec<Bound<'py, PyAny>>>> {
    let placed = schema.labelled_features().iter().map(|(_, labels)| labels);
    placed
        .filter(|labels| !labels.is_empty())
        .chain(schema.unplaced_labels())
        .map(|labels| labels_to_python(py, labels))
        .collect()
}

pub(crate) fn names_of(schema: &Schema) -> PyResult<Vec<String>> {
    memory::expect_items(schema.num_features()).map_err(raised)?;
    Ok(schema.names().to_vec())
}

pub(crate) fn has_feature(schema: &Schema, name: &str) -> bool {
    schema.is_named() && schema.names().iter().any(|known| known == name)
}

impl From<Dataset> for PyDataset {
    fn from(dataset: Dataset) -> Self {
        Self(Mutex::new(dataset))
    }
}

impl PyDataset {
    pub(crate) fn lock(&self) -> MutexGuard<'_, Dataset> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn cloned(&self) -> Dataset {
        self.lock().clone()
    }
}

#[pymethods]
impl PyDataset {
    /// Bins a table, or the file at a path.
    #[new]
    #[pyo3(signature = (data, params, names=None, categorical=None, reference=None))]
    fn new(
        data: &Bound<'_, PyAny>,
        params: &PyParams,
        names: Option<Vec<String>>,
        categorical: Option<Vec<Choice>>,
        reference: Option<&Self>,
    ) -> PyResult<Self> {
        let (py, params) = (data.py(), &params.inner);
        let (options, reference) = (options(names, categorical), reference.map(Self::cloned));
        let reference = reference.as_ref();
        match data.cast::<PyTable>() {
            Ok(table) => {
                let table = table.get().table();
                binning(py, || Dataset::build(table, options, params, reference))
            }
            Err(_) => {
                let path: PathBuf = data.extract()?;
                binning(py, || Dataset::from_file(&path, options, params, reference))
            }
        }
        .map(Self::from)
    }

    #[staticmethod]
    fn from_bytes(py: Python<'_>, bytes: &[u8]) -> PyResult<Self> {
        detached(py, || Dataset::from_bytes(bytes)).map(Self::from)
    }

    fn to_bytes<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        let dataset = self.cloned();
        bytes(py, &detached(py, || dataset.to_bytes())?)
    }

    fn save(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        let dataset = self.cloned();
        detached(py, || dataset.save(&path))
    }

    #[pyo3(signature = (rows, num_threads=0))]
    fn subset(&self, rows: PyReadonlyArray1<'_, u32>, num_threads: i32) -> PyResult<Self> {
        let (dataset, own) = (
            self.cloned(),
            memory::collected(rows.as_slice()?.iter().copied()).map_err(raised)?,
        );
        detached(rows.py(), || dataset.subset(&own, num_threads)).map(Self::from)
    }

    fn add_features_from(&self, py: Python<'_>, other: &Self) -> PyResult<()> {
        let (mut dataset, other) = (self.cloned(), other.cloned());
        detached(py, || dataset.add_features_from(&other))?;
        *self.lock() = dataset;
        Ok(())
    }

    fn needs_rebinning(&self, params: &PyParams) -> PyResult<Option<String>> {
        guarded(|| Ok(self.lock().needs_rebinning(&params.inner)))
    }

    fn shares_bins_with(&self, other: &Self) -> PyResult<bool> {
        let other = other.cloned();
        guarded(|| Ok(self.lock().shares_bins_with(&other)))
    }

    fn take_warnings(&self) -> Vec<String> {
        self.lock().take_warnings()
    }

    fn num_rows(&self) -> usize {
        self.lock().num_rows()
    }

    fn num_features(&self) -> usize {
        self.lock().num_features()
    }

    /// Zero for a feature that cannot be split on.
    fn num_bins(&self, feature: i64) -> PyResult<usize> {
        let (dataset, count) = (self.cloned(), self.num_features());
        if !(0..count as i64).contains(&feature) {
            let cause = format!("feature {feature} is out of range: the dataset has {count}");
            return Err(raised(Error::Parameter(cause)));
        }
        Ok(dataset.num_bins(feature as usize))
    }

    fn feature_names(&self) -> PyResult<Vec<String>> {
        names_of(self.lock().schema())
    }

    fn has_feature(&self, name: &str) -> bool {
        has_feature(self.lock().schema(), name)
    }

    fn has_labels(&self) -> bool {
        !self.lock().schema().labelled_features().is_empty()
    }

    fn is_named(&self) -> bool {
        self.lock().schema().is_named()
    }

    fn set_feature_names(&self, names: Vec<String>) -> PyResult<()> {
        guarded(|| self.lock().set_feature_names(names))
    }

    fn categorical_features(&self) -> Vec<usize> {
        self.lock().categorical_features().to_vec()
    }

    fn category_labels<'py>(&self, py: Python<'py>) -> PyResult<Vec<Vec<Bound<'py, PyAny>>>> {
        category_labels(py, self.cloned().schema())
    }

    /// A field's values, column after column.
    fn field<'py>(
        &self,
        py: Python<'py>,
        name: &str,
    ) -> PyResult<Option<Bound<'py, PyArray1<f64>>>> {
        let values = guarded(|| self.lock().metadata().field(name))?;
        Ok(values.map(|values| PyArray1::from_vec(py, values)))
    }

    /// `group` takes the sizes of the queries.
    #[pyo3(signature = (name, values, columns=1))]
    fn set_field(
        &self,
        name: &str,
        values: Option<PyReadonlyArray1<'_, f64>>,
        columns: usize,
    ) -> PyResult<()> {
        let values = values
            .as_ref()
            .map(|values| values.as_slice())
            .transpose()?;
        guarded(|| self.lock().set_field(name, values, columns))
    }
}
