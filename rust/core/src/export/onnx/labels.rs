//! Finding labels in ONNX, which can match text against a pattern but cannot change it.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::Writer;
use super::proto::{Attribute, Element, Tensor};
use crate::export::labels::{Folding, LONGEST_FOLD, NUMBER_PATTERN, padding};
use crate::export::program::{UNKNOWN, Value};
use crate::{Result, ensure};

/// A pattern only says yes or no, so there is one for each value of each digit of a code.
const DIGIT_BITS: u32 = 4;
/// A longer pattern is split, as RE2 limits the memory of each.
const PATTERN_BYTES: usize = 50_000;

impl Writer<'_> {
    pub(super) fn code(&mut self, column: usize, codes: &[(String, u32)]) -> Result<String> {
        let name = &self.inputs[column].name;
        ensure!(
            codes.iter().all(|(text, _)| !text.is_empty()),
            Model,
            "ONNX cannot hold the label '' of '{name}', as the empty text stands for a missing \
             value there; make those cells missing and train again, or export to SQL or C"
        );
        let keys = codes
            .iter()
            .map(|(text, _)| text.clone())
            .chain([String::new()]);
        let values = codes.iter().map(|&(_, code)| code.into()).chain([f64::NAN]);
        Ok(self.encode(
            name,
            Attribute::of_texts("keys_strings", keys.collect()),
            values,
            UNKNOWN,
        ))
    }

    pub(super) fn folded_code(&mut self, column: usize, exact: Value, folding: &Folding) -> String {
        // Only the rows whose label is not yet known are matched.
        let (exact, zero) = (self.value(exact), self.number(0.0));
        let is_unknown = self.node("Less", [&exact, &zero]);
        let rows = self.node("NonZero", [is_unknown]);
        let rows = self.along("Squeeze", &rows, 0);
        let texts = self.node("Gather", [&self.inputs[column].name, &rows]);
        // The patterns that match add up to the code less `UNKNOWN`.
        let mut terms = vec![self.number(UNKNOWN)];
        for (weight, pattern) in digit_patterns(folding) {
            let matches = self.matches(&texts, pattern);
            let weight = self.number(weight.into());
            terms.push(self.node("Where", [&matches, &weight, &zero]));
        }
        let codes = self.node("Sum", terms);
        self.node("ScatterElements", [exact, rows, codes])
    }

    pub(super) fn spelled_number(&mut self, column: usize, ignores_padding: bool) -> String {
        let text = self.inputs[column].name.clone();
        let pad = if ignores_padding {
            padding_pattern()
        } else {
            String::new()
        };
        let [is_number, is_true, is_false] =
            [NUMBER_PATTERN, "[tT][rR][uU][eE]", "[fF][aA][lL][sS][eE]"]
                .map(|pattern| self.matches(&text, format!("{pad}{pattern}{pad}")));
        // A cast fails on any other text, and on a number that starts with a space outside ASCII.
        let nan = self.constant(Tensor::text("NaN"));
        let text = self.node("Where", [is_number, text, nan]);
        let (number, zero, one) = (
            self.cast(&text, Element::Double),
            self.number(0.0),
            self.number(1.0),
        );
        let number = self.node("Where", [is_true, one, number]);
        self.node("Where", [is_false, zero, number])
    }

    fn matches(&mut self, texts: &str, pattern: String) -> String {
        self.node_with(
            "RegexFullMatch",
            [texts],
            [Attribute::of_text("pattern", pattern)],
        )
    }
}

fn padding_pattern() -> String {
    format!("[{}]*", String::from_iter(padding().map(escaped)))
}

/// Patterns, each with what it adds to the code of a text that it matches.
fn digit_patterns(folding: &Folding) -> Vec<(u32, String)> {
    let (spellings, mut groups) = (Spellings::new(folding), BTreeMap::<_, Vec<String>>::new());
    for (text, code) in &folding.codes {
        let pattern = spellings.pattern(&Vec::from_iter(text.chars()));
        let digits = (0..u32::BITS).step_by(DIGIT_BITS as usize);
        let weights = digits.map(|shift| (code + 1) & (((1 << DIGIT_BITS) - 1) << shift));
        for weight in weights.filter(|&weight| weight > 0) {
            let parts = groups.entry(weight).or_default();
            match parts.last_mut() {
                Some(part) if part.len() < PATTERN_BYTES => part.extend(["|", &pattern]),
                _ => parts.push(pattern.clone()),
            }
        }
    }
    let pad = &padding_pattern();
    let padded = |(weight, parts): (u32, Vec<String>)| {
        parts
            .into_iter()
            .map(move |part| (weight, format!("{pad}(?:{part}){pad}")))
    };
    groups.into_iter().flat_map(padded).collect()
}

/// The characters that fold to each short text, escaped.
struct Spellings(FxHashMap<Vec<char>, String>);

impl Spellings {
    fn new(folding: &Folding) -> Self {
        let mut letters = FxHashMap::<_, String>::default();
        for letter in folding.codes.iter().flat_map(|(text, _)| text.chars()) {
            letters
                .entry(vec![letter])
                .or_insert_with(|| escaped(letter));
        }
        for &(letter, _) in &folding.replacements {
            letters.remove(&[letter][..]);
        }
        for &(letter, fold) in &folding.replacements {
            *letters.entry(fold.chars().collect()).or_default() += &escaped(letter);
        }
        Self(letters)
    }

    /// The start and end of each part of `text` that one character folds to, and that lies on both
    /// sides of `place`. An example is the `ss` of `ß`.
    fn across(&self, text: &[char], place: usize) -> impl Iterator<Item = (usize, usize)> {
        let starts = place.saturating_sub(LONGEST_FOLD - 1)..place;
        let ends = move |start: usize| place + 1..=text.len().min(start + LONGEST_FOLD);
        (starts.flat_map(move |start| ends(start).map(move |end| (start, end))))
            .filter(|&(start, end)| self.0.contains_key(&text[start..end]))
    }

    /// Matches just the texts that fold to this one.
    fn pattern(&self, text: &[char]) -> String {
        let (mut pattern, mut start) = (String::new(), 0);
        for end in (1..=text.len()).filter(|&end| self.across(text, end).next().is_none()) {
            pattern += &self.alternatives(&text[start..end]);
            start = end;
        }
        pattern
    }

    /// Either a character ends at the middle of the text, or one lies across it.
    fn alternatives(&self, text: &[char]) -> String {
        if text.len() == 1 {
            return self.one_character(text);
        }
        let middle = text.len() / 2;
        let mut pattern = format!(
            "(?:{}{}",
            self.pattern(&text[..middle]),
            self.pattern(&text[middle..])
        );
        for (start, end) in self.across(text, middle) {
            let (before, after) = (self.pattern(&text[..start]), self.pattern(&text[end..]));
            pattern += &format!("|{before}{}{after}", self.one_character(&text[start..end]));
        }
        pattern + ")"
    }

    fn one_character(&self, text: &[char]) -> String {
        match self.0.get(text) {
            Some(only) if only.chars().count() == 1 => only.clone(),
            Some(letters) => format!("[{letters}]"),
            // No character is outside this class.
            None => r"[^\x00-\x{10ffff}]".into(),
        }
    }
}

fn escaped(letter: char) -> String {
    match letter.is_ascii() && !letter.is_ascii_alphanumeric() {
        true => format!(r"\x{:02x}", u32::from(letter)),
        false => letter.into(),
    }
}
