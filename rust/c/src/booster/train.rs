//! Training, and the scores and metrics of its datasets.

use std::ffi::{c_char, c_int};

use leafwise_core::{Model, ObjectiveKind, ParamInfo, Result, Set, Trainer, ensure};

use super::{Booster, Training};
use crate::args::{Text, copy_to, count, narrow, required, slice, write_names};
use crate::handles::{BoosterHandle, DatasetHandle};
use crate::log;
use crate::params::{self, Words};
use crate::status::call;

/// Makes a booster with no trees yet, to train on `train_data`.
#[unsafe(no_mangle)]
pub extern "C" fn LGBM_BoosterCreate(
    train_data: DatasetHandle,
    parameters: Text,
    out: Option<&mut BoosterHandle>,
) -> c_int {
    call(|| {
        required!(out);
        let (training, mut trainer) = Training::start(&train_data, params::parse(&parameters)?)?;
        log::warn(trainer.take_warnings());
        *out = Booster::into_handle(trainer.into(), Some(training));
        Ok(())
    })
}

/// Adds a validation set, whose reference was the training set.
#[unsafe(no_mangle)]
pub extern "C" fn LGBM_BoosterAddValidData(
    handle: BoosterHandle,
    valid_data: DatasetHandle,
) -> c_int {
    call(|| {
        let data = valid_data.finished()?;
        (handle.lock()?).train(|trainer, training| training.add_valid(trainer, data))
    })
}

/// Trains later rounds on another dataset with the same bins.
#[unsafe(no_mangle)]
pub extern "C" fn LGBM_BoosterResetTrainingData(
    handle: BoosterHandle,
    train_data: DatasetHandle,
) -> c_int {
    call(|| {
        let source = train_data.get()?.clone();
        (handle.lock()?).train(|trainer, training| training.set_train_data(trainer, source))
    })
}

/// Changes some parameters for later rounds.
#[unsafe(no_mangle)]
pub extern "C" fn LGBM_BoosterResetParameter(handle: BoosterHandle, parameters: Text) -> c_int {
    call(|| {
        let words = Words::of(&parameters)?;
        let is_objective =
            |name| ParamInfo::find(name).is_some_and(|info| info.name == "objective");
        let sets_only_objective = matches!(&words.pairs[..], [(name, _)] if is_objective(name));
        handle.lock()?.train(|trainer, training| {
            let params = words.applied_to(trainer.params())?;
            // This is how bindings begin on custom gradients, which a resumed fit has done already.
            let is_switch = sets_only_objective && params.objective() == ObjectiveKind::Custom;
            if is_switch {
                trainer.switch_to_custom_objective()?;
            }
            if !(is_switch && has_custom_objective(trainer)) {
                trainer.set_params(params.clone())?;
            }
            training.params = params;
            Ok(())
        })
    })
}

fn has_custom_objective(trainer: &Trainer) -> bool {
    trainer.params().objective() == ObjectiveKind::Custom
}

/// Boosts one round. `produced_empty_tree` becomes 1 if no tree could split, and otherwise 0.
#[unsafe(no_mangle)]
pub extern "C" fn LGBM_BoosterUpdateOneIter(
    handle: BoosterHandle,
    produced_empty_tree: Option<&mut c_int>,
) -> c_int {
    call(|| {
        required!(produced_empty_tree);
        *produced_empty_tree = (!handle.lock()?.score(Set::Train, Trainer::step)?).into();
        Ok(())
    })
}

fn num_scores(booster: &mut Booster, data_idx: c_int) -> Result<usize> {
    let number = count(data_idx, "data_idx")?;
    booster
        .train(|trainer, training| Ok(training.num_rows(number)? * trainer.model().num_outputs()))
}

/// Boosts one round on a custom objective's gradients and hessians, which lie as the scores of
/// LGBM_BoosterGetPredict() do.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn LGBM_BoosterUpdateOneIterCustom(
    handle: BoosterHandle,
    grad: *const f32,
    hess: *const f32,
    produced_empty_tree: Option<&mut c_int>,
) -> c_int {
    call(|| {
        required!(produced_empty_tree);
        let mut booster = handle.lock()?;
        let len = num_scores(&mut booster, 0)?;
        // SAFETY: the caller has a value in each for every training score.
        let (grad, hess) = unsafe { (slice(grad, len, "grad")?, slice(hess, len, "hess")?) };
        let has_split = booster.score(Set::Train, |trainer| {
            trainer.skip_needless_switch();
            trainer.step_with(grad, hess)
        })?;
        *produced_empty_tree = (!has_split).into();
        Ok(())
    })
}

/// Undoes the last round, unless it was merged in.
#[unsafe(no_mangle)]
pub extern "C" fn LGBM_BoosterRollbackOneIter(handle: BoosterHandle) -> c_int {
    call(|| handle.lock()?.train(|trainer, _| trainer.rollback()))
}

