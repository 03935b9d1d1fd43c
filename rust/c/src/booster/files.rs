//! Loading, saving and dumping models.

use std::ffi::{c_char, c_int};

use leafwise_core::{Model, Result, Rounds, SaveOptions, force_simd_from_environment};
use serde_json::{Map, Value as Json};

use super::Booster;
use crate::args::{Text, narrow, required, write_text};
use crate::handles::BoosterHandle;
use crate::status::call;
use crate::{constants, params};

fn load(
    out_num_iterations: Option<&mut c_int>,
    out: Option<&mut BoosterHandle>,
    read: impl FnOnce() -> Result<Model>,
) -> Result<()> {
    required!(out_num_iterations, out);
    force_simd_from_environment()?;
    let model = read()?;
    *out_num_iterations = narrow(model.num_iterations())?;
    *out = Booster::into_handle(model.into(), None);
    Ok(())
}

/// Loads a model that leafwise, LightGBM or XGBoost has saved.
#[unsafe(no_mangle)]
pub extern "C" fn LGBM_BoosterCreateFromModelfile(
    filename: Text,
    out_num_iterations: Option<&mut c_int>,
    out: Option<&mut BoosterHandle>,
) -> c_int {
    let read = || Model::load(filename.path("filename")?);
    call(|| load(out_num_iterations, out, read))
}

/// As LGBM_BoosterCreateFromModelfile(), from the file's text.
#[unsafe(no_mangle)]
pub extern "C" fn LGBM_BoosterLoadModelFromString(
    model_str: Text,
    out_num_iterations: Option<&mut c_int>,
    out: Option<&mut BoosterHandle>,
) -> c_int {
    let read = || Model::from_bytes(model_str.bytes("model_str")?);
    call(|| load(out_num_iterations, out, read))
}

fn save_options(
    start_iteration: c_int,
    num_iteration: c_int,
    importance: c_int,
) -> Result<SaveOptions> {
    Ok(SaveOptions {
        rounds: Rounds::new(start_iteration.into(), num_iteration.into()),
        importance: constants::importance(importance)?,
    })
}

/// Saves a model in LightGBM's text format. The file is written whole or not at all.
#[unsafe(no_mangle)]
pub extern "C" fn LGBM_BoosterSaveModel(
    handle: BoosterHandle,
    start_iteration: c_int,
    num_iteration: c_int,
    feature_importance_type: c_int,
    filename: Text,
) -> c_int {
    call(|| {
        let options = save_options(start_iteration, num_iteration, feature_importance_type)?;
        handle.read(|model| model.save(filename.path("filename")?, options))
    })
}

/// Gives the text that LGBM_BoosterSaveModel() writes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn LGBM_BoosterSaveModelToString(
    handle: BoosterHandle,
    start_iteration: c_int,
    num_iteration: c_int,
    feature_importance_type: c_int,
    buffer_len: i64,
    out_len: Option<&mut i64>,
    out_str: *mut c_char,
) -> c_int {
    call(|| {
        let options = save_options(start_iteration, num_iteration, feature_importance_type)?;
        let text = handle.read(|model| model.to_text(options))?;
        // SAFETY: the caller's buffer has the length that it says.
        unsafe { write_text(&text, buffer_len, out_len, out_str) }
    })
}

/// Describes a model in JSON.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn LGBM_BoosterDumpModel(
    handle: BoosterHandle,
    start_iteration: c_int,
    num_iteration: c_int,
    feature_importance_type: c_int,
    buffer_len: i64,
    out_len: Option<&mut i64>,
    out_str: *mut c_char,
) -> c_int {
    call(|| {
        let options = save_options(start_iteration, num_iteration, feature_importance_type)?;
        let text = handle.read(|model| model.to_json(options))?;
        // SAFETY: the caller's buffer has the length that it says.
        unsafe { write_text(&text, buffer_len, out_len, out_str) }
    })
}

/// Gives a JSON object of the training parameters that the model records.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn LGBM_BoosterGetLoadedParam(
    handle: BoosterHandle,
    buffer_len: i64,
    out_len: Option<&mut i64>,
    out_str: *mut c_char,
) -> c_int {
    call(|| {
        let recorded = handle.read(|model| Ok(model.parameters()))?.into_iter();
        let entries = recorded.map(|(name, value)| (name.to_owned(), params::to_json(value)));
        let text = Json::Object(Map::from_iter(entries)).to_string();
        // SAFETY: the caller's buffer has the length that it says.
        unsafe { write_text(&text, buffer_len, out_len, out_str) }
    })
}
