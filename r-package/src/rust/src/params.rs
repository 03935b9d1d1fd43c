//! Parameter lists, and the cap on threads.

use extendr_api::prelude::*;
use leafwise_core::{ParamInfo, Params, Result, Value};

use crate::booster::booster;
use crate::reply::{fail, reply, strings};
use crate::values::{Vector, attribute, items, number, numbers, optional, text, texts, vector};

/// A named list. As in LightGBM, an empty value counts as not given.
pub fn pairs(list: &Robj) -> Result<Vec<(String, Value)>> {
    let names = optional(&attribute(list, "names"), texts)?.unwrap_or_default();
    let given = names.into_iter().zip(items(list)?);
    given
        .filter(|(_, given)| !given.is_empty())
        .map(|(name, given)| by_feature(&name, &given).map(|value| (name, value)))
        .collect()
}

/// As [`value`], but where a parameter has a value for each feature, a vector's names say which.
fn by_feature(name: &str, given: &Robj) -> Result<Value> {
    let features = optional(&attribute(given, "names"), texts)?.unwrap_or_default();
    let is_per_feature = ParamInfo::find(name).is_some_and(ParamInfo::is_per_feature);
    let values = match value(name, given)? {
        whole if !is_per_feature || features.iter().all(String::is_empty) => return Ok(whole),
        Value::List(values) => values,
        single => vec![single],
    };
    if features.iter().any(String::is_empty) {
        fail!(
            Parameter,
            "in {name}, give every value a feature's name, or none"
        );
    }
    let pair = |(feature, value)| Value::List(vec![Value::Text(feature), value]);
    Ok(Value::List(
        features.into_iter().zip(values).map(pair).collect(),
    ))
}

pub fn parsed(list: &Robj) -> Result<Params> {
    Ok(Params::parse(&pairs(list)?)?.0)
}

fn value(name: &str, given: &Robj) -> Result<Value> {
    let mut values: Vec<Value> = match vector(given)? {
        Vector::Texts(_) => texts(given)?.into_iter().map(Value::Text).collect(),
        Vector::Other if given.is_list() => {
            let values = items(given)?.into_iter().map(|item| value(name, &item));
            return Ok(Value::List(values.collect::<Result<_>>()?));
        }
        Vector::Other | Vector::Bytes(_) => {
            fail!(
                Parameter,
                "parameter {name} must hold numbers, flags or text"
            )
        }
        kind => {
            let numbers = numbers(given)?;
            if numbers.iter().any(|number| number.is_nan()) {
                fail!(Parameter, "parameter {name} must not be NA");
            }
            let value = |&number: &f64| match kind {
                Vector::Logicals(_) => Value::Bool(number != 0.0),
                _ if number.fract() == 0.0 && number.abs() < 1e15 => Value::Int(number as i64),
                _ => Value::Float(number),
            };
            numbers.iter().map(value).collect()
        }
    };
    Ok(match values.len() {
        1 => values.remove(0),
        _ => Value::List(values),
    })
}

pub fn to_r(value: Value) -> Robj {
    match value {
        Value::Bool(flag) => flag.into(),
        Value::Int(number) => (number as f64).into(),
        Value::Float(number) => number.into(),
        Value::Text(text) => strings([text]),
        Value::List(values) => List::from_values(values.into_iter().map(to_r)).into(),
    }
}

/// Each name's canonical form (itself, if unknown), and whether it shapes a dataset.
#[extendr]
fn params_describe(names: Robj) -> Robj {
    reply(|| {
        let names = texts(&names)?;
        let found: Vec<_> = names.iter().map(|name| ParamInfo::find(name)).collect();
        let canonical =
            (found.iter().zip(&names)).map(|(info, name)| info.map_or(&**name, |info| info.name));
        let shapes = found
            .iter()
            .map(|info| info.is_some_and(|info| info.shapes_dataset));
        Ok(list!(
            name = strings(canonical),
            shapes_dataset = shapes.collect::<Vec<_>>()
        ))
    })
}

/// The name to write for a parameter that may be XGBoost's or CatBoost's, if there is one.
#[extendr]
fn params_meant_by(name: Robj) -> Robj {
    reply(|| Ok(strings(ParamInfo::meant_by(&text(&name)?))))
}

/// Validates a list, and gives the values that the `wanted` parameters then have.
#[extendr]
fn params_read(list: Robj, wanted: Robj) -> Robj {
    reply(|| {
        let (params, warnings) = Params::parse(&pairs(&list)?)?;
        let wanted = texts(&wanted)?;
        let values = Vec::from_iter(wanted.iter().filter_map(|name| params.get(name)));
        Ok(list!(
            values = List::from_values(values.into_iter().map(to_r)),
            warnings = strings(warnings),
            classifies = params.objective().is_classification()
        ))
    })
}

#[extendr]
fn params_is_multiclass(name: Robj) -> Robj {
    reply(|| {
        let read = |classes| {
            let objective = ("objective".to_owned(), value("objective", &name)?);
            Params::parse(&[objective, ("num_class".to_owned(), Value::Int(classes))])
        };
        // Only a multiclass objective refuses a single class.
        let objective = read(1).or_else(|_| read(2))?.0.objective();
        Ok(objective.is_multiclass())
    })
}

/// The parameters that a continued fit takes from its initial model, beside those in `list`.
#[extendr]
fn params_inherited(model: Robj, list: Robj) -> Robj {
    reply(|| {
        let inherited = booster(&model)?.model().inherited_params(&pairs(&list)?);
        let values = inherited
            .into_iter()
            .map(|(name, value)| (name, to_r(value)));
        Ok(List::from_pairs(Vec::from_iter(values)))
    })
}

#[extendr]
fn threads_get() -> Robj {
    reply(|| Ok(leafwise_core::thread_limit().map_or(-1, |limit| limit as i32)))
}

#[extendr]
fn threads_set(limit: Robj) -> Robj {
    reply(|| {
        let limit = number(&limit)? as i32;
        leafwise_core::set_thread_limit((limit > 0).then_some(limit as usize));
        Ok(())
    })
}

extendr_module! {
    mod params;
    fn params_describe;
    fn params_read;
    fn params_meant_by;
    fn params_is_multiclass;
    fn params_inherited;
    fn threads_get;
    fn threads_set;
}
