//! The automatic mode.

use std::ops::ControlFlow;

use leafwise_core::{AutoMember, AutoOptions, AutoProgress, Fold, Validation};
use numpy::{PyArrayMethods, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::dataset::PyDataset;
use crate::errors::{detached, guarded};
use crate::model::PyModel;
use crate::params::{PyParams, to_python};

/// Which rows are held out. At most one is given.
#[derive(FromPyObject)]
struct HeldOut<'py>(
    Option<PyReadonlyArray1<'py, f64>>,
    Option<PyReadonlyArray1<'py, f64>>,
    Option<Vec<[PyReadonlyArray1<'py, u32>; 2]>>,
);

impl HeldOut<'_> {
    fn validation(self) -> PyResult<Validation> {
        Ok(match self {
            Self(Some(groups), ..) => Validation::Groups(groups.to_vec()?),
            Self(_, Some(times), _) => Validation::Times(times.to_vec()?),
            Self(.., Some(folds)) => {
                let folds = folds.iter().map(|[train, valid]| {
                    let (train, valid) = (train.to_vec()?, valid.to_vec()?);
                    Ok(Fold { train, valid })
                });
                Validation::Folds(folds.collect::<PyResult<_>>()?)
            }
            Self(None, None, None) => Validation::Random,
        })
    }
}

/// The objective for the dataset's labels, if they are not classes and none is given.
#[pyfunction]
fn auto_objective(data: &PyDataset) -> &'static str {
    data.cloned().metadata().auto_objective()
}

/// The model, its warnings, and the exception that ended the fit early, if one did.
/// `settings` are the effort, the time limit and the classes.
#[pyfunction]
fn auto(
    py: Python<'_>,
    data: &PyDataset,
    params: &PyParams,
    settings: (String, Option<f64>, Vec<String>),
    held_out: HeldOut<'_>,
    report: Py<PyAny>,
) -> PyResult<(PyModel, Vec<String>, Option<PyErr>)> {
    let (effort, time_limit, classes) = settings;
    let options = AutoOptions {
        effort: guarded(|| effort.parse())?,
        time_limit,
        validation: held_out.validation()?,
        classes,
    };
    let (data, mut raised) = (data.cloned(), None);
    let mut report = |progress: &AutoProgress| {
        let outcome = Python::attach(|py| {
            py.check_signals()?;
            report
                .call1(py, (progress.fraction, &progress.task))
                .map(drop)
        });
        match outcome {
            Ok(()) => ControlFlow::Continue(()),
            Err(error) => {
                raised = Some(error);
                ControlFlow::Break(())
            }
        }
    };
    let fitted = detached(py, || {
        leafwise_core::auto(&data, &params.inner, &options, &mut report)
    });
    // A Ctrl-C after the last report must not lose the model either.
    match (fitted, raised.or(py.check_signals().err())) {
        (Ok((model, warnings)), raised) => Ok((model.into(), warnings, raised)),
        (Err(error), raised) => Err(raised.unwrap_or(error)),
    }
}

/// The parameters that the automatic mode adds to `params` to build its dataset.
#[pyfunction]
fn auto_dataset_params<'py>(py: Python<'py>, params: &PyParams) -> PyResult<Bound<'py, PyDict>> {
    let added = PyDict::new(py);
    for (name, value) in guarded(|| params.inner.added_for_auto())? {
        added.set_item(name, to_python(py, &value)?)?;
    }
    Ok(added)
}

/// The fields of `AutoSummary`, if the automatic mode made the model.
#[pyfunction]
fn auto_summary<'py>(py: Python<'py>, model: &PyModel) -> PyResult<Option<Bound<'py, PyDict>>> {
    let Some(summary) = model.shared().model().auto_summary() else {
        return Ok(None);
    };
    let member = |member: AutoMember| {
        let AutoMember {
            weight,
            score,
            rounds,
            learning_rate,
            parameters,
        } = member;
        (weight, score, rounds, learning_rate, parameters)
    };
    let fields = PyDict::new(py);
    fields.set_item("text", summary.to_string())?;
    fields.set_item("effort", summary.effort)?;
    fields.set_item("objective", summary.objective)?;
    fields.set_item("classes", summary.classes)?;
    fields.set_item("metric", summary.metric)?;
    fields.set_item("score", summary.score)?;
    fields.set_item("folds", summary.folds)?;
    fields.set_item("is_complete", summary.is_complete)?;
    fields.set_item(
        "members",
        Vec::from_iter(summary.members.into_iter().map(member)),
    )?;
    Ok(Some(fields))
}

pub(crate) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(auto, module)?)?;
    module.add_function(wrap_pyfunction!(auto_objective, module)?)?;
    module.add_function(wrap_pyfunction!(auto_dataset_params, module)?)?;
    module.add_function(wrap_pyfunction!(auto_summary, module)?)
}
