//! A finished model: its files, its trees and what they tell.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use leafwise_core::{
    Dataset, ExportKind, ExportOptions, Importance, Metadata, Model, Place, Predictor, Result,
    Rounds, SaveOptions, Schema, Score, SqlDialect,
};
use numpy::{PyArray1, PyReadonlyArray1};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyTuple};

use crate::columns::{PyLabels, labels_to_python};
use crate::dataset::{PyDataset, category_labels, has_feature, names_of};
use crate::errors::{detached, guarded};
use crate::params::{PyParams, pairs, to_python};
use crate::table::PyTable;

/// A call takes the `Arc` and lets go of the lock, so threads can predict at once, and an edit
/// never changes a model that is being read.
#[pyclass(frozen, name = "Model", module = "leafwise._native")]
pub(crate) struct PyModel(Mutex<Arc<Predictor>>);

/// What a leaf takes in the table of trees, for [`crate::memory::expect_items`].
const ITEMS_PER_LEAF: usize = 8;

/// `start_iteration` and `num_iteration`.
pub(crate) type Span = (i64, i64);

pub(crate) fn rounds((start, count): Span) -> Rounds {
    Rounds::new(start, count)
}

/// A dataset, a metric and its value.
pub(crate) type NamedScore = (String, String, f64);

/// Records the scores of the first `count` rounds, or of all if that is 0.
pub(crate) fn set_best_score(
    model: &mut Model,
    count: i64,
    scores: Vec<NamedScore>,
    deciding: usize,
) {
    let score = |(dataset, metric, value)| Score {
        dataset,
        metric,
        value,
    };
    model.set_best_score(
        rounds((0, count)),
        scores.into_iter().map(score).collect(),
        deciding,
    );
}

fn save_options(span: Span, importance: &str) -> Result<SaveOptions> {
    Ok(SaveOptions {
        rounds: rounds(span),
        importance: Importance::from_name(importance)?,
    })
}

impl From<Model> for PyModel {
    fn from(model: Model) -> Self {
        Arc::new(Predictor::new(model)).into()
    }
}

impl From<Arc<Predictor>> for PyModel {
    fn from(predictor: Arc<Predictor>) -> Self {
        Self(Mutex::new(predictor))
    }
}

impl PyModel {
    fn lock(&self) -> MutexGuard<'_, Arc<Predictor>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn shared(&self) -> Arc<Predictor> {
        Arc::clone(&self.lock())
    }

    /// Reads the model while other Python threads go on.
    pub(crate) fn read<T: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&Model) -> Result<T> + Send,
    ) -> PyResult<T> {
        let shared = self.shared();
        detached(py, || work(shared.model()))
    }

    pub(crate) fn edit<T>(&self, work: impl FnOnce(&mut Model) -> Result<T>) -> PyResult<T> {
        guarded(|| work(Predictor::unshared_model(&mut self.lock())?))
    }

    fn schema(&self) -> Schema {
        self.lock().model().schema().clone()
    }
}

#[pymethods]
impl PyModel {
    #[staticmethod]
    fn load(py: Python<'_>, path: PathBuf) -> PyResult<Self> {
        detached(py, || Model::load(&path)).map(Self::from)
    }

    #[staticmethod]
    fn from_bytes(py: Python<'_>, bytes: &[u8]) -> PyResult<Self> {
        detached(py, || Model::from_bytes(bytes)).map(Self::from)
    }

    /// Shares the trees until either is edited.
    fn copy(&self) -> Self {
        Self(Mutex::new(self.shared()))
    }

    fn to_text(&self, py: Python<'_>, span: Span, importance: &str) -> PyResult<String> {
        self.read(py, |model| model.to_text(save_options(span, importance)?))
    }

    fn to_json(&self, py: Python<'_>, span: Span, importance: &str) -> PyResult<String> {
        self.read(py, |model| model.to_json(save_options(span, importance)?))
    }

    fn save(&self, py: Python<'_>, path: PathBuf, span: Span, importance: &str) -> PyResult<()> {
        self.read(py, |model| {
            model.save(&path, save_options(span, importance)?)
        })
    }

    /// `request` is the kind of result, the rounds to skip and to take, and the number that stands
    /// for a missing one.
    fn export(
        &self,
        py: Python<'_>,
        path: PathBuf,
        request: (String, (usize, Option<usize>), Option<f32>),
        table: Vec<String>,
        dialect: Option<&str>,
    ) -> PyResult<()> {
        let (kind, (start, count), missing) = request;
        self.read(py, |model| {
            let options = ExportOptions {
                kind: ExportKind::named(&kind)?,
                rounds: Rounds { start, count },
                missing,
                table,
                dialect: dialect.map(SqlDialect::named).transpose()?,
            };
            model.export(&path, &options)
        })
    }

    /// Gives the earlier state.
    fn replace_estimator_state(&self, state: Option<String>) -> PyResult<Option<String>> {
        self.edit(|model| {
            let earlier = model.estimator_state().map(str::to_owned);
            model.set_estimator_state(state);
            Ok(earlier)
        })
    }

