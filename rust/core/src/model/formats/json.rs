//! JSON as Python and XGBoost write it, with `NaN` and `Infinity` among the numbers.

use std::borrow::Cow;

use super::numbers::Number;

/// What [`standard`] puts for `Infinity`: the largest `f64`.
const INFINITY: &[u8] = b"1.7976931348623157e308";

/// Standard JSON, in which `NaN` has become `null` and `Infinity` the largest number.
pub fn standard(text: &[u8]) -> Cow<'_, [u8]> {
    let (mut out, mut copied, mut at) = (Vec::new(), 0, 0);
    while let Some(found) = memchr::memchr3(b'"', b'N', b'I', &text[at..]) {
        at += found;
        let (length, replacement): (usize, &[u8]) = match &text[at..] {
            [b'N', b'a', b'N', ..] => (3, b"null"),
            rest if rest.starts_with(b"Infinity") => (8, INFINITY),
            rest => {
                at += if rest[0] == b'"' { quoted(rest) } else { 1 };
                continue;
            }
        };
        out.extend_from_slice(&text[copied..at]);
        out.extend_from_slice(replacement);
        at += length;
        copied = at;
    }
    if copied == 0 {
        return text.into();
    }
    out.extend_from_slice(&text[copied..]);
    out.into()
}

/// The length of the string at the start of `text`, with its quotes.
fn quoted(text: &[u8]) -> usize {
    let mut at = 1;
    while at < text.len() && text[at] != b'"' {
        at += if text[at] == b'\\' { 2 } else { 1 };
    }
    text.len().min(at + 1)
}

pub fn write_text(out: &mut String, text: &str) {
    out.push_str(&serde_json::Value::from(text).to_string());
}

/// Appends `, "key": value`.
pub fn write_field(out: &mut String, key: &str, value: impl Number) {
    out.extend([", \"", key, "\": "]);
    value.write(out);
}

/// Appends the items with commas between them, inside the two `brackets`.
pub fn write_each<T>(
    out: &mut String,
    brackets: &str,
    items: impl IntoIterator<Item = T>,
    mut write: impl FnMut(&mut String, T),
) {
    out.push_str(&brackets[..1]);
    for (index, item) in items.into_iter().enumerate() {
        if index > 0 {
            out.push_str(", ");
        }
        write(out, item);
    }
    out.push_str(&brackets[1..]);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_bare_words_are_replaced() {
        let text = standard(br#"["NaN \" Infinity", NaN, -Infinity, "\\"]"#);
        let value: serde_json::Value = serde_json::from_slice(&text).unwrap();
        let expected = serde_json::json!(["NaN \" Infinity", null, f64::MIN, "\\"]);
        assert_eq!(value, expected);
    }
}
