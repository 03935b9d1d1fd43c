//! What a model tells of itself, and edits to its trees.

use std::ffi::{c_char, c_int};

use leafwise_core::{Model, Result, Rounds, Value, ensure, fail};

use crate::args::{Text, copy_to, count, names, narrow, required, write_names};
use crate::constants;
use crate::handles::BoosterHandle;
use crate::status::call;

fn give<T>(
    handle: &BoosterHandle,
    out: Option<&mut T>,
    find: impl FnOnce(&Model) -> Result<T>,
) -> c_int {
    call(|| {
        required!(out);
        *out = handle.read(find)?;
        Ok(())
    })
}

/// Gives the number of values that a row's prediction has: classes, targets or quantile levels.
/// Binary classification has one.
#[unsafe(no_mangle)]
pub extern "C" fn LGBM_BoosterGetNumClasses(
    handle: BoosterHandle,
    out: Option<&mut c_int>,
) -> c_int {
    give(&handle, out, |model| narrow(model.num_outputs()))
}

/// Gives the number of features.
#[unsafe(no_mangle)]
pub extern "C" fn LGBM_BoosterGetNumFeature(
    handle: BoosterHandle,
    out: Option<&mut c_int>,
) -> c_int {
    give(&handle, out, |model| narrow(model.num_features()))
}

/// Gives the number of rounds.
#[unsafe(no_mangle)]
pub extern "C" fn LGBM_BoosterGetCurrentIteration(
    handle: BoosterHandle,
    out: Option<&mut c_int>,
) -> c_int {
    give(&handle, out, |model| narrow(model.num_iterations()))
}

/// Gives the number of trees in a round.
#[unsafe(no_mangle)]
pub extern "C" fn LGBM_BoosterNumModelPerIteration(
    handle: BoosterHandle,
    out: Option<&mut c_int>,
) -> c_int {
    give(&handle, out, |model| narrow(model.trees_per_round()))
}

/// Gives the number of trees.
#[unsafe(no_mangle)]
pub extern "C" fn LGBM_BoosterNumberOfTotalModel(
    handle: BoosterHandle,
    out: Option<&mut c_int>,
) -> c_int {
    give(&handle, out, |model| narrow(model.num_trees()))
}

/// Gives 1 if the leaves hold linear models, and otherwise 0.
#[unsafe(no_mangle)]
pub extern "C" fn LGBM_BoosterGetLinear(handle: BoosterHandle, out: Option<&mut c_int>) -> c_int {
    give(&handle, out, |model| {
        let is_asked = || (model.parameters()).contains(&("linear_tree", Value::Bool(true)));
        Ok((model.has_linear_trees() || is_asked()).into())
    })
}

/// Gives the sum over all trees of the largest leaf value.
#[unsafe(no_mangle)]
pub extern "C" fn LGBM_BoosterGetUpperBoundValue(
    handle: BoosterHandle,
    out: Option<&mut f64>,
) -> c_int {
    give(&handle, out, |model| Ok(model.upper_bound()))
}

/// Gives the sum over all trees of the smallest leaf value.
#[unsafe(no_mangle)]
pub extern "C" fn LGBM_BoosterGetLowerBoundValue(
    handle: BoosterHandle,
    out: Option<&mut f64>,
) -> c_int {
    give(&handle, out, |model| Ok(model.lower_bound()))
}

/// Gives a leaf's value. Trees and leaves count from 0.
#[unsafe(no_mangle)]
pub extern "C" fn LGBM_BoosterGetLeafValue(
    handle: BoosterHandle,
    tree_idx: c_int,
    leaf_idx: c_int,
    out: Option<&mut f64>,
) -> c_int {
    give(&handle, out, |model| {
        model.leaf_value(count(tree_idx, "tree_idx")?, count(leaf_idx, "leaf_idx")?)
    })
}

/// Changes a leaf's value.
#[unsafe(no_mangle)]
pub extern "C" fn LGBM_BoosterSetLeafValue(
    handle: BoosterHandle,
    tree_idx: c_int,
    leaf_idx: c_int,
    val: f64,
) -> c_int {
    call(|| {
        let (tree, leaf) = (count(tree_idx, "tree_idx")?, count(leaf_idx, "leaf_idx")?);
        (handle.lock()?.state).edit(tree, |model| model.set_leaf_value(tree, leaf, val))
    })
}

/// Shuffles the rounds from `start_iter` up to `end_iter`, or to the last if that is 0 or less.
#[unsafe(no_mangle)]
pub extern "C" fn LGBM_BoosterShuffleModels(
    handle: BoosterHandle,
    start_iter: c_int,
    end_iter: c_int,
) -> c_int {
    call(|| {
        let state = &mut handle.lock()?.state;
        let first = state.model().tree_range(Rounds::new(start_iter.into(), 0));
        state.edit(first.start, |model| {
            model.shuffle(start_iter.into(), end_iter.into());
            Ok(())
        })
    })
}

/// Gives each feature's importance in the first `num_iteration` rounds.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn LGBM_BoosterFeatureImportance(
    handle: BoosterHandle,
    num_iteration: c_int,
    importance_type: c_int,
    out_results: *mut f64,
) -> c_int {
    call(|| {
        let kind = constants::importance(importance_type)?;
        let rounds = Rounds::new(0, num_iteration.into());
        let totals = handle.read(|model| model.importance(kind, rounds))?;
        // SAFETY: the caller has made room for a value for each feature.
        unsafe { copy_to(out_results, &totals, "out_results") }
    })
}

/// Lists the features' names.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn LGBM_BoosterGetFeatureNames(
    handle: BoosterHandle,
    len: c_int,
    out_len: Option<&mut c_int>,
    buffer_len: usize,
    out_buffer_len: Option<&mut usize>,
    out_strs: *mut *mut c_char,
) -> c_int {
    call(|| {
        let schema = handle.read(|model| Ok(model.schema().clone()))?;
        let names = schema.names();
        // SAFETY: the caller's buffers have the lengths that it says.
        unsafe {
            write_names(
                names,
                (len, out_len),
                (buffer_len, out_buffer_len),
                out_strs,
            )
        }
    })
}

/// Fails unless these are the model's features, in its order.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn LGBM_BoosterValidateFeatureNames(
    handle: BoosterHandle,
    data_names: *mut Text,
    data_num_features: c_int,
) -> c_int {
    call(|| {
        // SAFETY: the caller's array has the length that it says.
        let given = unsafe { names(data_names, data_num_features) }?;
        handle.read(|model| {
            let (expected, found) = (model.num_features(), given.len());
            ensure!(
                expected == found,
                Data,
                "the model has {expected} features, but the data has {found}"
            );
            let mut pairs = model.schema().names().iter().zip(&given).enumerate();
            match pairs.find(|(_, (own, given))| own != given) {
                Some((at, (own, given))) => {
                    fail!(
                        Data,
                        "Expected '{own}' at position {at} but found '{given}'"
                    )
                }
                None => Ok(()),
            }
        })
    })
}
