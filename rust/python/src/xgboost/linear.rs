//! The data of a `gblinear` fit.

use leafwise_core::LinearData;
use pyo3::prelude::*;

use crate::errors::detached;
use crate::model::{Fields, metadata_of};
use crate::params::PyParams;
use crate::table::PyTable;
use crate::trainer::PyTrainer;

#[pyclass(frozen, name = "LinearData", module = "leafwise._native")]
pub(crate) struct PyLinearData(pub(crate) LinearData);

#[pymethods]
impl PyLinearData {
    /// A validation set is read through the columns of its `trainer`'s model.
    #[new]
    fn new(
        py: Python<'_>,
        table: &PyTable,
        fields: Fields<'_>,
        params: &PyParams,
        trainer: Option<&PyTrainer>,
    ) -> PyResult<Self> {
        let (table, threads) = (table.table(), params.inner.num_threads());
        let metadata = metadata_of(table.num_rows(), &fields)?;
        let schema_of =
            |trainer: &PyTrainer| trainer.0.with(py, |t| Ok(t.model().schema().clone()));
        let schema = trainer.map(schema_of).transpose()?;
        detached(py, || {
            LinearData::new(table, schema.as_ref(), metadata, threads)
        })
        .map(Self)
    }
}
