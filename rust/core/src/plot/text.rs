//! Numbers and names, short enough to read in a picture.

/// The most characters of a name that a plot shows.
const LONGEST_TEXT: usize = 40;

/// A number to `digits` significant digits, such as `0.0123` or `1.5e-7`. A whole part is never
/// rounded away, and from 10,000 its thousands are separated.
pub fn short_number(value: f64, digits: usize) -> String {
    let decimals = digits.clamp(1, 17) - 1;
    let scientific = format!("{value:.decimals$e}");
    let rounded: f64 = scientific.parse().unwrap_or(value);
    match rounded.abs() {
        0.0 => "0".into(),
        1e4..1e12 => with_commas(value.round() as i64),
        size if size < 1e4 && size >= 10f64.powi(decimals as i32) => value.round().to_string(),
        1e-4..1e4 => rounded.to_string(),
        _ => format!("{rounded:e}"),
    }
}

fn with_commas(whole: i64) -> String {
    match whole.abs() {
        ..1000 => whole.to_string(),
        size => format!("{},{:03}", with_commas(whole / 1000), size % 1000),
    }
}

/// A name on one line. A long one loses its middle, as names tend to differ at their ends.
pub fn short_text(text: &str) -> String {
    let visible = |character: char| {
        if character.is_control() {
            ' '
        } else {
            character
        }
    };
    let mut characters = Vec::from_iter(text.chars().map(visible));
    if characters.len() > LONGEST_TEXT {
        let end = characters.len() - LONGEST_TEXT / 3;
        // R's PDF device has no character for an ellipsis.
        characters.splice(LONGEST_TEXT - LONGEST_TEXT / 3 - 3..end, ['.'; 3]);
    }
    characters.into_iter().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_keep_their_whole_part_and_few_decimals() {
        for (value, text) in [
            (161_476.313, "161,476"),
            (-1_000_005.0, "-1,000,005"),
            (2016.2, "2016"),
            (12.345, "12.3"),
            (0.1 + 0.2, "0.3"),
            (-0.0, "0"),
            (1.2345e-7, "1.23e-7"),
            (4e15, "4e15"),
            (f64::NAN, "NaN"),
        ] {
            assert_eq!(short_number(value, 3), text);
        }
    }

    #[test]
    fn long_names_keep_both_ends() {
        let short = short_text(&format!("a\n{}z", "東".repeat(99)));
        assert_eq!(short.chars().count(), LONGEST_TEXT);
        assert!(short.starts_with("a 東") && short.ends_with("東z") && short.contains("..."));
    }
}
