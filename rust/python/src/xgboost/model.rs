//! A model as XGBoost's interface sees it.

use std::collections::BTreeMap;

use leafwise_core::{
    DumpFormat, Error, GraphStyle, NodeRow, PredictKind, PredictOptions, Predictor, Rounds,
    XgboostModel,
};
use numpy::{PyArray1, PyArrayDyn, PyArrayMethods, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::errors::{detached, guarded, raised};
use crate::model::PyModel;
use crate::params::PyParams;
use crate::predict::filled;
use crate::table::PyTable;

type Pairs = Vec<(String, String)>;

/// Each feature's name and type, once there is known to be memory for their copies.
fn names_and_types(features: &Bound<'_, PyAny>) -> PyResult<Pairs> {
    let count = features.len()?;
    guarded(|| crate::memory::expect_items(count))?;
    features.extract()
}
/// The fields of a [`NodeRow`].
type Node = (usize, usize, Option<Split>, Option<f32>, Codes, Gain, f32);
type Split = (String, [usize; 3]);
type Codes = Option<Vec<u32>>;
/// With the values of a vector leaf.
type Gain = (f32, Option<Vec<f32>>);

#[pyclass(frozen, name = "XgboostModel", module = "leafwise._native")]
pub(super) struct PyXgboostModel(Predictor<XgboostModel>);

impl From<XgboostModel> for PyXgboostModel {
    fn from(model: XgboostModel) -> Self {
        Self(Predictor::new(model))
    }
}

#[pymethods]
impl PyXgboostModel {
    #[new]
    fn new(py: Python<'_>, model: &PyModel) -> PyResult<Self> {
        model.read(py, XgboostModel::new).map(Self::from)
    }

    fn native(&self, py: Python<'_>) -> PyResult<PyModel> {
        detached(py, || self.0.model().copied()).map(PyModel::from)
    }

    fn select(&self, py: Python<'_>, rounds: Vec<usize>) -> PyResult<Self> {
        detached(py, || self.0.get_ref().select(&rounds)).map(Self::from)
    }

    fn renamed(&self, py: Python<'_>, names: Option<Vec<String>>) -> PyResult<Self> {
        detached(py, || self.0.get_ref().renamed(names)).map(Self::from)
    }

    #[getter]
    fn num_rounds(&self) -> usize {
        self.0.model().num_iterations()
    }

    #[getter]
    fn num_outputs(&self) -> usize {
        self.0.model().num_outputs()
    }

    #[getter]
    fn num_features(&self) -> usize {
        self.0.model().num_features()
    }

    #[getter]
    fn is_linear(&self) -> bool {
        self.0.get_ref().is_linear()
    }

    #[getter]
    fn predicts_class(&self) -> bool {
        self.0.get_ref().predicts_class()
    }

    fn feature_names(&self) -> Option<&[String]> {
        let schema = self.0.model().schema();
        schema.is_named().then(|| schema.names())
    }

    /// The attributes and the feature types.
    fn annotations(&self) -> (BTreeMap<String, String>, Vec<String>) {
        self.0.get_ref().annotations()
    }

    #[getter]
    fn objective(&self) -> PyResult<&'static str> {
        guarded(|| self.0.get_ref().objective())
    }

    fn implied_params(&self, objective: Option<&str>) -> PyResult<Vec<(&'static str, String)>> {
        guarded(|| self.0.get_ref().implied_params(objective))
    }

    #[staticmethod]
    fn config(model: Option<&Self>, params: &PyParams) -> PyResult<Vec<u8>> {
        guarded(|| XgboostModel::config(model.map(|model| model.0.get_ref()), &params.inner))
    }

    #[staticmethod]
    fn params_of_config(json: &str) -> PyResult<Pairs> {
        guarded(|| XgboostModel::params_of_config(json))
    }

    fn base_scores(&self) -> Vec<f64> {
        self.0.get_ref().base_scores()
    }

    fn weights<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<f64>> {
        PyArray1::from_iter(py, self.0.get_ref().weights())
    }

    fn to_bytes<'py>(
        &self,
        py: Python<'py>,
        as_json: bool,
        attributes: BTreeMap<String, String>,
        feature_types: Vec<String>,
    ) -> PyResult<Bound<'py, PyBytes>> {
        let bytes = detached(py, || {
            self.0
                .get_ref()
                .to_bytes(as_json, attributes, feature_types)
        })?;
        crate::arrays::bytes(py, &bytes)
    }

    /// A text for each tree, or for one. `style` holds a graph's two colours, and the attributes
    /// of the graph, its splits and its leaves.
    fn dump(
        &self,
        py: Python<'_>,
        features: &Bound<'_, PyAny>,
        request: (String, bool, Option<usize>),
        style: ([String; 2], [Pairs; 3]),
    ) -> PyResult<Vec<String>> {
        let (features, (format, with_stats, tree)) = (names_and_types(features)?, request);
        let ([yes_color, no_color], [graph, splits, leaves]) = style;
        let format = match format.as_str() {
            "text" => DumpFormat::Text,
            "json" => DumpFormat::Json,
            "dot" => DumpFormat::Dot(GraphStyle {
                yes_color,
                no_color,
                graph,
                splits,
                leaves,
            }),
            _ => {
                let cause = format!("dump_format must be text, json or dot, not '{format}'");
                return Err(raised(Error::Parameter(cause)));
            }
        };
        detached(py, || {
            self.0.get_ref().dump(features, format, with_stats, tree)
        })
    }

    fn nodes(&self, py: Python<'_>, features: &Bound<'_, PyAny>) -> PyResult<Vec<Node>> {
        let features = names_and_types(features)?;
        let rows = detached(py, || self.0.get_ref().nodes(features))?;
        let fields = |row: NodeRow| {
            let (split, limit, codes) = (row.split, row.threshold, row.categories);
            let gain = (row.gain, row.vector);
            (row.tree, row.id, split, limit, codes, gain, row.cover)
        };
        Ok(rows.into_iter().map(fields).collect())
    }

    #[getter]
    fn has_vector_leaves(&self) -> bool {
        self.0.get_ref().has_vector_leaves()
    }

    fn scores(&self, py: Python<'_>, kind: &str) -> PyResult<Vec<(usize, f64)>> {
        detached(py, || self.0.get_ref().importance(kind))
    }

    /// A row of single-precision values for each of the table's, from the rounds in `span`.
    fn predict<'py>(
        &self,
        data: &Bound<'py, PyAny>,
        kind: &str,
        span: (usize, usize),
        base_margin: Option<PyReadonlyArray1<'_, f64>>,
        num_threads: i32,
    ) -> PyResult<Bound<'py, PyAny>> {
        let kind = guarded(|| PredictKind::named(kind))?;
        let options = PredictOptions {
            kind,
            rounds: Rounds {
                start: span.0,
                count: Some(span.1.saturating_sub(span.0)),
            },
            init_score: base_margin.as_ref().map(|m| m.as_slice()).transpose()?,
            num_threads,
            ..PredictOptions::default()
        };
        let columns = guarded(|| self.0.num_columns(&options))?;
        let result = PyTable::with(data, |table| {
            let shape = [table.num_rows(), columns];
            filled::<f32>(data.py(), &self.0, table, &options, &shape)
        })?;
        if kind == PredictKind::Leaf {
            let mut leaves = result.cast::<PyArrayDyn<f32>>()?.readwrite();
            self.0
                .get_ref()
                .renumber_leaves(options.rounds, leaves.as_slice_mut()?);
        }
        Ok(result)
    }
}
