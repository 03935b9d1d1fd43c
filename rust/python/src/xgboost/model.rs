//! A model as XGBoost's interface sees it.

use std::collections::BTreeMap;

use leafwise_core::data::{NameOrigin, Schema};
use leafwise_core::model::xgboost::{self, Annotations, DumpFormat, Dumper, Encoding, GraphStyle};
use leafwise_core::model::{Model, Rounds};
use leafwise_core::predict::{Kind, PredictOptions, Predictor};
use leafwise_core::{Result, fail};
use numpy::{PyArray1, PyArrayDyn, PyArrayMethods, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::errors::{detached, guarded};
use crate::model::PyModel;
use crate::predict::filled;
use crate::table::PyTable;

type Pairs = Vec<(String, String)>;
/// The fields of [`xgboost::NodeRow`].
type NodeRow = (usize, usize, Option<Split>, Option<f32>, Codes, f32, f32);
type Split = (String, [usize; 3]);
type Codes = Option<Vec<u32>>;

/// It never changes, and its numbers are those that XGBoost's files can hold.
#[pyclass(frozen, name = "XgboostModel", module = "leafwise._native")]
pub(super) struct PyXgboostModel(Predictor);

impl PyXgboostModel {
    fn read<T: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&Model) -> Result<T> + Send,
    ) -> PyResult<T> {
        detached(py, || work(self.0.model()))
    }
}

impl From<Model> for PyXgboostModel {
    fn from(model: Model) -> Self {
        Self(Predictor::new(model))
    }
}

#[pymethods]
impl PyXgboostModel {
    #[new]
    fn new(py: Python<'_>, model: &PyModel) -> PyResult<Self> {
        model.read(py, xgboost::rounded).map(Self::from)
    }

    fn native(&self, py: Python<'_>) -> PyResult<PyModel> {
        self.read(py, |model| Ok(model.copied()?.into()))
    }

    fn select(&self, py: Python<'_>, rounds: Vec<usize>) -> PyResult<Self> {
        self.read(py, |model| model.select(&rounds)).map(Self::from)
    }

    fn renamed(&self, py: Python<'_>, names: Option<Vec<String>>) -> PyResult<Self> {
        self.read(py, |model| {
            let schema = match names {
                Some(names) => model.schema.renamed(names, NameOrigin::Columns)?,
                None => {
                    let names = Schema::unnamed(model.num_features()).names().to_vec();
                    model.schema.renamed(names, NameOrigin::Generated)?
                }
            };
            Ok(Self::from(Model {
                schema,
                ..model.copied()?
            }))
        })
    }

    /// The rounds, outputs, parallel trees and features.
    #[getter]
    fn shape(&self) -> (usize, usize, usize, usize) {
        let model = self.0.model();
        (
            model.num_iterations(),
            model.trees_per_iteration,
            model.num_parallel_tree,
            model.num_features(),
        )
    }

    #[getter]
    fn is_linear(&self) -> bool {
        self.0.model().linear.is_some()
    }

    #[getter]
    fn predicts_class(&self) -> bool {
        self.0.model().link.predicts_class
    }

    fn feature_names(&self) -> Option<&[String]> {
        let schema = &self.0.model().schema;
        schema.is_named().then(|| schema.names())
    }

    /// The attributes and the feature types.
    fn annotations(&self) -> (BTreeMap<String, String>, Vec<String>) {
        let annotations = Annotations::of(self.0.model());
        let types = annotations.types_for(self.0.model());
        (annotations.attributes, types)
    }

    fn objective_parameters(&self) -> PyResult<Vec<(&'static str, String)>> {
        guarded(|| xgboost::objective_parameters(self.0.model()))
    }

    fn base_scores(&self) -> Vec<f64> {
        let model = self.0.model();
        model.link.base_scores(&model.base_scores)
    }

    /// A linear model's weights, feature after feature, and then its biases.
    fn weights<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<f64>> {
        let linear = self.0.model().linear.iter();
        let weights = linear.flat_map(|linear| linear.weights.iter().chain(&linear.bias));
        PyArray1::from_iter(py, weights.copied())
    }

    fn to_bytes<'py>(
        &self,
        py: Python<'py>,
        as_json: bool,
        attributes: BTreeMap<String, String>,
        feature_types: Vec<String>,
    ) -> PyResult<Bound<'py, PyBytes>> {
        let encoding = if as_json {
            Encoding::Json
        } else {
            Encoding::UbJson
        };
        let annotations = Annotations {
            attributes,
            feature_types,
        };
        let bytes = self.read(py, |model| {
            let mut model = model.copied()?;
            annotations.store(&mut model);
            xgboost::write(&model, encoding)
        })?;
        crate::arrays::bytes(py, &bytes)
    }

    /// A text for each tree, or for one. `style` holds a graph's two colours, and the attributes
    /// of the graph, its splits and its leaves.
    fn dump(
        &self,
        py: Python<'_>,
        features: Pairs,
        request: (String, bool, Option<usize>),
        style: ([String; 2], [Pairs; 3]),
    ) -> PyResult<Vec<String>> {
        let (format, with_stats, tree) = request;
        let ([yes_color, no_color], [graph, splits, leaves]) = style;
        self.read(py, |model| {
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
                _ => fail!(
                    Parameter,
                    "dump_format must be text, json or dot, not '{format}'"
                ),
            };
            let dumper = Dumper::new(model, features, format, with_stats);
            tree.map_or_else(|| dumper.dump_all(), |tree| Ok(vec![dumper.dump(tree)?]))
        })
    }

    fn nodes(&self, py: Python<'_>, features: Pairs) -> PyResult<Vec<NodeRow>> {
        let rows = self.read(py, |model| {
            Dumper::new(model, features, DumpFormat::Text, true).table()
        })?;
        let fields = |row: xgboost::NodeRow| {
            let (split, limit, codes) = (row.split, row.threshold, row.categories);
            (row.tree, row.id, split, limit, codes, row.gain, row.cover)
        };
        Ok(rows.into_iter().map(fields).collect())
    }

    fn scores(&self, py: Python<'_>, kind: &str) -> PyResult<Vec<(usize, f64)>> {
        self.read(py, |model| xgboost::scores(model, kind))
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
        let kind = guarded(|| Kind::named(kind))?;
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
            filled::<f32>(
                data.py(),
                &self.0,
                table,
                &options,
                &[table.num_rows(), columns],
            )
        })?;
        if kind == Kind::Leaf {
            let mut leaves = result.cast::<PyArrayDyn<f32>>()?.readwrite();
            xgboost::renumber_leaves(self.0.model(), options.rounds, leaves.as_slice_mut()?);
        }
        Ok(result)
    }
}
