//! Category labels, and when two of them mean the same.

use std::cmp::Ordering;
use std::fmt;
use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;

/// The label of a category. Give a date or time as its seconds since 1970.
#[derive(Clone, Debug, PartialEq)]
pub enum Label {
    Bool(bool),
    Int(i64),
    Float(f64),
    Text(String),
}

impl From<&str> for Label {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

impl fmt::Display for Label {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool(flag) => flag.fmt(out),
            Self::Int(number) => number.fmt(out),
            Self::Float(number) => number.fmt(out),
            Self::Text(text) => text.fmt(out),
        }
    }
}

/// A number, such that 1, 1.0 and true are the same.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Quantity {
    Whole(i64),
    Bits(u64),
}

impl Quantity {
    fn of(number: f64) -> Self {
        match number as i64 {
            whole if whole as f64 == number => Self::Whole(whole),
            _ => Self::Bits(number.to_bits()),
        }
    }
}

impl Label {
    /// The number that this label is or spells. R's factor levels are always text.
    pub fn number(&self) -> Option<f64> {
        self.quantity().map(|quantity| match quantity {
            Quantity::Whole(whole) => whole as f64,
            Quantity::Bits(bits) => f64::from_bits(bits),
        })
    }

    fn quantity(&self) -> Option<Quantity> {
        match self {
            Self::Bool(flag) => Some(Quantity::Whole(i64::from(*flag))),
            Self::Int(whole) => Some(Quantity::Whole(*whole)),
            Self::Float(number) => Some(Quantity::of(*number)),
            Self::Text(text) if text.eq_ignore_ascii_case("true") => Some(Quantity::Whole(1)),
            Self::Text(text) if text.eq_ignore_ascii_case("false") => Some(Quantity::Whole(0)),
            Self::Text(text) => text.parse().ok().map(Quantity::Whole).or_else(|| {
                let number = text.parse::<f64>().ok().filter(|number| number.is_finite());
                number.map(Quantity::of)
            }),
        }
    }

    /// Numbers by value, then texts by code point, whatever the locale.
    fn order(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Self::Text(left), Self::Text(right)) => left.cmp(right),
            (Self::Text(_), _) => Ordering::Greater,
            (_, Self::Text(_)) => Ordering::Less,
            _ => {
                let key = |label: &Self| (label.number().unwrap_or(0.0), label.whole());
                let (left, right) = (key(self), key(other));
                left.0.total_cmp(&right.0).then(left.1.cmp(&right.1))
            }
        }
    }

    fn whole(&self) -> Option<i64> {
        match self.quantity()? {
            Quantity::Whole(whole) => Some(whole),
            Quantity::Bits(_) => None,
        }
    }
}

#[derive(Default)]
struct Index {
    texts: FxHashMap<Box<str>, u32>,
    numbers: FxHashMap<Quantity, u32>,
    /// Texts that spell a number. Two texts never match this way: "01" is not "1".
    spelt: FxHashMap<Quantity, u32>,
}

struct Shared {
    list: Vec<Label>,
    index: OnceLock<Index>,
}

/// The labels of one feature; a label's position is its code. Cheap to clone.
#[derive(Clone)]
pub struct Labels(Arc<Shared>);

impl From<Vec<Label>> for Labels {
    fn from(list: Vec<Label>) -> Self {
        Self(Arc::new(Shared {
            list,
            index: OnceLock::new(),
        }))
    }
}

impl FromIterator<Label> for Labels {
    fn from_iter<I: IntoIterator<Item = Label>>(labels: I) -> Self {
        Vec::from_iter(labels).into()
    }
}

impl std::ops::Deref for Labels {
    type Target = [Label];

    fn deref(&self) -> &[Label] {
        &self.0.list
    }
}

impl PartialEq for Labels {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0) || self.0.list == other.0.list
    }
}

impl fmt::Debug for Labels {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.list.fmt(out)
    }
}

impl Labels {
    /// The distinct labels, in an order that depends on nothing else.
    pub(crate) fn sorted(mut list: Vec<Label>) -> Self {
        list.sort_by(Label::order);
        list.dedup();
        list.into()
    }

