//! Values as hosts pass them, and their conversion to each parameter's type.

use std::fmt;
use std::ops::RangeBounds;

use super::info::Range;

/// A value from Python, R or a file. Any type may also come as its text, such as `"1,0,-1"`.
#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    /// A flag.
    Bool(bool),
    /// A whole number.
    Int(i64),
    /// Any other number.
    Float(f64),
    /// A name or a path, or the text of any other value.
    Text(String),
    /// A list, or a list of lists.
    List(Vec<Value>),
}

macro_rules! value_from {
    ($($type:ty => $variant:ident),+) => {$(
        impl From<$type> for Value {
            fn from(value: $type) -> Self {
                Value::$variant(value.into())
            }
        }
    )+};
}
value_from!(bool => Bool, i32 => Int, i64 => Int, f64 => Float, &str => Text, String => Text);

/// The form that model files use: `1` and `0` for flags, `1,2` for a list, `[0,1],[2]` for lists.
impl fmt::Display for Value {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Value::Bool(flag) => write!(out, "{}", u8::from(*flag)),
            Value::Int(number) => write!(out, "{number}"),
            Value::Float(number) if *number == 0.0 || (1e-5..1e16).contains(&number.abs()) => {
                write!(out, "{number}")
            }
            Value::Float(number) => write!(out, "{number:e}"),
            Value::Text(text) => out.write_str(text),
            Value::List(items) => items.iter().enumerate().try_for_each(|(index, item)| {
                let comma = if index > 0 { "," } else { "" };
                match item {
                    Value::List(_) => write!(out, "{comma}[{item}]"),
                    _ => write!(out, "{comma}{item}"),
                }
            }),
        }
    }
}

impl Value {
    /// R has no scalars, so a list of one item stands for that item.
    fn single(&self) -> &Value {
        match self {
            Value::List(items) if items.len() == 1 => items[0].single(),
            _ => self,
        }
    }

    pub(super) fn number(&self) -> Option<f64> {
        match self.single() {
            Value::Bool(flag) => Some(f64::from(*flag)),
            Value::Int(number) => Some(*number as f64),
            Value::Float(number) => Some(*number),
            Value::Text(text) => unquoted(text).parse().ok(),
            Value::List(_) => None,
        }
    }

    pub(super) fn whole(&self) -> Option<i64> {
        match self.single() {
            Value::Int(number) => Some(*number),
            other => other
                .number()
                .filter(|number| number.fract() == 0.0)
                .map(|number| number as i64),
        }
    }

    /// The value as a message shows it, cut short if it is long.
    pub(super) fn quoted(&self) -> String {
        let mut text = self.to_string();
        if let Some((end, _)) = text.char_indices().nth(60) {
            text.replace_range(end.., "...");
        }
        match self {
            Value::Text(_) => format!("{text:?}"),
            Value::List(_) => format!("[{text}]"),
            _ => text,
        }
    }

    /// The value as one lower-case word, for looking up a choice.
    pub(super) fn word(&self) -> String {
        unquoted(&self.single().to_string()).to_lowercase()
    }

    /// LightGBM takes an empty text as a parameter that was not given.
    pub(super) fn is_blank(&self) -> bool {
        matches!(self, Value::Text(text) if unquoted(text).is_empty())
    }

    /// The items of a list, or of a text such as `1,2`, `(1, 2)` or `[0,1],[2]`.
    pub(super) fn items(&self) -> Vec<Value> {
        match self {
            Value::List(items) => items.clone(),
            Value::Text(text) => match split(text)[..] {
                [only] if only.starts_with(['[', '(']) && only.ends_with([']', ')']) => {
                    split(&only[1..only.len() - 1])
                }
                ref parts => parts.to_vec(),
            }
            .into_iter()
            .map(Value::from)
            .collect(),
            scalar => vec![scalar.clone()],
        }
    }
}

fn unquoted(text: &str) -> &str {
    text.trim().trim_matches(['"', '\''])
}

