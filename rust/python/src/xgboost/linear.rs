//! The data of a `gblinear` fit.

use leafwise_core::data::Schema;
use leafwise_core::linear_booster::LinearData;
use leafwise_core::threads::Threads;
use pyo3::prelude::*;

use super::{Fields, metadata_of};
use crate::errors::detached;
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
        let (table, threads) = (table.table(), Threads::new(params.inner.num_threads));
        let metadata = metadata_of(table.num_rows(), &fields)?;
        let schema = match trainer {
            Some(trainer) => trainer
                .0
                .with(py, |trainer| Ok(trainer.model().schema.clone()))?,
            None => detached(py, || Schema::of(table))?,
        };
        detached(py, || LinearData::new(table, &schema, metadata, threads)).map(Self)
    }
}
