//! What a dataset handle holds, and the functions that any dataset has.

mod create;
mod fields;
mod pending;
mod push;

use std::collections::HashMap;
use std::ffi::{c_char, c_int};
use std::sync::{Arc, Mutex, MutexGuard};

use leafwise_core::{Dataset, Params, Result, ensure, memory};

pub(crate) use self::create::from_table;
use self::fields::FieldCopy;
use self::pending::Pending;
use crate::args::{Text, count, names, narrow, required, slice, write_names};
use crate::handles::{DatasetHandle, lock};
use crate::status::call;
use crate::{log, params};

/// A booster shares its training set, to see later changes to the labels.
pub(crate) type SharedDataset = Arc<Mutex<DatasetState>>;

pub(crate) struct DatasetState {
    /// While rows are pending, this has only the bins and names.
    dataset: Dataset,
    pending: Option<Pending>,
    params: Params,
    /// Goes up whenever a field is set.
    pub version: u64,
    /// The fields that the caller has pointers to.
    field_copies: HashMap<String, FieldCopy>,
}

impl DatasetState {
    fn into_handle(
        mut dataset: Dataset,
        pending: Option<Pending>,
        params: Params,
    ) -> DatasetHandle {
        log::warn(dataset.take_warnings());
        DatasetHandle::new(Arc::new(Mutex::new(Self {
            dataset,
            pending,
            params,
            version: 0,
            field_copies: HashMap::new(),
        })))
    }

    /// The dataset with all its rows. It fails if some have yet to be pushed.
    pub fn finished(&mut self) -> Result<&mut Dataset> {
        if let Some(pending) = &mut self.pending {
            for name in pending.pushed_fields() {
                self.field_copies.remove(name);
            }
            self.dataset = pending.finish(&self.dataset)?;
            self.pending = None;
            log::warn(self.dataset.take_warnings());
        }
        Ok(&mut self.dataset)
    }

    fn num_rows(&self) -> usize {
        (self.pending.as_ref()).map_or(self.dataset.num_rows(), Pending::num_rows)
    }
}

impl DatasetHandle {
    fn lock(&self) -> Result<MutexGuard<'_, DatasetState>> {
        lock(self.get()?)
    }

    /// A clone, which shares the bins, so that long work holds no lock.
    pub(crate) fn finished(&self) -> Result<Dataset> {
        self.lock()?.finished().cloned()
    }

    /// Its bins and names, unless the handle is null. It need not have its rows yet.
    pub(crate) fn as_reference(&self) -> Result<Option<Dataset>> {
        (!self.is_null())
            .then(|| Ok(self.lock()?.dataset.clone()))
            .transpose()
    }
}

/// Frees a dataset. Boosters and other datasets keep what they need of it. Null is allowed.
#[unsafe(no_mangle)]
pub extern "C" fn LGBM_DatasetFree(handle: DatasetHandle) -> c_int {
    call(|| handle.free())
}

/// Gives the number of rows.
#[unsafe(no_mangle)]
pub extern "C" fn LGBM_DatasetGetNumData(handle: DatasetHandle, out: Option<&mut c_int>) -> c_int {
    call(|| {
        required!(out);
        *out = narrow(handle.lock()?.num_rows())?;
        Ok(())
    })
}

/// Gives the number of features.
#[unsafe(no_mangle)]
pub extern "C" fn LGBM_DatasetGetNumFeature(
    handle: DatasetHandle,
    out: Option<&mut c_int>,
) -> c_int {
    call(|| {
        required!(out);
        *out = narrow(handle.lock()?.dataset.num_features())?;
        Ok(())
    })
}

/// Gives a feature's number of bins, or 0 if it cannot be split on.
#[unsafe(no_mangle)]
pub extern "C" fn LGBM_DatasetGetFeatureNumBin(
    handle: DatasetHandle,
    feature: c_int,
    out: Option<&mut c_int>,
) -> c_int {
    call(|| {
        required!(out);
        let (dataset, feature) = (&handle.lock()?.dataset, count(feature, "feature")?);
        let features = dataset.num_features();
        ensure!(
            feature < features,
            Parameter,
            "feature {feature} is out of range: the dataset has {features}"
        );
        *out = narrow(dataset.num_bins(feature))?;
        Ok(())
    })
}

/// Names the features.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn LGBM_DatasetSetFeatureNames(
    handle: DatasetHandle,
    feature_names: *mut Text,
    num_feature_names: c_int,
) -> c_int {
    call(|| {
        // SAFETY: the caller's array has the length that it says.
        let names = unsafe { names(feature_names, num_feature_names) }?;
        handle.lock()?.dataset.set_feature_names(names)
    })
}

/// Lists the features' names.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn LGBM_DatasetGetFeatureNames(
    handle: DatasetHandle,
    len: c_int,
    out_len: Option<&mut c_int>,
    buffer_len: usize,
    out_buffer_len: Option<&mut usize>,
    out_strs: *mut *mut c_char,
) -> c_int {
    call(|| {
        let state = handle.lock()?;
        let names = state.dataset.schema().names();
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

/// Makes a dataset of some rows of another, in the given order and with the same bins.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn LGBM_DatasetGetSubset(
    handle: DatasetHandle,
    used_row_indices: *const i32,
    num_used_row_indices: i32,
    parameters: Text,
    out: Option<&mut DatasetHandle>,
) -> c_int {
    call(|| {
        required!(out);
        let len = count(num_used_row_indices, "num_used_row_indices")?;
        // SAFETY: the caller's array has the length that it says.
        let given = unsafe { slice(used_row_indices, len, "used_row_indices") }?;
        let mut rows = memory::with_capacity(len)?;
        for &row in given {
            rows.push(count(row, "a row of the subset")? as u32);
        }
        let params = params::parse_quietly(&parameters)?;
        let subset = handle.finished()?.subset(&rows, params.num_threads())?;
        *out = DatasetState::into_handle(subset, None, params);
        Ok(())
    })
}

/// Appends the features of `source` to those of `target`, which has as many rows.
#[unsafe(no_mangle)]
pub extern "C" fn LGBM_DatasetAddFeaturesFrom(
    target: DatasetHandle,
    source: DatasetHandle,
) -> c_int {
    call(|| {
        let (source, mut state) = (source.finished()?, target.lock()?);
        let target = state.finished()?;
        target.add_features_from(&source)?;
        log::warn(target.take_warnings());
        Ok(())
    })
}

/// Saves a dataset in leafwise's binary format, which LGBM_DatasetCreateFromFile() reads.
#[unsafe(no_mangle)]
pub extern "C" fn LGBM_DatasetSaveBinary(handle: DatasetHandle, filename: Text) -> c_int {
    call(|| handle.finished()?.save(filename.path("filename")?))
}

/// Writes the features' names and each row's bins as CSV, for debugging.
#[unsafe(no_mangle)]
pub extern "C" fn LGBM_DatasetDumpText(handle: DatasetHandle, filename: Text) -> c_int {
    call(|| handle.finished()?.dump_bins(filename.path("filename")?))
}
