//! Category labels, and lists of them that grow without aborting when memory runs out.

use std::cell::Cell;
use std::cmp::Ordering;
use std::fmt;
use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::Arc;

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

use super::label_index::{IndexCache, LabelIndex};
use crate::{Error, Result, memory};

/// The label of a category. A time is given as its seconds.
#[derive(Clone, Debug, PartialEq)]
pub enum Label {
    /// True or false.
    Bool(bool),
    /// A whole number.
    Int(i64),
    /// Any other number.
    Float(f64),
    /// Text.
    Text(String),
}

impl From<&str> for Label {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

/// Numbers beyond `i64` are held as their digits.
impl From<u64> for Label {
    fn from(whole: u64) -> Self {
        i64::try_from(whole).map_or_else(|_| Self::Text(whole.to_string()), Self::Int)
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

/// A number as the key of a hash table, such that 1, 1.0 and true are the same.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum NumberKey {
    Whole(i128),
    FloatBits(u64),
}

impl NumberKey {
    pub fn of(number: f64) -> Self {
        match number as i64 {
            whole if whole as f64 == number && whole < i64::MAX => Self::Whole(whole.into()),
            _ if number.abs() < 1e38 && number.fract() == 0.0 => Self::Whole(number as i128),
            _ => Self::FloatBits(number.to_bits()),
        }
    }

    /// The finite number or the boolean that the text spells.
    pub fn parse(text: &str) -> Option<Self> {
        let is_flag = |flag: &&str| text.eq_ignore_ascii_case(flag);
        let flag = || Some(["false", "true"].iter().position(is_flag)? as i128);
        let float = || text.parse().ok().filter(|number: &f64| number.is_finite());
        (text.parse().ok().or_else(flag).map(Self::Whole)).or_else(|| float().map(Self::of))
    }

    pub fn value(self) -> f64 {
        match self {
            Self::Whole(whole) => whole as f64,
            Self::FloatBits(bits) => f64::from_bits(bits),
        }
    }
}

/// Small allocations would take the last of the memory, and leave none to report that with. So
/// after every so many bytes of labels, this fails unless a good deal more could be allocated.
fn leave_memory_free(text_bytes: usize) -> Result<()> {
    const BYTES_BETWEEN_CHECKS: usize = 1 << 18;
    const ALLOCATOR_OVERHEAD: usize = 32;
    thread_local!(static UNCHECKED: Cell<usize> = const { Cell::new(0) });
    let bytes = UNCHECKED.get() + text_bytes + ALLOCATOR_OVERHEAD;
    UNCHECKED.set(bytes % BYTES_BETWEEN_CHECKS);
    match bytes < BYTES_BETWEEN_CHECKS {
        true => Ok(()),
        false => memory::expect(8, BYTES_BETWEEN_CHECKS),
    }
}

impl Label {
    /// A text label. Bytes that are not UTF-8 are replaced.
    pub fn text(bytes: &[u8]) -> Result<Self> {
        leave_memory_free(bytes.len())?;
        let lossy = |_| String::from_utf8_lossy(bytes).into();
        let text = String::from_utf8(memory::copied(bytes)?);
        Ok(Self::Text(text.unwrap_or_else(lossy)))
    }

    /// A clone that fails when memory runs out.
    pub(crate) fn try_clone(&self) -> Result<Self> {
        self.as_text()
            .map_or_else(|| Ok(self.clone()), |text| Self::text(text.as_bytes()))
    }

    pub(crate) fn as_text(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            _ => None,
        }
    }

    /// The number that this label is or spells. R's factor levels are always text.
    pub(crate) fn number(&self) -> Option<f64> {
        self.number_key().map(NumberKey::value)
    }

    pub(super) fn number_key(&self) -> Option<NumberKey> {
        match self {
            Self::Bool(flag) => Some(NumberKey::Whole((*flag).into())),
            Self::Int(whole) => Some(NumberKey::Whole((*whole).into())),
            Self::Float(number) => Some(NumberKey::of(*number)),
            Self::Text(text) => NumberKey::parse(text.trim()),
        }
    }

