//! The tree of values that XGBoost's JSON and UBJSON both encode.

use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde::ser::{Serialize, Serializer};

use crate::model::formats::json;
use crate::{Error, Result, fail};

/// The width of an integer array. XGBoost's UBJSON reader expects a set one for each field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Width {
    I8,
    U8,
    I32,
    I64,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Document {
    Null,
    Bool(bool),
    Integer(i64),
    Float(f32),
    Text(String),
    Integers(Width, Vec<i64>),
    Floats(Vec<f32>),
    List(Vec<Document>),
    Map(Vec<(String, Document)>),
}

/// `map! { "key": value }`, for values that convert to a [`Document`].
macro_rules! map {
    ($($key:literal: $value:expr),* $(,)?) => {
        Document::Map(vec![$(($key.to_owned(), Document::from($value))),*])
    };
}
pub(super) use map;

impl From<&str> for Document {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

/// XGBoost writes its counts and parameters as text.
impl From<usize> for Document {
    fn from(count: usize) -> Self {
        Self::Text(count.to_string())
    }
}

impl Document {
    pub fn integers(width: Width, values: impl IntoIterator<Item = i64>) -> Self {
        Self::Integers(width, values.into_iter().collect())
    }

    pub fn texts(texts: &[String]) -> Self {
        Self::List(texts.iter().cloned().map(Self::Text).collect())
    }

    /// An array, packed if it holds only numbers.
    pub fn array(items: Vec<Document>) -> Self {
        let integer = |item: &Self| match *item {
            Self::Integer(value) => Some(value),
            Self::Bool(flag) => Some(i64::from(flag)),
            _ => None,
        };
        let float = |item: &Self| match *item {
            Self::Float(value) => Some(value),
            Self::Integer(value) => Some(value as f32),
            Self::Null => Some(f32::NAN),
            _ => None,
        };
        if let Some(values) = items.iter().map(integer).collect() {
            Self::Integers(Width::I64, values)
        } else if let Some(values) = items.iter().map(float).collect() {
            Self::Floats(values)
        } else {
            Self::List(items)
        }
    }

    pub fn entries(&self) -> &[(String, Document)] {
        match self {
            Self::Map(entries) => entries,
            _ => &[],
        }
    }

    pub fn find(&self, key: &str) -> Option<&Self> {
        let found = self.entries().iter().find(|(name, _)| name == key);
        found.map(|(_, value)| value)
    }

    pub fn get(&self, key: &str) -> Result<&Self> {
        (self.find(key)).ok_or_else(|| Error::Model(format!("it has no field '{key}'")))
    }

    pub fn as_text(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            _ => None,
        }
    }

    pub fn text(&self, key: &str) -> Result<&str> {
        (self.get(key)?.as_text()).ok_or_else(|| Error::Model(format!("{key} is not text")))
    }

    /// A count, which older files may lack.
    pub fn count_or(&self, key: &str, default: usize) -> Result<usize> {
        if self.find(key).is_none() {
            return Ok(default);
        }
        (self.text(key)?.parse()).map_err(|_| Error::Model(format!("{key} is not a count")))
    }

    /// An absent array is empty, here and in the next three.
    pub fn list(&self, key: &str) -> Result<&[Self]> {
        match self.find(key) {
            Some(Self::List(items)) => Ok(items),
            Some(Self::Integers(_, values)) if values.is_empty() => Ok(&[]),
            None | Some(Self::Null) => Ok(&[]),
            _ => fail!(Model, "{key} is not a list"),
        }
    }

    pub fn text_list(&self, key: &str) -> Result<Vec<String>> {
        let texts = self.list(key)?.iter().map(|item| item.as_text());
        Option::from_iter(texts.map(|text| text.map(str::to_owned)))
            .ok_or_else(|| Error::Model(format!("{key} is not a list of texts")))
    }

    pub fn integer_list(&self, key: &str) -> Result<&[i64]> {
        match self.find(key) {
            Some(Self::Integers(_, values)) => Ok(values),
            None => Ok(&[]),
            _ => fail!(Model, "{key} is not a list of integers"),
        }
    }

    pub fn float_list(&self, key: &str) -> Result<Vec<f32>> {
        match self.find(key) {
            Some(Self::Floats(values)) => Ok(values.clone()),
            Some(Self::Integers(_, values)) => Ok(values.iter().map(|&v| v as f32).collect()),
            None => Ok(Vec::new()),
            _ => fail!(Model, "{key} is not a list of numbers"),
        }
    }

    pub fn from_json(text: &[u8]) -> Result<Self> {
        serde_json::from_slice(&json::standard(text))
            .map_err(|cause| Error::Model(format!("its JSON is truncated or corrupt: {cause}")))
    }

    pub fn to_json(&self) -> Result<Vec<u8>> {
        serde_json::to_vec(self).map_err(|cause| Error::Model(cause.to_string()))
    }
}

impl Serialize for Document {
    fn serialize<S: Serializer>(&self, out: S) -> std::result::Result<S::Ok, S::Error> {
        match self {
            Self::Null => out.serialize_unit(),
            Self::Bool(flag) => flag.serialize(out),
            Self::Integer(value) => value.serialize(out),
            Self::Float(value) => value.serialize(out),
            Self::Text(text) => text.serialize(out),
            Self::Integers(_, values) => values.serialize(out),
            Self::Floats(values) => values.serialize(out),
            Self::List(items) => items.serialize(out),
            Self::Map(entries) => out.collect_map(entries.iter().map(|(key, value)| (key, value))),
        }
    }
}

impl<'de> Deserialize<'de> for Document {
    fn deserialize<D: Deserializer<'de>>(input: D) -> std::result::Result<Self, D::Error> {
        input.deserialize_any(AnyValue)
    }
}

struct AnyValue;

type Visited<E> = std::result::Result<Document, E>;

impl<'de> Visitor<'de> for AnyValue {
    type Value = Document;

    fn expecting(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str("any value")
    }

    fn visit_unit<E>(self) -> Visited<E> {
        Ok(Document::Null)
    }

    fn visit_bool<E>(self, flag: bool) -> Visited<E> {
        Ok(Document::Bool(flag))
    }

    fn visit_i64<E>(self, value: i64) -> Visited<E> {
        Ok(Document::Integer(value))
    }

    fn visit_u64<E>(self, value: u64) -> Visited<E> {
        Ok(i64::try_from(value).map_or(Document::Float(value as f32), Document::Integer))
    }

    fn visit_f64<E>(self, value: f64) -> Visited<E> {
        Ok(Document::Float(value as f32))
    }

    fn visit_str<E>(self, text: &str) -> Visited<E> {
        Ok(text.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut input: A) -> Visited<A::Error> {
        let mut items = Vec::new();
        while let Some(item) = input.next_element()? {
            items.push(item);
        }
        Ok(Document::array(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut input: A) -> Visited<A::Error> {
        let mut entries = Vec::new();
        while let Some(entry) = input.next_entry()? {
            entries.push(entry);
        }
        Ok(Document::Map(entries))
    }
}
