//! Finds a label among those seen in training, exactly or under another spelling.

use std::hash::{Hash, Hasher};
use std::sync::OnceLock;

use hashbrown::HashTable;
use rustc_hash::{FxHashMap, FxHasher};
use unicode_normalization::UnicodeNormalization;

use super::labels::{NumberKey, hash, reserve};
use super::{Element, Label};
use crate::{Error, Result, memory};

/// The lookup tables of one list of labels, each built when it is first needed.
#[derive(Default)]
pub(super) struct IndexCache {
    exact: OnceLock<Exact>,
    /// Codes by [`folded`] text. It is `None` if two labels differ only in padding or case.
    folded: OnceLock<Option<HashTable<u32>>>,
}

#[derive(Default)]
struct Exact {
    texts: HashTable<u32>,
    /// The labels that are numbers or spell them.
    numbers: FxHashMap<NumberKey, u32>,
    /// The same numbers, ascending.
    sorted: Vec<(f64, u32)>,
}

/// A list of labels with its lookup tables.
#[derive(Clone, Copy)]
pub struct LabelIndex<'l> {
    labels: &'l [Label],
    exact: &'l Exact,
    cache: &'l IndexCache,
}

fn get_or_try_init<T>(cell: &OnceLock<T>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    match cell.get() {
        Some(value) => Ok(value),
        None => make().map(|value| cell.get_or_init(|| value)),
    }
}

fn text_of(labels: &[Label], code: u32) -> &str {
    labels[code as usize].as_text().unwrap_or_default()
}

/// Text without its padding and letter case, and with each accent as a character of its own.
pub(crate) fn folded(text: &str) -> impl Iterator<Item = char> {
    // Going through upper case makes `ß` equal `SS`.
    (text.trim().nfd().flat_map(char::to_uppercase)).flat_map(char::to_lowercase)
}

fn folded_hash(text: &str) -> u64 {
    let mut hasher = FxHasher::default();
    folded(text).for_each(|letter| letter.hash(&mut hasher));
    hasher.finish()
}

/// Whether a fraction is a single-precision number, widened or printed.
fn is_single(number: f64) -> bool {
    let single = number as f32;
    f64::from(single) == number || single.to_string().parse() == Ok(number)
}

impl Exact {
    fn new(labels: &[Label]) -> Result<Self> {
        let mut index = Self::default();
        let hash_of = |&code: &u32| hash(text_of(labels, code));
        reserve(&mut index.texts, labels.len(), hash_of)?;
        // Of two equal labels the first wins, except that a number wins over its spelling.
        for (code, label) in (0..).zip(labels) {
            if let Label::Text(text) = label {
                let is_same = |&code: &u32| text_of(labels, code) == text;
                let entry = index.texts.entry(hash(text.as_str()), is_same, hash_of);
                entry.or_insert(code);
            }
            if let Some(key) = label.number_key() {
                memory::push(&mut index.sorted, (key.value(), code))?;
                let bytes = index.sorted.len() * size_of::<(NumberKey, u32)>();
                (index.numbers.try_reserve(1)).map_err(|_| Error::OutOfMemory { bytes })?;
                let first = index.numbers.entry(key).or_insert(code);
                if label.as_text().is_none() && labels[*first as usize].as_text().is_some() {
                    *first = code;
                }
            }
        }
        (index.sorted).sort_unstable_by(|left, right| left.0.total_cmp(&right.0));
        Ok(index)
    }
}

impl<'l> LabelIndex<'l> {
    pub(super) fn new(labels: &'l [Label], cache: &'l IndexCache) -> Result<Self> {
        let exact = get_or_try_init(&cache.exact, || Exact::new(labels))?;
        Ok(Self {
            labels,
            exact,
            cache,
        })
    }

    /// Whether any label is or spells a number.
    pub fn has_numbers(self) -> bool {
        !self.exact.numbers.is_empty()
    }

    fn code_of_text(self, text: &str) -> Option<u32> {
        let is_same = |&code: &u32| text_of(self.labels, code) == text;
        self.exact.texts.find(hash(text), is_same).copied()
    }

    /// The code of `label`. A number matches text that spells it, but two texts must be equal.
    pub fn code(self, label: &Label) -> Option<u32> {
        label
            .as_text()
            .and_then(|text| self.code_of_text(text))
            .or_else(|| {
                let code = *self.exact.numbers.get(&label.number_key()?)?;
                match (label.as_text(), self.labels[code as usize].as_text()) {
                    (Some(_), Some(_)) => None,
                    (Some(text), None) | (None, Some(text)) => {
                        (text == text.trim()).then_some(code)
                    }
                    (None, None) => Some(code),
                }
            })
    }

    /// As [`LabelIndex::code`], but a label with no exact match also matches another spelling or
    /// float width of its number, and text in other padding or letter case. Neither applies if two
    /// labels of the list differ only in that way.
    pub fn closest(self, label: &Label) -> Result<Option<u32>> {
        let text = label.as_text();
        if let Some(code) = text.and_then(|text| self.code_of_text(text)) {
            return Ok(Some(code));
        }
        // Among words, `12e3` is an identifier and not another spelling of `12000`.
        let are_all_numbers = self.exact.numbers.len() == self.labels.len();
        let by_number = match label.number_key() {
            _ if text.is_some() && !are_all_numbers => self.code(label),
            Some(NumberKey::Whole(_)) => self.closest_number(label, Element::I64),
            Some(_) => self.closest_number(label, Element::F64),
            None => None,
        };
        let (None, Some(text)) = (by_number, text) else {
            return Ok(by_number);
        };
        let codes = get_or_try_init(&self.cache.folded, || self.folded_codes())?;
        let is_same = |&code: &u32| folded(text_of(self.labels, code)).eq(folded(text));
        Ok((codes.as_ref()).and_then(|codes| codes.find(folded_hash(text), is_same).copied()))
    }