    /// Numbers by value, then texts by code point, whatever the locale.
    fn order(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Self::Text(left), Self::Text(right)) => left.cmp(right),
            (Self::Text(_), _) => Ordering::Greater,
            (_, Self::Text(_)) => Ordering::Less,
            (Self::Int(left), Self::Int(right)) => left.cmp(right),
            _ => (self.number().unwrap_or(0.0)).total_cmp(&other.number().unwrap_or(0.0)),
        }
    }

    /// Equal for the same text, and for the same number in any type.
    fn key(&self) -> Result<&str, Option<NumberKey>> {
        self.as_text().ok_or_else(|| self.number_key())
    }
}

/// The labels of one feature; a label's position is its code. Cheap to clone.
#[derive(Clone)]
pub struct Labels(Arc<(Vec<Label>, IndexCache)>);

impl From<Vec<Label>> for Labels {
    fn from(list: Vec<Label>) -> Self {
        Self(Arc::new((list, IndexCache::default())))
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
        &self.0.0
    }
}

impl PartialEq for Labels {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0) || **self == **other
    }
}

impl fmt::Debug for Labels {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(out)
    }
}

impl Labels {
    /// As `collect`, but it fails when memory runs out.
    pub(crate) fn try_collect(labels: impl Iterator<Item = Result<Label>>) -> Result<Self> {
        try_collected(labels).map(Self::from)
    }

    /// The distinct labels, in an order that depends on nothing else.
    pub(crate) fn sorted<'l>(labels: impl Iterator<Item = &'l Label>) -> Result<Self> {
        let mut list = memory::gathered(labels)?;
        list.sort_unstable_by(|left, right| left.order(right));
        list.dedup();
        Self::try_collect(list.into_iter().map(Label::try_clone))
    }

    /// Roughly the memory that the labels take.
    pub fn size_in_bytes(&self) -> usize {
        let text_bytes = self.iter().filter_map(Label::as_text).map(str::len);
        size_of_val(&self[..]) + text_bytes.sum::<usize>()
    }

    /// Finds the codes of labels. Its tables are built on first use.
    pub(crate) fn index(&self) -> Result<LabelIndex<'_>> {
        LabelIndex::new(self, &self.0.1)
    }

    /// The first label that is not the number of its own position. If there is none, it makes no
    /// difference whether numbers are read as codes or as labels.
    pub(super) fn first_other_than_its_code(&self) -> Option<&Label> {
        let mut labels = self.iter().zip(0u32..);
        let other = labels.find(|(label, code)| label.number() != Some((*code).into()));
        other.map(|(label, _)| label)
    }

    /// The one order that agrees with both lists, which are ordered categories. It is `None` if they
    /// contradict each other, or leave some label's place open.
    pub(crate) fn merge_ordered(&self, other: &Self) -> Result<Option<Self>> {
        let (left_index, right_index) = (self.index()?, other.index()?);
        let (mut left, mut right, mut merged) = (&self[..], &other[..], Vec::new());
        while let ([first, left_rest @ ..], [second, right_rest @ ..]) = (left, right) {
            let next;
            (next, left, right) = match (right_index.code(first), left_index.code(second)) {
                _ if first.key() == second.key() => (first, left_rest, right_rest),
                (None, Some(_)) => (first, left_rest, right),
                (Some(_), None) => (second, left, right_rest),
                _ => return Ok(None),
            };
            memory::push(&mut merged, next)?;
        }
        let all = merged.into_iter().chain(left).chain(right);
        Self::try_collect(all.map(Label::try_clone)).map(Some)
    }
}

/// As `collect`, but it fails when memory runs out.
pub(super) fn try_collected<T>(values: impl Iterator<Item = Result<T>>) -> Result<Vec<T>> {
    let mut collected = memory::with_capacity(values.size_hint().0)?;
    for value in values {
        memory::push(&mut collected, value?)?;
    }
    Ok(collected)
}

