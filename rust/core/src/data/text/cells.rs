//! What the text of one cell stands for.

use super::dates::{self, FIRST_FULL_YEAR};
use crate::data::{ColumnKind, time};
use crate::params::{Decimal, Params};

/// How R, pandas, databases and spreadsheets write a missing value.
const MISSING: [&str; 11] = [
    "NA", "N/A", "n/a", "NaN", "nan", "NaT", "null", "NULL", "#N/A", "<NA>", "\\N",
];
/// Missing among numbers and dates, but labels in their own right among words.
const PLACEHOLDERS: [&str; 4] = ["none", "?", "-", "."];
/// No number or date is longer.
const MAX_VALUE_LEN: usize = 64;

/// How a file writes numbers, dates and missing values.
#[derive(Clone)]
pub(super) struct Notation {
    /// While it is `Auto`, a point is the decimal mark and a comma is not read at all.
    pub decimal: Decimal,
    na_values: Option<Vec<String>>,
    /// Those of `na_values` that are numbers, which match however they are spelt.
    na_numbers: Vec<f64>,
    date_format: String,
}

impl Notation {
    pub fn new(params: &Params) -> Self {
        let number = |text: &String| parse(text.as_bytes(), params.decimal);
        Self {
            decimal: params.decimal,
            na_values: (params.was_given("na_values")).then(|| params.na_values.clone()),
            na_numbers: params.na_values.iter().filter_map(number).collect(),
            date_format: params.date_format.clone(),
        }
    }

    pub fn has_missing_numbers(&self) -> bool {
        !self.na_numbers.is_empty()
    }

    pub fn is_missing_label(&self, text: &[u8]) -> bool {
        match &self.na_values {
            _ if text.is_empty() => true,
            Some(given) => given.iter().any(|word| word.as_bytes() == text),
            None => MISSING.iter().any(|word| word.as_bytes() == text),
        }
    }

    pub fn is_missing(&self, text: &[u8]) -> bool {
        let is_it = |word: &&str| text.eq_ignore_ascii_case(word.as_bytes());
        self.is_missing_label(text)
            || (self.na_values.is_none() && MISSING.iter().chain(&PLACEHOLDERS).any(is_it))
    }

    /// A number, a boolean, or NaN for a missing value.
    pub fn number(&self, text: &[u8]) -> Option<f64> {
        if self.is_missing_label(text) {
            return Some(f64::NAN);
        }
        match parse(text, self.decimal) {
            Some(number) if self.na_numbers.contains(&number) => Some(f64::NAN),
            None if self.is_missing(text) => Some(f64::NAN),
            number => number.or_else(|| flag(text)),
        }
    }

    /// The seconds of a time of this kind, or NaN for a missing value.
    pub fn seconds(&self, text: &[u8], kind: ColumnKind, day_first: bool) -> Option<f64> {
        let iso = || time::parse_as(text, kind);
        let spelt = || self.date(text, day_first).filter(|date| date.0 == kind);
        match () {
            () if self.is_missing(text) => Some(f64::NAN),
            () if self.date_format.is_empty() => iso().or_else(|| Some(spelt()?.1)),
            () => spelt().map(|date| date.1).or_else(iso),
        }
    }

    fn date(&self, text: &[u8], day_first: bool) -> Option<(ColumnKind, f64)> {
        match self.date_format.as_str() {
            "" => dates::in_common_format(text, day_first, FIRST_FULL_YEAR),
            format => dates::in_format(text, format),
        }
    }

    /// What a trimmed cell looks like, before its column's type is known.
    pub fn look(&self, text: &[u8]) -> Look {
        if !self.date_format.is_empty()
            && let Some((kind, _)) = self.date(text, true)
        {
            return Look::Time(kind, Fit::Both);
        }
        let readings = match self.decimal {
            Decimal::Auto => [Decimal::Point, Decimal::Comma].map(|mark| parse(text, mark)),
            given => [parse(text, given); 2],
        };
        let is_missing = |number: &f64| number.is_nan() || self.na_numbers.contains(number);
        match Fit::of(readings) {
            Some(_) if readings[0].as_ref().is_some_and(is_missing) => return Look::Missing,
            Some(fit) => return Look::Number(fit),
            None if self.is_missing(text) => return Look::Missing,
            None if flag(text).is_some() => return Look::Flag,
            None if text.len() > MAX_VALUE_LEN => return Look::Word,
            None if !text.iter().any(u8::is_ascii_digit) => return Look::Word,
            None => {}
        }
        if let Some((kind, _)) = time::parse(text) {
            return Look::Time(kind, Fit::Both);
        }
        let readings = [true, false].map(|day_first| self.date(text, day_first));
        if let (Some(fit), Some((kind, _))) = (Fit::of(readings), readings[0].or(readings[1])) {
            return Look::Time(kind, fit);
        }
        // 1.2.10 is more likely a version than a date.
        let is_date = |day_first| dates::in_common_format(text, day_first, 0).is_some();
        match (text.len() >= 8 || text.contains(&b'/')) && (is_date(true) || is_date(false)) {
            true => Look::OtherDate,
            false => look_of_amount(&String::from_utf8_lossy(text)).unwrap_or(Look::Word),
        }
    }
}

