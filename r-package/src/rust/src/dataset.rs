//! Binned datasets and their per-row fields.

use extendr_api::prelude::*;
use leafwise_core::dataset::{ColumnChoice, Dataset, DatasetOptions};
use leafwise_core::{Result, ensure, fail};

use crate::params::parsed;
use crate::reply::{or_null, reply, strings};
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
        let mut built = match data.is_string() {
            true => Dataset::from_file(&path(&data)?, options, &params, reference)?,
            false => Dataset::build(&Source::new(&data)?.table()?, options, &params, reference)?,
        };
        let warnings = strings(built.take_warnings());
        Ok(list!(handle = new_handle(built), warnings = warnings))
    })
}

#[extendr]
fn dataset_subset(data: Robj, rows: Robj, params: Robj) -> Robj {
    reply(|| {
        let (rows, threads) = (values::rows(&rows)?, parsed(&params)?.num_threads);
        Ok(new_handle(dataset(&data)?.subset_with(&rows, threads)?))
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
    reply(|| {
        let data = dataset(&data)?;
        let stored = |feature: &leafwise_core::dataset::BinnedFeature| match &feature.column {
            leafwise_core::binning::BinColumn::Sparse { rows, .. } => 5 * rows.len(),
            _ => data.num_rows(),
        };
        Ok((data.features().iter().map(stored).sum::<usize>() + 8 * data.num_rows()) as f64)
    })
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
    reply(|| {
        let data = dataset(&data)?;
        let position = data.position_of(count(&feature)?);
        Ok(position.map_or(0, |position| {
            data.features()[position].bins.num_bins() as i32
        }))
    })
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
        let data = dataset(&data)?;
        let fields = data.metadata();
        Ok(match text(&name)?.as_str() {
            "label" => or_null(fields.has_label().then_some(&*fields.label.doubles()?)),
            "weight" => {
                let weights = fields.weight.as_deref();
                or_null(
                    weights
                        .map(|weights| mapped(weights, f64::from))
                        .transpose()?,
                )
            }
            "init_score" => or_null(fields.init_score.as_ref()),
            "group" => {
                let sizes = fields.group()?;
                or_null(
                    sizes
                        .map(|sizes| mapped(&sizes, |size| size as i32))
                        .transpose()?,
                )
            }
            "position" => or_null(fields.position.as_ref()),
            "label_lower_bound" => or_null(fields.label_lower_bound.as_ref()),
            "label_upper_bound" => or_null(fields.label_upper_bound.as_ref()),
            name => fail!(Parameter, "a dataset has no field '{name}'"),
        })
    })
}

/// Sets a field, or clears it with `NULL`. A label may have several `columns`.
#[extendr]
fn dataset_set_field(data: Robj, name: Robj, values: Robj, columns: Robj) -> Robj {
    reply(|| {
        let (mut data, name) = (dataset(&data)?, text(&name)?);
        let values = optional(&values, numbers)?;
        let values = values.as_deref();
        let doubles = || {
            values
                .map(|values| mapped(values, |value| value))
                .transpose()
        };
        let wholes = || {
            let whole = |value: &f64| value.fract() == 0.0 && value.abs() <= f64::from(i32::MAX);
            let fit = values.is_none_or(|values| values.iter().all(whole));
            ensure!(
                fit,
                Data,
                "{name} must hold whole numbers, none of them missing"
            );
            values
                .map(|values| mapped(values, |value| value as i32))
                .transpose()
        };
        let fields = data.unshared_metadata()?;
        match name.as_str() {
            "label" => match doubles()? {
                Some(label) => fields.set_targets(label, count(&columns)?),
                None => {
                    fields.clear_label();
                    Ok(())
                }
            },
            "weight" => {
                let weights = values.map(|values| mapped(values, |value| value as f32));
                fields.set_weight(weights.transpose()?)
            }
            "init_score" => fields.set_init_score(doubles()?),
            "group" => {
                let sizes = wholes()?.map(|sizes| mapped(&sizes, i64::from));
                fields.set_group(sizes.transpose()?.as_deref())
            }
            "position" => fields.set_position(wholes()?),
            "label_lower_bound" => fields.set_label_lower_bound(doubles()?),
            "label_upper_bound" => fields.set_label_upper_bound(doubles()?),
            name => fail!(Parameter, "a dataset has no field '{name}'"),
        }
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
