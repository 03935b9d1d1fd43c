//! Parameter strings, and the functions that need nothing else.

use std::ffi::{c_char, c_int, c_void};

use leafwise_core::{ParamInfo, Params, Result, Value, fail, sample_rows};
use serde_json::{Map, Value as Json};

use crate::args::{Text, copy_to, count, narrow, required, write_text};
use crate::log;
use crate::status::call;

/// The `name=value` words of a parameter string.
pub(crate) struct Words {
    pub pairs: Vec<(String, Value)>,
    warnings: Vec<String>,
}

impl Words {
    pub fn of(text: &Text) -> Result<Self> {
        let (mut pairs, mut warnings) = (Vec::new(), Vec::new());
        for word in text.read("the parameter string")?.split_ascii_whitespace() {
            match word.split_once('=') {
                Some((name, value)) => pairs.push((name.to_owned(), value.into())),
                None => warnings.push(format!(
                    "'{word}' among the parameters is ignored; write name=value with no spaces"
                )),
            }
        }
        Ok(Self { pairs, warnings })
    }

    /// Drops the parameters that bins do not depend on. Bindings pass some of those along, and they
    /// need not make sense without the rest.
    fn for_bins(mut self) -> Self {
        const OTHERS: [&str; 5] = [
            "min_data_in_leaf",
            "num_threads",
            "process_type",
            "seed",
            "verbosity",
        ];
        let matters = |info: &ParamInfo| info.shapes_dataset || OTHERS.contains(&info.name);
        (self.pairs).retain(|(name, _)| ParamInfo::find(name).is_none_or(matters));
        self
    }

    /// `base` with these changes, whose warnings are logged.
    pub fn applied_to(self, base: &Params) -> Result<Params> {
        let (params, warnings) = base.updated(&self.pairs)?;
        log::follow_verbosity(&params);
        log::warn(self.warnings.into_iter().chain(warnings));
        Ok(params)
    }
}

pub(crate) fn parse(text: &Text) -> Result<Params> {
    Words::of(text)?.applied_to(&Params::default())
}

/// The parameters of a new dataset.
pub(crate) fn parse_for_dataset(text: &Text) -> Result<Params> {
    Words::of(text)?.for_bins().applied_to(&Params::default())
}

/// The same with no warnings, for the calls that bindings make beside that one.
pub(crate) fn parse_quietly(text: &Text) -> Result<Params> {
    Ok(Params::parse(&Words::of(text)?.for_bins().pairs)?.0)
}

pub(crate) fn to_json(value: Value) -> Json {
    match value {
        Value::Bool(flag) => flag.into(),
        Value::Int(whole) => whole.into(),
        Value::Float(number) => number.into(),
        Value::Text(text) => text.into(),
        Value::List(items) => items.into_iter().map(to_json).collect(),
    }
}

/// Gives a JSON object that lists each parameter's aliases.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn LGBM_DumpParamAliases(
    buffer_len: i64,
    out_len: Option<&mut i64>,
    out_str: *mut c_char,
) -> c_int {
    call(|| {
        let entry = |info: &ParamInfo| (info.name.to_owned(), info.other_names().collect());
        let aliases = Json::Object(Map::from_iter(ParamInfo::all().iter().map(entry)));
        // SAFETY: the caller's buffer has the length that it says.
        unsafe { write_text(&aliases.to_string(), buffer_len, out_len, out_str) }
    })
}

fn sample(num_total_row: i32, parameters: &Text) -> Result<Vec<u32>> {
    let rows = count(num_total_row, "num_total_row")?;
    sample_rows(rows, &parse_quietly(parameters)?)
}

/// Gives the number of rows that LGBM_SampleIndices() chooses.
#[unsafe(no_mangle)]
pub extern "C" fn LGBM_GetSampleCount(
    num_total_row: i32,
    parameters: Text,
    out: Option<&mut c_int>,
) -> c_int {
    call(|| {
        required!(out);
        *out = narrow(sample(num_total_row, &parameters)?.len())?;
        Ok(())
    })
}

/// Writes to `out`, as ascending `int32_t`, the rows from which a matrix's bins are found. They
/// depend on `bin_construct_sample_cnt` and `data_random_seed`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn LGBM_SampleIndices(
    num_total_row: i32,
    parameters: Text,
    out: *mut c_void,
    out_len: Option<&mut i32>,
) -> c_int {
    call(|| {
        required!(out_len);
        let rows = sample(num_total_row, &parameters)?;
        *out_len = narrow(rows.len())?;
        // SAFETY: the caller has made room for as many as `LGBM_GetSampleCount` gives.
        unsafe { copy_to(out.cast(), &rows, "out") }
    })
}

/// Fails if a dataset that was made with the old parameters must be made again for the new.
#[unsafe(no_mangle)]
pub extern "C" fn LGBM_DatasetUpdateParamChecking(
    old_parameters: Text,
    new_parameters: Text,
) -> c_int {
    call(|| {
        let old = parse_quietly(&old_parameters)?;
        match old.needs_rebinning(&parse_quietly(&new_parameters)?) {
            Some(reason) => fail!(Parameter, "{reason}"),
            None => Ok(()),
        }
    })
}