/// The parts between those commas that lie outside brackets.
fn split(text: &str) -> Vec<&str> {
    let mut depth = 0i64;
    unquoted(text)
        .split(|character| {
            depth += i64::from(matches!(character, '[' | '('));
            depth -= i64::from(matches!(character, ']' | ')'));
            character == ',' && depth == 0
        })
        .map(unquoted)
        .filter(|part| !part.is_empty())
        .collect()
}

/// A type that a parameter can have.
pub(super) trait Setting: Sized {
    const IS_LIST: bool = false;
    /// Fails with what the value should have been.
    fn read(value: &Value, range: &Range) -> Result<Self, String>;
    fn to_value(&self) -> Value;
    /// The type's name in the reference.
    fn describe() -> String;
}

impl Setting for bool {
    fn read(value: &Value, _: &Range) -> Result<Self, String> {
        match value.word().as_str() {
            "true" | "+" | "1" => Ok(true),
            "false" | "-" | "0" => Ok(false),
            _ => Err("true or false".into()),
        }
    }

    fn to_value(&self) -> Value {
        Value::Bool(*self)
    }

    fn describe() -> String {
        "flag".into()
    }
}

fn within(number: f64, range: &Range) -> Result<f64, String> {
    match (range.low, range.high).contains(&number) {
        true => Ok(number),
        false => Err(range.describe()),
    }
}

impl Setting for f64 {
    fn read(value: &Value, range: &Range) -> Result<Self, String> {
        let number = value.number().filter(|number| number.is_finite());
        within(number.ok_or("a finite number")?, range)
    }

    fn to_value(&self) -> Value {
        Value::Float(*self)
    }

    fn describe() -> String {
        "number".into()
    }
}

macro_rules! whole_settings {
    ($($type:ty),+) => {$(
        impl Setting for $type {
            fn read(value: &Value, range: &Range) -> Result<Self, String> {
                let number = value.number().filter(|number| number.fract() == 0.0);
                let mut number = within(number.ok_or("a whole number")?, range)?;
                if range.negative_is_zero {
                    number = number.max(0.0);
                }
                let (least, most) = (<$type>::MIN as f64, f64::from(i32::MAX));
                match number {
                    _ if number < least => Err(format!("at least {least}")),
                    _ if number > most => Err(format!("at most {most}")),
                    _ => Ok(number as $type),
                }
            }

            fn to_value(&self) -> Value {
                Value::Int(*self as i64)
            }

            fn describe() -> String {
                "integer".into()
            }
        }
    )+};
}
whole_settings!(usize, i32, i8);

impl Setting for String {
    fn read(value: &Value, _: &Range) -> Result<Self, String> {
        let text = value.to_string();
        // A line break would end the parameter's line in a model file.
        match unquoted(&text).contains(['\n', '\r', '\0']) {
            true => Err("one line of text".into()),
            false => Ok(unquoted(&text).to_owned()),
        }
    }

    fn to_value(&self) -> Value {
        Value::Text(self.clone())
    }

    fn describe() -> String {
        "text".into()
    }
}

impl<T: Setting> Setting for Vec<T> {
    const IS_LIST: bool = true;

    fn read(value: &Value, range: &Range) -> Result<Self, String> {
        let mut items = value.items();
        // In `[0,1]`, the brackets belong to the only inner list.
        if T::IS_LIST
            && let Value::Text(_) = value
            && !items.is_empty()
            && items.iter().all(|item| item.number().is_some())
        {
            items = vec![value.clone()];
        }
        let read = |item| T::read(item, range).map_err(|want| format!("a list, each item {want}"));
        items.iter().map(read).collect()
    }

    fn to_value(&self) -> Value {
        Value::List(self.iter().map(T::to_value).collect())
    }

    fn describe() -> String {
        match T::describe().split_once(' ') {
            Some((_, rest)) => format!("list of lists {rest}"),
            None => format!("list of {}s", T::describe()),
        }
    }
}
