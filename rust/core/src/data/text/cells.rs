//! What the text of one cell stands for.

use super::dates;

const MISSING: [&str; 12] = [
    "", "na", "n/a", "nan", "-nan", "null", "none", "#n/a", "#na", "<na>", "nat", "\\n",
];
/// Missing among numbers, but labels in their own right among words.
const PLACEHOLDERS: [&str; 6] = ["?", "-", "--", ".", "missing", "unknown"];

fn is_any(text: &[u8], spellings: &[&str]) -> bool {
    spellings
        .iter()
        .any(|spelling| text.eq_ignore_ascii_case(spelling.as_bytes()))
}

pub(super) fn is_missing_label(text: &[u8]) -> bool {
    // "Nat" is a name; only pandas's own spelling is the missing time.
    is_any(text, &MISSING) && (text == b"NaT" || !text.eq_ignore_ascii_case(b"nat"))
}

pub(super) fn is_missing(text: &[u8]) -> bool {
    is_any(text, &MISSING) || is_any(text, &PLACEHOLDERS)
}

/// A number, a boolean, or NaN for a missing value.
pub(super) fn number(text: &[u8], decimal_comma: bool) -> Option<f64> {
    let text = text.trim_ascii();
    let parsed = match decimal_comma {
        true if text.contains(&b'.') => None,
        true => with_decimal_comma(text),
        false => fast_float2::parse(text).ok(),
    };
    parsed.or_else(|| match text {
        _ if is_missing(text) => Some(f64::NAN),
        _ if text.eq_ignore_ascii_case(b"true") => Some(1.0),
        _ if text.eq_ignore_ascii_case(b"false") => Some(0.0),
        _ => None,
    })
}

fn with_decimal_comma(text: &[u8]) -> Option<f64> {
    let mut buffer = [0; 64];
    let copy = buffer.get_mut(..text.len())?;
    for (copy, &byte) in copy.iter_mut().zip(text) {
        *copy = if byte == b',' { b'.' } else { byte };
    }
    fast_float2::parse(copy).ok()
}

/// What a cell looks like, before its column's type is known.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Look {
    Missing,
    Number {
        has_point: bool,
    },
    /// `1,5` is sure to have a decimal comma, but `1,500` is not.
    CommaNumber {
        is_sure: bool,
    },
    Date(dates::Readings),
    /// A number or date in a form that cannot be read safely, such as `$1,200` or `1/2/03`.
    Formatted,
    Words,
}

impl Look {
    pub fn of(text: &[u8]) -> Self {
        let text = text.trim_ascii();
        if let Some(number) = number(text, false) {
            return if number.is_nan() {
                Self::Missing
            } else {
                Self::Number {
                    has_point: text.contains(&b'.'),
                }
            };
        }
        if !text.iter().any(u8::is_ascii_digit) {
            return Self::Words;
        }
        if with_decimal_comma(text).is_some() {
            let could_be_thousands = matches!(text.strip_prefix(b"-").unwrap_or(text),
                [b'1'..=b'9', rest @ .., b',', _, _, b'0'..=b'9'] if rest.len() <= 2);
            return Self::CommaNumber {
                is_sure: !could_be_thousands,
            };
        }
        match dates::read(text) {
            Some(readings) if readings.has_short_year => Self::Formatted,
            Some(readings) => Self::Date(readings),
            None if is_formatted_number(text) => Self::Formatted,
            None => Self::Words,
        }
    }

    pub fn is_value(self) -> bool {
        !matches!(self, Self::Missing | Self::Words)
    }
}

fn is_formatted_number(text: &[u8]) -> bool {
    let text = String::from_utf8_lossy(text);
    let bare = text.replace(
        [
            '$', '€', '£', '¥', '₹', '%', ',', '\'', '’', ' ', '\u{a0}', '\u{202f}', '(', ')', '−',
        ],
        "",
    );
    let bare = bare.trim_end_matches('-').to_owned();
    let has_thousands_points =
        text.contains(',') || bare.split('.').skip(1).all(|group| group.len() == 3);
    (if has_thousands_points {
        bare.replace('.', "")
    } else {
        bare
    })
    .parse::<f64>()
    .is_ok()
}

/// A cell's text, fit for a message.
pub(super) fn shown(text: &[u8]) -> String {
    let text = String::from_utf8_lossy(text);
    let start: String = text
        .chars()
        .take(40)
        .map(|letter| if letter.is_control() { ' ' } else { letter })
        .collect();
    format!(
        "'{start}{}'",
        if text.chars().nth(40).is_some() {
            "..."
        } else {
            ""
        }
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cells_are_told_apart() {
        let look = |text: &str| Look::of(text.as_bytes());
        assert_eq!(
            ["", "NA", "#N/A", "?", "NULL"].map(look),
            [Look::Missing; 5]
        );
        assert_eq!(
            ["1,5", "0,500", "1234,567"].map(look),
            [Look::CommaNumber { is_sure: true }; 3]
        );
        assert_eq!(look("-12,500"), Look::CommaNumber { is_sure: false });
        assert_eq!(
            ["$5", "3.5-", "12%", "1.234,5", "1,234,567", "1/2/03"].map(look),
            [Look::Formatted; 6]
        );
        assert_eq!(
            ["10-20", "1.2.10", "A1", "10.0.0.1", "3+"].map(look),
            [Look::Words; 5]
        );
    }
}