    fn best_score(&self) -> Vec<NamedScore> {
        let (scores, _) = self.lock().model().best_score().unwrap_or_default();
        Vec::from_iter(scores.into_iter().map(|s| (s.dataset, s.metric, s.value)))
    }

    fn set_best_score(&self, count: i64, scores: Vec<NamedScore>, deciding: usize) -> PyResult<()> {
        self.edit(|model| {
            set_best_score(model, count, scores, deciding);
            Ok(())
        })
    }

    /// The features in a text file, with or without labels, and the warnings of reading it.
    fn read_file(
        &self,
        py: Python<'_>,
        path: PathBuf,
        params: &PyParams,
    ) -> PyResult<(PyTable, Vec<String>)> {
        let (table, warnings) = self.read(py, |model| model.read_file(&path, &params.inner))?;
        Ok((PyTable(table), warnings))
    }

    fn num_iterations(&self) -> usize {
        self.lock().model().num_iterations()
    }

    fn num_trees(&self) -> usize {
        self.lock().model().num_trees()
    }

    fn num_outputs(&self) -> usize {
        self.lock().model().num_outputs()
    }

    fn num_tree_outputs(&self) -> usize {
        self.lock().model().num_tree_outputs()
    }

    fn distribution_parameters(&self) -> Vec<&'static str> {
        self.lock().model().distribution_parameters().to_vec()
    }

    fn num_features(&self) -> usize {
        self.lock().model().num_features()
    }

    fn averages_trees(&self) -> bool {
        self.lock().model().averages_trees()
    }

    fn objective(&self) -> &'static str {
        self.lock().model().objective().name()
    }

    /// Empty, unless the model predicts several quantiles.
    fn quantile_levels(&self) -> Vec<f64> {
        self.lock().model().quantile_levels().to_vec()
    }

    /// Whether the objective is one of "classification", "ranking" or "regression".
    fn task(&self) -> &'static str {
        match self.lock().model().objective() {
            kind if kind.is_classification() => "classification",
            kind if kind.is_ranking() => "ranking",
            _ => "regression",
        }
    }

    fn is_multiclass(&self) -> bool {
        self.lock().model().objective().is_multiclass()
    }

    fn leaf_counts(&self) -> Vec<usize> {
        self.lock().model().leaf_counts()
    }

    fn feature_names(&self) -> PyResult<Vec<String>> {
        names_of(&self.schema())
    }

    fn has_feature(&self, name: &str) -> bool {
        has_feature(self.lock().model().schema(), name)
    }

    fn has_labels(&self) -> bool {
        !self.lock().model().schema().labelled_features().is_empty()
    }

    fn is_named(&self) -> bool {
        self.schema().is_named()
    }

    fn category_labels<'py>(&self, py: Python<'py>) -> PyResult<Vec<Vec<Bound<'py, PyAny>>>> {
        category_labels(py, &self.schema())
    }

    fn set_category_labels(&self, labels: Vec<PyRef<'_, PyLabels>>) -> PyResult<()> {
        let labels: Vec<_> = labels.iter().map(|labels| labels.0.clone()).collect();
        self.edit(|model| {
            model.set_category_labels(labels);
            Ok(())
        })
    }

    /// The labels of one feature's codes, if it has any.
    fn labels_of<'py>(
        &self,
        py: Python<'py>,
        feature: usize,
    ) -> PyResult<Option<Vec<Bound<'py, PyAny>>>> {
        (self.shared().model().labels(feature))
            .map(|labels| labels_to_python(py, labels))
            .transpose()
    }

    fn is_categorical(&self, feature: usize) -> bool {
        self.lock().model().is_categorical(feature)
    }

    /// The parameters that the model file records, each in its own type.
    fn parameters<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let found = PyDict::new(py);
        for (name, value) in guarded(|| Ok(self.shared().model().parameters()))? {
            found.set_item(name, to_python(py, &value)?)?;
        }
        Ok(found)
    }

    fn importance<'py>(
        &self,
        py: Python<'py>,
        kind: &str,
        span: Span,
    ) -> PyResult<Bound<'py, PyArray1<f64>>> {
        let totals = self.read(py, |model| {
            model.importance(Importance::from_name(kind)?, rounds(span))
        })?;
        Ok(PyArray1::from_vec(py, totals))
    }

    fn split_values<'py>(
        &self,
        py: Python<'py>,
        feature: usize,
        span: Span,
    ) -> PyResult<Bound<'py, PyArray1<f64>>> {
        let values = self.read(py, |model| model.split_values(feature, rounds(span)))?;
        Ok(PyArray1::from_vec(py, values))
    }

    /// The reference for a dataset on which `process_type=update` changes this model.
    fn reference_for_updating(&self, py: Python<'_>, params: &PyParams) -> PyResult<PyDataset> {
        let reference = |model: &Model| Dataset::reference_for_updating(model, &params.inner);
        self.read(py, reference).map(PyDataset::from)
    }

    /// The offset and the rank of each dot of a SHAP summary.
    fn beeswarm(
        &self,
        py: Python<'_>,
        table: &PyTable,
        features: Vec<u32>,
        shap: Vec<f64>,
    ) -> PyResult<(Vec<f64>, Vec<f64>)> {
        self.read(py, |model| model.beeswarm(table.table(), &features, &shap))
    }

    /// The rows of `Booster.trees_to_dataframe`. They end with a label if the model has any.
    fn tree_rows<'py>(&self, py: Python<'py>, span: Span) -> PyResult<Bound<'py, PyList>> {
        let (shared, rows) = (self.shared(), PyList::empty(py));
        let model = shared.model();
        // Each leaf and its node become two lists of Python objects.
        let leaves: usize = model.leaf_counts().iter().sum();
        guarded(|| crate::memory::expect_items(ITEMS_PER_LEAF * leaves))?;
        let (features, has_labels) = (model.split_feature_names(), model.has_threshold_labels());
        for row in model.tree_table(rounds(span)) {
            let name = |place| match place {
                Place::Node(node) => format!("{}-S{node}", row.tree),
                Place::Leaf(leaf) => format!("{}-L{leaf}", row.tree),
            };
            let split = row.split.as_ref();
            let threshold = match split.and_then(|split| split.categories.as_ref()) {
                Some(categories) => categories.into_bound_py_any(py)?,
                None => split.and_then(|s| s.threshold).into_bound_py_any(py)?,
            };
            let side = |left| if left { "left" } else { "right" };
            let decision = |is_numerical| if is_numerical { "<=" } else { "==" };
            let first = (
                row.tree,
                row.depth + 1,
                name(row.place),
                split.map(|split| name(split.children[0])),
                split.map(|split| name(split.children[1])),
                row.parent.map(|node| name(Place::Node(node))),
                split.map(|split| &features[split.feature]),
                split.map(|split| split.gain),
            );
            let last = (
                threshold,
                split.map(|split| decision(split.threshold.is_some())),
                split.map(|split| side(split.missing_goes_left)),
                split.map(|split| split.missing_type),
                row.value,
                row.weight,
                row.count,
            );
            // PyO3 converts tuples of at most twelve items.
            let cells = first
                .into_pyobject(py)?
                .add(last)?
                .cast_into::<PyTuple>()?
                .to_list();
            if has_labels {
                cells.append(split.and_then(|split| model.threshold_label(split)))?;
            }
            rows.append(cells)?;
        }
        Ok(rows)
    }

    fn leaf_value(&self, tree: usize, leaf: usize) -> PyResult<f64> {
        guarded(|| self.lock().model().leaf_value(tree, leaf))
    }

    fn set_leaf_value(&self, tree: usize, leaf: usize, value: f64) -> PyResult<()> {
        self.edit(|model| model.set_leaf_value(tree, leaf, value))
    }

    fn shuffle(&self, start: i64, end: i64) -> PyResult<()> {
        self.edit(|model| {
            model.shuffle(start, end);
            Ok(())
        })
    }

    /// The least and the greatest raw score.
    fn bounds(&self, py: Python<'_>) -> PyResult<(f64, f64)> {
        self.read(py, |model| Ok((model.lower_bound(), model.upper_bound())))
    }

    /// The parameters that a refit or a continued fit takes from the model, beside those `given`.
    fn inherited_params<'py>(&self, given: &Bound<'py, PyDict>) -> PyResult<Bound<'py, PyDict>> {
        let (pairs, found) = (pairs(given)?, PyDict::new(given.py()));
        for (name, value) in guarded(|| Ok(self.shared().model().inherited_params(&pairs)))? {
            found.set_item(name, to_python(given.py(), &value)?)?;
        }
        Ok(found)
    }

    /// The refitted model, and the warnings.
    fn refit(
        &self,
        py: Python<'_>,
        data: &PyTable,
        fields: Fields<'_>,
        params: &PyParams,
    ) -> PyResult<(Self, Vec<String>)> {
        let metadata = metadata_of(data.table().num_rows(), &fields)?;
        let (model, warnings) = self.read(py, |model| {
            model.refit(data.table(), &metadata, &params.inner)
        })?;
        Ok((model.into(), warnings))
    }
}

/// The name of each field, such as the label, with its values and their number of columns.
pub(crate) type Fields<'py> = Vec<(String, PyReadonlyArray1<'py, f64>, usize)>;

pub(crate) fn metadata_of(rows: usize, fields: &Fields<'_>) -> PyResult<Metadata> {
    let mut metadata = Metadata::new(rows);
    for (name, values, columns) in fields {
        let values = values.as_slice()?;
        guarded(|| metadata.set_field(name, Some(values), *columns))?;
    }
    Ok(metadata)
}

/// Writes a file whole or not at all.
#[pyfunction]
pub(crate) fn write_file(py: Python<'_>, path: PathBuf, bytes: &[u8]) -> PyResult<()> {
    detached(py, || leafwise_core::write_file(&path, bytes))
}
