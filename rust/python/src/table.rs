//! The user's features, described to the core where they lie.

use std::sync::Arc;

use leafwise_core::{Column, Error, Table};
use numpy::{PyArray1, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList};

use crate::arrays::{self, Array};
use crate::errors::{detached, guarded, raised};
use crate::{columns, memory};

#[pyclass(frozen, name = "Table", module = "leafwise._native")]
pub(crate) struct PyTable(pub(crate) Table<'static>);

type Numbers<'py> = Bound<'py, PyArray1<f64>>;

fn computed(
    py: Python<'_>,
    work: impl FnOnce() -> leafwise_core::Result<Vec<f64>> + Send,
) -> PyResult<Numbers<'_>> {
    Ok(PyArray1::from_vec(py, detached(py, work)?))
}

fn names<'py>(labels: impl Iterator<Item = Bound<'py, PyAny>>) -> PyResult<Arc<[String]>> {
    labels
        .map(|label| Ok(label.str()?.to_string_lossy().into_owned()))
        .collect()
}

impl PyTable {
    /// A table with these names, if any are given.
    pub(crate) fn named(
        table: Table<'static>,
        names: Option<impl Into<Arc<[String]>>>,
    ) -> PyResult<Self> {
        match names {
            Some(names) => table.with_names(names).map(Self).map_err(raised),
            None => Ok(Self(table)),
        }
    }

    /// A `Table`, or a numeric matrix that need not be wrapped in one first.
    pub(crate) fn with<T>(
        data: &Bound<'_, PyAny>,
        work: impl FnOnce(&Table<'_>) -> PyResult<T>,
    ) -> PyResult<T> {
        match data.cast::<PyUntypedArray>() {
            Ok(array) => work(&arrays::matrix(array)?),
            Err(_) => work(data.cast::<Self>()?.get().table()),
        }
    }

    pub(crate) fn table(&self) -> &Table<'_> {
        &self.0
    }
}

#[pymethods]
impl PyTable {
    #[staticmethod]
    #[pyo3(signature = (array, labels=None))]
    fn dense(array: &Array<'_>, labels: Option<&Bound<'_, PyList>>) -> PyResult<Self> {
        let names = labels.map(|labels| names(labels.iter())).transpose()?;
        Self::named(arrays::matrix(array)?, names)
    }

    /// Matrices, one below another.
    #[staticmethod]
    fn stacked(arrays: Vec<Array<'_>>) -> PyResult<Self> {
        let matrices = arrays.iter().map(|array| arrays::lines(array, 1));
        let table = Table::stacked(matrices.collect::<PyResult<Vec<_>>>()?);
        table.map(Self).map_err(|error| match error {
            Error::Data(cause) => PyValueError::new_err(cause),
            other => raised(other),
        })
    }

    #[staticmethod]
    fn sparse(
        by_row: bool,
        starts: &Array<'_>,
        indices: &Array<'_>,
        values: &Array<'_>,
        shape: [usize; 2],
    ) -> PyResult<Self> {
        let (py, starts) = (starts.py(), arrays::values(starts)?);
        let (indices, values) = (arrays::values(indices)?, arrays::values(values)?);
        let build = if by_row { Table::csr } else { Table::csc };
        detached(py, || build(starts, indices, values, shape)).map(Self)
    }

    /// `sources` describe the columns, and `positions` say where each belongs. A numeric matrix
    /// among the sources gives a column for each of its rows, as pandas stores them.
    #[staticmethod]
    #[pyo3(signature = (sources, labels=None, positions=None))]
    fn frame(
        sources: &Bound<'_, PyList>,
        labels: Option<&Bound<'_, PyList>>,
        positions: Option<Vec<usize>>,
    ) -> PyResult<Self> {
        let mut columns = Vec::with_capacity(labels.map_or(0, |labels| labels.len()));
        for source in sources {
            match source.cast::<PyUntypedArray>() {
                Ok(block) if block.ndim() == 2 => {
                    columns.extend(arrays::lines(block, 0)?.map(Column::numbers));
                }
                _ => columns.push(columns::column(&source)?),
            }
        }
        if let Some(positions) = positions.filter(|positions| !positions.is_sorted()) {
            let mut placed: Vec<_> = positions.into_iter().zip(columns).collect();
            placed.sort_by_key(|(position, _)| *position);
            columns = placed.into_iter().map(|(_, column)| column).collect();
        }
        let names = labels.map(|labels| names(labels.iter())).transpose()?;
        Self::named(Table::frame(columns).map_err(raised)?, names)
    }

    /// One row, from a value for each name.
    #[staticmethod]
    fn row(values: &Bound<'_, PyDict>) -> PyResult<Self> {
        let values = values.copy()?;
        let cells = values
            .iter()
            .map(|(_, value)| columns::of_objects([value].into_iter()));
        let names = names(values.iter().map(|(name, _)| name))?;
        let table = Table::frame(cells.collect::<PyResult<_>>()?).map_err(raised)?;
        Self::named(table, Some(names))
    }

    #[staticmethod]
    fn arrow(stream: &Bound<'_, PyAny>, num_threads: i32) -> PyResult<Self> {
        columns::read_arrow(stream, num_threads).map(Self)
    }

    #[getter]
    fn shape(&self) -> (usize, usize) {
        (self.0.num_rows(), self.0.num_columns())
    }

    #[getter]
    fn names(&self) -> Option<&[String]> {
        self.0.names()
    }

    /// A frame's values, column after column, with NaN for the missing.
    fn numbers<'py>(&self, py: Python<'py>) -> PyResult<Numbers<'py>> {
        computed(py, || {
            let mut numbers = Vec::new();
            memory::reserve(&mut numbers, self.0.columns().len() * self.0.num_rows())?;
            for column in self.0.columns() {
                numbers.extend(column.to_numbers()?);
            }
            Ok(numbers)
        })
    }

    /// One column of a frame, as numbers.
    fn column_numbers<'py>(&self, py: Python<'py>, name: &str) -> PyResult<Numbers<'py>> {
        computed(py, || self.0.column_numbers(name))
    }

    /// One column of a frame, with a code in place of each label.
    fn column_codes<'py>(&self, py: Python<'py>, name: &str) -> PyResult<Numbers<'py>> {
        computed(py, || self.0.column_codes(name))
    }

    /// The number of rows in each query, from a frame's column of query identifiers.
    fn query_sizes<'py>(&self, py: Python<'py>, name: &str) -> PyResult<Numbers<'py>> {
        computed(py, || self.0.query_sizes(name))
    }

    fn without_columns(&self, names: Vec<String>) -> PyResult<Self> {
        guarded(|| self.0.without_columns(&names)).map(Self)
    }
}