    /// [`LabelIndex::closest`] for a number that was stored as an `element`.
    pub(super) fn closest_number(self, label: &Label, element: Element) -> Option<u32> {
        let (
            key,
            Exact {
                numbers, sorted, ..
            },
        ) = (label.number_key()?, self.exact);
        if let Some(&code) = numbers.get(&key) {
            let has_two_spellings = numbers.len() < sorted.len();
            return match self.labels[code as usize] {
                Label::Text(_) if has_two_spellings => self.code_of_text(&label.to_string()),
                _ => Some(code),
            };
        }
        let value = key.value();
        let is_same = |known: f64| match element {
            Element::F16 => (known - value).abs() <= value.abs() / 2048.0,
            Element::F32 => known as f32 == value as f32,
            // Whole numbers are identifiers, which only the column's own type may have rounded.
            Element::F64 if known.fract() == 0.0 || value.fract() == 0.0 => known == value,
            // R spells the levels of a factor with 15 digits.
            Element::F64 if (known - value).abs() <= 1e-14 * value.abs() => true,
            Element::F64 => known as f32 == value as f32 && (is_single(known) || is_single(value)),
            _ => false,
        };
        // The labels that match lie side by side, so the two on each side of the value decide.
        let place = sorted.partition_point(|entry| entry.0 < value);
        let near = &sorted[place.saturating_sub(2)..sorted.len().min(place + 2)];
        let mut found = near.iter().filter(|entry| is_same(entry.0));
        found
            .next()
            .filter(|_| found.next().is_none())
            .map(|entry| entry.1)
    }

    /// The texts that also match in other padding or letter case, with their codes.
    pub fn foldable_texts(self) -> Result<impl Iterator<Item = (&'l str, u32)>> {
        let codes = get_or_try_init(&self.cache.folded, || self.folded_codes())?;
        Ok((codes.iter().flatten()).map(move |&code| (text_of(self.labels, code), code)))
    }

    fn folded_codes(self) -> Result<Option<HashTable<u32>>> {
        let (mut codes, labels) = (HashTable::new(), self.labels);
        let hash_of = |&code: &u32| folded_hash(text_of(labels, code));
        reserve(&mut codes, self.exact.texts.len(), hash_of)?;
        for &code in &self.exact.texts {
            let (text, hash) = (text_of(labels, code), hash_of(&code));
            let is_same = |&other: &u32| folded(text_of(labels, other)).eq(folded(text));
            if codes.find(hash, is_same).is_some() {
                return Ok(None);
            }
            codes.insert_unique(hash, code, hash_of);
        }
        Ok(Some(codes))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::Labels;

    fn texts(list: &str) -> Labels {
        list.split(',').map(Label::from).collect()
    }

    fn closest(labels: &Labels, label: impl Into<Label>) -> Option<u32> {
        labels.index().unwrap().closest(&label.into()).unwrap()
    }

    #[test]
    fn an_exact_match_takes_a_number_for_its_spelling_and_no_more() {
        let numbers = Labels::from(vec![Label::Int(100_000), Label::Bool(true)]);
        let codes = ["1e+05", "TRUE", " 1"].map(|text| numbers.index().unwrap().code(&text.into()));
        assert_eq!(codes, [Some(0), Some(1), None]);
        let labels = texts("01,b");
        let labels = labels.index().unwrap();
        let codes = [Label::Int(1), "1".into(), "B".into()].map(|label| labels.code(&label));
        assert_eq!(codes, [Some(0), None, None]);
    }

    #[test]
    fn padding_and_case_are_ignored_unless_they_tell_labels_apart() {
        let labels = texts("red  ,Straße,ÉTÉ");
        let codes = ["RED", " STRASSE", "été\u{a0}", "re d"].map(|text| closest(&labels, text));
        assert_eq!(codes, [Some(0), Some(1), Some(2), None]);
        let labels = texts("ab,AB,c");
        assert_eq!(
            ["AB", "Ab", "C"].map(|text| closest(&labels, text)),
            [Some(1), None, None]
        );
    }

    #[test]
    fn a_number_matches_its_spellings_unless_they_tell_labels_apart() {
        assert_eq!(closest(&texts("1,2.5,1e+05"), "100000.0"), Some(2));
        assert_eq!(closest(&texts("01,1"), Label::Int(1)), Some(1));
        assert_eq!(closest(&texts("01,1"), "1.0"), None);
        assert_eq!(closest(&texts("12000,a7"), "12e3"), None);
        assert_eq!(
            closest(&texts("18446744073709551615"), "18446744073709551614"),
            None
        );
    }

    #[test]
    fn a_number_matches_its_float_widths_but_not_its_neighbours() {
        let (third, id) = (1.0 / 3.0, (1 << 24) + 1);
        let labels = [
            Label::Float(third),
            Label::Float(0.1f32.into()),
            Label::Int(id),
        ];
        let labels = Labels::from(labels.to_vec());
        for spelling in [
            Label::Float((third as f32).into()),
            "0.33333334".into(),
            "0.333333333333333".into(),
        ] {
            assert_eq!(closest(&labels, spelling), Some(0));
        }
        assert_eq!(closest(&labels, Label::Float(0.1)), Some(1));
        assert_eq!(closest(&labels, Label::Float(third + 1e-9)), None);
        let rounded = Label::Float((id as f32).into());
        let code = |element| labels.index().unwrap().closest_number(&rounded, element);
        assert_eq!(
            [Element::F32, Element::F64, Element::I64].map(code),
            [Some(2), None, None]
        );
    }
}