    fn index(&self) -> &Index {
        self.0.index.get_or_init(|| {
            let mut index = Index::default();
            // Backwards, so that the first of two equal labels wins.
            for (code, label) in self.iter().enumerate().rev() {
                let mut quantities = &mut index.numbers;
                if let Label::Text(text) = label {
                    index.texts.insert(text.as_str().into(), code as u32);
                    quantities = &mut index.spelt;
                }
                quantities.extend(label.quantity().map(|quantity| (quantity, code as u32)));
            }
            index
        })
    }

    /// The code of `label`. A number matches the text that spells it.
    pub fn code(&self, label: &Label) -> Option<u32> {
        let index = self.index();
        match label {
            Label::Text(text) => {
                (index.texts.get(text.as_str())).or_else(|| index.numbers.get(&label.quantity()?))
            }
            _ => {
                let quantity = label.quantity()?;
                index
                    .numbers
                    .get(&quantity)
                    .or_else(|| index.spelt.get(&quantity))
            }
        }
        .copied()
    }

    /// Whether any label is or spells a number.
    pub(super) fn has_numbers(&self) -> bool {
        let index = self.index();
        !(index.numbers.is_empty() && index.spelt.is_empty())
    }
}

/// Gives each distinct label of several lists a code, in order of appearance.
#[derive(Default)]
pub(crate) struct LabelUnion {
    list: Vec<Label>,
    texts: FxHashMap<Box<str>, u32>,
    numbers: FxHashMap<Option<Quantity>, u32>,
}

impl LabelUnion {
    pub fn code(&mut self, label: &Label) -> u32 {
        let add = || {
            self.list.push(label.clone());
            self.list.len() as u32 - 1
        };
        match label {
            Label::Text(text) => *self.texts.entry(text.as_str().into()).or_insert_with(add),
            _ => *self.numbers.entry(label.quantity()).or_insert_with(add),
        }
    }

    /// Adds the labels and gives their codes.
    pub fn codes(&mut self, labels: &[Label]) -> Vec<u32> {
        labels.iter().map(|label| self.code(label)).collect()
    }

    pub fn list(&self) -> &[Label] {
        &self.list
    }

    pub fn into_list(self) -> Vec<Label> {
        self.list
    }
}

/// Gives each distinct text a code, in order of appearance.
#[derive(Default)]
pub(super) struct Interner {
    codes: FxHashMap<Box<[u8]>, u32>,
}

impl Interner {
    #[inline]
    pub fn code(&mut self, text: &[u8]) -> u32 {
        if let Some(&code) = self.codes.get(text) {
            return code;
        }
        let code = self.codes.len() as u32;
        self.codes.insert(text.into(), code);
        code
    }

    pub fn len(&self) -> usize {
        self.codes.len()
    }

    /// The texts, by code.
    pub fn into_texts(self) -> Vec<Box<[u8]>> {
        let mut texts = vec![Box::default(); self.codes.len()];
        for (text, code) in self.codes {
            texts[code as usize] = text;
        }
        texts
    }

    pub fn into_labels(self) -> Labels {
        let label = |text: &[u8]| Label::Text(String::from_utf8_lossy(text).into_owned());
        self.into_texts().iter().map(|text| label(text)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_match_their_spellings_but_texts_match_exactly() {
        let numbers = Labels::from(vec![
            Label::Int(100_000),
            Label::Float(0.5),
            Label::Bool(true),
        ]);
        assert_eq!(numbers.code(&"1e+05".into()), Some(0));
        assert_eq!(numbers.code(&Label::Float(1e5)), Some(0));
        assert_eq!(numbers.code(&"0.5".into()), Some(1));
        assert_eq!(numbers.code(&"TRUE".into()), Some(2));
        let texts: Labels = ["01", "b"].into_iter().map(Label::from).collect();
        assert_eq!(texts.code(&Label::Int(1)), Some(0));
        assert_eq!(texts.code(&"1".into()), None);
        assert_eq!(texts.code(&"B".into()), None);
    }
}