fn flag(text: &[u8]) -> Option<f64> {
    let is_it = |word: &&str| text.eq_ignore_ascii_case(word.as_bytes());
    Some(["false", "true"].iter().position(is_it)? as f64)
}

/// Turns a number with a decimal comma into one with a decimal point.
#[inline(always)]
pub(super) fn swap_marks<const N: usize>(mut text: [u8; N]) -> [u8; N] {
    for byte in &mut text {
        *byte ^= u8::from(matches!(*byte, b',' | b'.')) * (b',' ^ b'.');
    }
    text
}

/// A number with this decimal mark, whose thousands may be set apart.
fn parse(text: &[u8], decimal: Decimal) -> Option<f64> {
    if decimal == Decimal::Comma {
        let mut buffer = [0; MAX_VALUE_LEN];
        buffer.get_mut(..text.len())?.copy_from_slice(text);
        return parse(&swap_marks(buffer)[..text.len()], Decimal::Point);
    }
    fast_float2::parse(text).ok().or_else(|| {
        let (b'1'..=b'9') = text.iter().find(|byte| !b"+-".contains(byte))? else {
            return None;
        };
        let text = str::from_utf8(text).ok()?;
        let (whole, fraction) = text.split_at(text.find('.').unwrap_or(text.len()));
        let comma = if decimal == Decimal::Point { ',' } else { ' ' };
        let groups = || whole.split([comma, ' ', '\u{a0}', '\u{202f}', '\'', '’']);
        let is_group = |group: &str| group.len() == 3 && group.bytes().all(|b| b.is_ascii_digit());
        let is_grouped = groups().next()?.trim_start_matches(['+', '-']).len() <= 3
            && groups().skip(1).all(is_group);
        is_grouped.then(|| String::from_iter(groups().chain([fraction])).parse().ok())?
    })
}

/// Recognises a number that has a currency sign, a unit or the like around it.
fn look_of_amount(text: &str) -> Option<Look> {
    let number = |text: &str| {
        let read = |decimal| parse(text.as_bytes(), decimal);
        read(Decimal::Point).or_else(|| read(Decimal::Comma))
    };
    let bare = text.replace(
        ['$', '€', '£', '¥', '₹', '%', '(', ')', '−', ' ', '\u{a0}'],
        "",
    );
    if number(bare.trim_end_matches('-')).is_some() {
        return Some(Look::OtherNumber);
    }
    let numeral = text.trim_end_matches(|sign: char| sign.is_alphabetic() || "°²³/".contains(sign));
    let amount = number(numeral.trim_end())?;
    // One letter straight after a whole number, as in seat 12A, is not a unit.
    let is_unit = text.len() - numeral.trim_end().len() > 1 || amount.fract() != 0.0;
    is_unit.then_some(Look::WithUnit(amount))
}

/// Which of two readings fit a cell: a decimal point or comma, or the day or the month first.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Fit {
    /// Both, with the same result.
    Both,
    First,
    Second,
    /// Both, with different results: `1,500` or `01/02/2024`.
    Ambiguous,
}

impl Fit {
    fn of<T: PartialEq>(readings: [Option<T>; 2]) -> Option<Self> {
        Some(match readings {
            [None, None] => return None,
            [Some(_), None] => Self::First,
            [None, Some(_)] => Self::Second,
            [first, second] if first == second => Self::Both,
            _ => Self::Ambiguous,
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Look {
    Missing,
    Flag,
    Number(Fit),
    Time(ColumnKind, Fit),
    /// A number in a form that is not read, such as `$1,200` or `12%`.
    OtherNumber,
    /// A date in a form that is not read, such as `1/2/03`.
    OtherDate,
    /// The amount in a cell such as `5 kg`.
    WithUnit(f64),
    Word,
}

impl Look {
    pub fn is_word(self) -> bool {
        matches!(self, Self::Word | Self::WithUnit(_))
    }

    pub fn is_value(self) -> bool {
        self != Self::Missing && !self.is_word()
    }
}

/// A cell's text, fit for a message.
pub(super) fn shown(text: &[u8]) -> String {
    let mut text = String::from_utf8_lossy(text).replace(char::is_control, " ");
    if let Some((end, _)) = text.char_indices().nth(40) {
        text.replace_range(end.., "...");
    }
    format!("'{text}'")
}
