//! Binned datasets and their per-row fields.

use extendr_api::prelude::*;
use leafwise_core::{ColumnChoice, Dataset, DatasetOptions, Result, interruptible};

use crate::params::parsed;
use crate::reply::{is_interrupt_pending, or_null, reply, strings};
use crate::table::Source;
use crate::values::{
    self, bytes, count, handle, mapped, new_handle, numbers, optional, path, text, texts,
};

pub fn dataset(value: &Robj) -> Result<ExternalPtr<Dataset>> {
    handle(value)
}

/// Names, or positions that count from 1.
fn choices(value: &Robj) -> Result<Vec<ColumnChoice>> {
    match value.is_string() {
        true => Ok(texts(value)?.into_iter().map(ColumnChoice::Name).collect()),
        false => mapped(&values::rows(value)?, |index| {
            ColumnChoice::Index(index as usize)
        }),
    }
}

/// Bins a table, or the file at a path.
#[extendr]
fn dataset_build(
    data: Robj,
    params: Robj,
    names: Robj,
    categorical: Robj,
    reference: Robj,
) -> Robj {
    reply(|| {
        let params = parsed(&params)?;
        let options = DatasetOptions {
            names: optional(&names, texts)?,
            categorical: optional(&categorical, choices)?,
        };
        let reference = optional(&reference, dataset)?;
        let reference = reference.as_deref();
        let mut built = interruptible(is_interrupt_pending, || match data.is_string() {
            true => Dataset::from_file(&path(&data)?, options, &params, reference),
            false => Dataset::build(&Source::new(&data)?.table()?, options, &params, reference),
        })?;
        let warnings = strings(built.take_warnings());
        Ok(list!(handle = new_handle(built), warnings = warnings))
    })
}

#[extendr]
fn dataset_subset(data: Robj, rows: Robj, params: Robj) -> Robj {
    reply(|| {
        let (rows, threads) = (values::rows(&rows)?, parsed(&params)?.num_threads());
        Ok(new_handle(dataset(&data)?.subset(&rows, threads)?))
    })
}

#[extendr]
fn dataset_save(data: Robj, file: Robj) -> Robj {
    reply(|| dataset(&data)?.save(&path(&file)?))
}

#[extendr]
fn dataset_to_bytes(data: Robj) -> Robj {
    reply(|| Ok(Raw::from_bytes(&dataset(&data)?.to_bytes()?)))
}

#[extendr]
fn dataset_from_bytes(stored: Robj) -> Robj {
    reply(|| Ok(new_handle(Dataset::from_bytes(bytes(&stored)?)?)))
}

#[extendr]
fn dataset_dim(data: Robj) -> Robj {
    reply(|| {
        let data = dataset(&data)?;
        Ok([data.num_rows() as i32, data.num_features() as i32])
    })
}

/// Roughly the bytes that the bins take.
#[extendr]
fn dataset_size(data: Robj) -> Robj {
    reply(|| Ok(dataset(&data)?.memory_size() as f64))
}

#[extendr]
fn dataset_names(data: Robj) -> Robj {
    reply(|| Ok(strings(dataset(&data)?.schema().names())))
}

#[extendr]
fn dataset_set_names(data: Robj, names: Robj) -> Robj {
    reply(|| dataset(&data)?.set_feature_names(texts(&names)?))
}

/// Zero for a feature that cannot be split on.
#[extendr]
fn dataset_num_bins(data: Robj, feature: Robj) -> Robj {
    reply(|| Ok(dataset(&data)?.num_bins(count(&feature)?) as i32))
}

#[extendr]
fn dataset_needs_rebinning(data: Robj, params: Robj) -> Robj {
    reply(|| {
        let reason = dataset(&data)?.needs_rebinning(&parsed(&params)?);
        Ok(or_null(reason.map(|reason| strings([reason]))))
    })
}

#[extendr]
fn dataset_shares_bins(data: Robj, other: Robj) -> Robj {
    reply(|| Ok(dataset(&data)?.shares_bins_with(&*dataset(&other)?)))
}

#[extendr]
fn dataset_field(data: Robj, name: Robj) -> Robj {
    reply(|| {
        let name = text(&name)?;
        Ok(match dataset(&data)?.metadata().field(&name)? {
            Some(values) if matches!(name.as_str(), "group" | "position") => {
                mapped(&values, |value| value as i32)?.into()
            }
            values => or_null(values),
        })
    })
}

/// Sets a field, or clears it with `NULL`. A label may have several `columns`.
#[extendr]
fn dataset_set_field(data: Robj, name: Robj, values: Robj, columns: Robj) -> Robj {
    reply(|| {
        let values = optional(&values, numbers)?;
        dataset(&data)?.set_field(&text(&name)?, values.as_deref(), count(&columns)?)
    })
}

extendr_module! {
    mod dataset;
    fn dataset_build;
    fn dataset_subset;
    fn dataset_save;
    fn dataset_to_bytes;
    fn dataset_from_bytes;
    fn dataset_dim;
    fn dataset_size;
    fn dataset_names;
    fn dataset_set_names;
    fn dataset_num_bins;
    fn dataset_needs_rebinning;
    fn dataset_shares_bins;
    fn dataset_field;
    fn dataset_set_field;
}