/// Puts the trees of `other_handle` before the booster's own.
///
/// This is how a model is continued. A dataset's `init_score` is then taken to be the raw
/// predictions of the merged trees. A dataset with none must have the bins that they were grown on.
#[unsafe(no_mangle)]
pub extern "C" fn LGBM_BoosterMerge(handle: BoosterHandle, other_handle: BoosterHandle) -> c_int {
    call(|| {
        let other = other_handle.read(Model::copied)?;
        let Booster { state, training } = &mut *handle.lock()?;
        match training {
            _ if other.num_iterations() == 0 => {}
            Some(training) => training.merge(state, other)?,
            None => *state = state.model().preceded_by(&other)?.into(),
        }
        Ok(())
    })
}

/// Fits the leaves to the training set, keeping `refit_decay_rate` of their old values.
/// `leaf_preds` has each of its `nrow` rows' leaf in each of the `ncol` trees, row after row.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn LGBM_BoosterRefit(
    handle: BoosterHandle,
    leaf_preds: *const i32,
    nrow: i32,
    ncol: i32,
) -> c_int {
    call(|| {
        let (rows, trees) = (count(nrow, "nrow")?, count(ncol, "ncol")?);
        // SAFETY: the caller's matrix has the shape that it says.
        let leaves = unsafe { slice(leaf_preds, rows.saturating_mul(trees), "leaf_preds") }?;
        let mut booster = handle.lock()?;
        let (training, state) = booster.training()?;
        let expected = state.model().num_trees();
        ensure!(
            trees == expected,
            Data,
            "leaf_preds has {trees} columns, but the model has {expected} trees"
        );
        training.refit(state, leaves)
    })
}

fn metric_names(handle: &BoosterHandle) -> Result<Vec<String>> {
    let mut booster = handle.lock()?;
    match booster.training {
        Some(_) => booster.train(|trainer, _| trainer.metric_names()),
        None => Ok(Vec::new()),
    }
}

/// Gives the number of values that LGBM_BoosterGetEval() writes.
#[unsafe(no_mangle)]
pub extern "C" fn LGBM_BoosterGetEvalCounts(
    handle: BoosterHandle,
    out_len: Option<&mut c_int>,
) -> c_int {
    call(|| {
        required!(out_len);
        *out_len = narrow(metric_names(&handle)?.len())?;
        Ok(())
    })
}

/// Lists the names of those values.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn LGBM_BoosterGetEvalNames(
    handle: BoosterHandle,
    len: c_int,
    out_len: Option<&mut c_int>,
    buffer_len: usize,
    out_buffer_len: Option<&mut usize>,
    out_strs: *mut *mut c_char,
) -> c_int {
    call(|| {
        let names = metric_names(&handle)?;
        // SAFETY: the caller's buffers have the lengths that it says.
        unsafe {
            write_names(
                &names,
                (len, out_len),
                (buffer_len, out_buffer_len),
                out_strs,
            )
        }
    })
}

/// Gives the metrics on one dataset. `data_idx` is 0 for the training set, 1 for the first
/// validation set, and so on.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn LGBM_BoosterGetEval(
    handle: BoosterHandle,
    data_idx: c_int,
    out_len: Option<&mut c_int>,
    out_results: *mut f64,
) -> c_int {
    call(|| {
        required!(out_len);
        let set = Set::numbered(count(data_idx, "data_idx")?);
        let metrics = handle.lock()?.score(set, |trainer| trainer.evaluate(set))?;
        let values = Vec::from_iter(metrics.iter().map(|metric| metric.value));
        *out_len = narrow(values.len())?;
        // SAFETY: the caller has made room for as many as `LGBM_BoosterGetEvalCounts` gives.
        unsafe { copy_to(out_results, &values, "out_results") }
    })
}

/// Gives the number of values that LGBM_BoosterGetPredict() writes: rows times classes.
#[unsafe(no_mangle)]
pub extern "C" fn LGBM_BoosterGetNumPredict(
    handle: BoosterHandle,
    data_idx: c_int,
    out_len: Option<&mut i64>,
) -> c_int {
    call(|| {
        required!(out_len);
        *out_len = narrow(num_scores(&mut *handle.lock()?, data_idx)?)?;
        Ok(())
    })
}

/// Gives the predictions for one dataset, class after class. With `objective=custom` they are raw
/// scores, and the training set's are those that the next round corrects.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn LGBM_BoosterGetPredict(
    handle: BoosterHandle,
    data_idx: c_int,
    out_len: Option<&mut i64>,
    out_result: *mut f64,
) -> c_int {
    call(|| {
        required!(out_len);
        let set = Set::numbered(count(data_idx, "data_idx")?);
        let mut write = |scores: &[f64]| {
            *out_len = narrow(scores.len())?;
            // SAFETY: the caller has made room for as many as `LGBM_BoosterGetNumPredict` gives.
            unsafe { copy_to(out_result, scores, "out_result") }
        };
        handle.lock()?.score(set, |trainer| {
            if set == Set::Train && has_custom_objective(trainer) {
                trainer.skip_needless_switch();
                return write(trainer.objective_scores()?);
            }
            write(&trainer.responses(set)?)
        })
    })
}