pub(super) fn hash(key: impl std::hash::Hash) -> u64 {
    FxBuildHasher.hash_one(key)
}

/// Makes room in a table of codes. `hash_of` gives the hash of what a code stands for.
pub(super) fn reserve(
    codes: &mut HashTable<u32>,
    more: usize,
    hash_of: impl Fn(&u32) -> u64,
) -> Result<()> {
    let bytes = (codes.len() + more).saturating_mul(2 * size_of::<u32>());
    (codes.try_reserve(more, hash_of)).map_err(|_| Error::OutOfMemory { bytes })
}

/// Gives each distinct label of several lists a code, in order of appearance.
#[derive(Default)]
pub(crate) struct LabelUnion {
    list: Vec<Label>,
    codes: HashTable<u32>,
}

impl LabelUnion {
    pub fn code(&mut self, label: &Label) -> Result<u32> {
        let (key, list) = (label.key(), &mut self.list);
        let is_same = |&code: &u32| list[code as usize].key() == key;
        if let Some(&code) = self.codes.find(hash(key), is_same) {
            return Ok(code);
        }
        let code = list.len() as u32;
        memory::push(list, label.try_clone()?)?;
        let hash_of = |&code: &u32| hash(list[code as usize].key());
        reserve(&mut self.codes, 1, hash_of)?;
        self.codes.insert_unique(hash(key), code, hash_of);
        Ok(code)
    }

    /// Adds the labels and gives their codes.
    pub fn codes(&mut self, labels: &[Label]) -> Result<Vec<u32>> {
        try_collected(labels.iter().map(|label| self.code(label)))
    }

    pub fn list(&self) -> &[Label] {
        &self.list
    }

    pub fn into_labels(self) -> Labels {
        self.list.into()
    }
}

/// Gives each distinct text a code, in order of appearance.
#[derive(Default)]
pub struct Interner {
    /// The texts, end to end.
    bytes: Vec<u8>,
    spans: Vec<Range<usize>>,
    codes: HashTable<u32>,
}

impl Interner {
    /// A text's code. Codes count from 0, in order of first appearance.
    #[inline]
    pub fn code(&mut self, text: &[u8]) -> Result<u32> {
        let is_same = |&code: &u32| self.bytes[self.spans[code as usize].clone()] == *text;
        match self.codes.find(hash(text), is_same) {
            Some(&code) => Ok(code),
            None => self.add(text),
        }
    }

    fn add(&mut self, text: &[u8]) -> Result<u32> {
        let (code, start) = (self.spans.len() as u32, self.bytes.len());
        memory::extend(&mut self.bytes, text.iter().copied())?;
        memory::push(&mut self.spans, start..self.bytes.len())?;
        let hash_of = |&code: &u32| hash(&self.bytes[self.spans[code as usize].clone()]);
        reserve(&mut self.codes, 1, hash_of)?;
        self.codes.insert_unique(hash(text), code, hash_of);
        Ok(code)
    }

    /// The texts, by code.
    pub(crate) fn texts(&self) -> impl ExactSizeIterator<Item = &[u8]> {
        self.spans.iter().map(|span| &self.bytes[span.clone()])
    }

    pub(crate) fn into_labels(self) -> Result<Labels> {
        Labels::try_collect(self.texts().map(Label::text))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ordered_lists_merge_only_if_one_order_fits_both() {
        let list = |text: &str| Labels::from_iter(text.split(' ').map(Label::from));
        let merge = |left, right| list(left).merge_ordered(&list(right)).unwrap();
        assert_eq!(merge("a c", "a b c"), Some(list("a b c")));
        assert_eq!(merge("b c", "a b"), Some(list("a b c")));
        assert_eq!(merge("a b", "a c"), None);
        assert_eq!(merge("a b", "b a"), None);
        assert_eq!(merge("a", "b"), None);
    }
}
