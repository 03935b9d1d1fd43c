//! Dates that are not written as ISO 8601 has them.

use jiff::SignedDuration;
use jiff::civil::Time;
use jiff::fmt::strtime::BrokenDownTime;

use crate::data::{ColumnKind, time};

/// Those who write dates with points put the day first.
const DATES: [&str; 12] = [
    "%d.%m.%Y",
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%Y-%m-%d",
    "%d %b %Y",
    "%d %B %Y",
    "%d-%b-%Y",
    "%d/%b/%Y",
    "%b %d, %Y",
    "%B %d, %Y",
    "%b %d %Y",
    "%B %d %Y",
];
const DAY_FIRST: [&str; 2] = ["%d/%m/%Y", "%d-%m-%Y"];
const MONTH_FIRST: [&str; 2] = ["%m/%d/%Y", "%m-%d-%Y"];
/// `%Y` also reads two digits, which leave the century open.
pub(super) const FIRST_FULL_YEAR: i16 = 1000;

fn kind_and_seconds(
    date: &BrokenDownTime,
    clock: &BrokenDownTime,
    in_utc: bool,
) -> Option<(ColumnKind, f64)> {
    let time_of_day = clock.to_time().unwrap_or(Time::midnight());
    let local = date.to_date().ok()?.to_datetime(time_of_day);
    let offset = clock.offset().map(|offset| offset.seconds());
    Some(match offset.or(in_utc.then_some(0)) {
        Some(offset) => {
            let utc = local.checked_sub(SignedDuration::from_secs(offset.into()));
            (ColumnKind::ZonedDate, time::seconds(utc.ok()?))
        }
        None => (ColumnKind::Date, time::seconds(local)),
    })
}

/// A date in the user's own format.
pub(super) fn in_format(text: &[u8], format: &str) -> Option<(ColumnKind, f64)> {
    let parts = BrokenDownTime::parse(format, text).ok()?;
    kind_and_seconds(&parts, &parts, false)
}

/// A date in one of the common spellings, with or without a time.
pub(super) fn in_common_format(
    text: &[u8],
    day_first: bool,
    least_year: i16,
) -> Option<(ColumnKind, f64)> {
    // A format that fails is slow, so most are ruled out by how the text starts.
    let separator = text.iter().position(|byte| !byte.is_ascii_alphanumeric())?;
    let starts_with_month =
        text[0].is_ascii_alphabetic() && text.get(separator + 1)?.is_ascii_digit();
    let may_fit = |format: &&&str| {
        let [_, first_code, first_separator, ..] = *format.as_bytes() else {
            return false;
        };
        first_separator == text[separator]
            && match first_code {
                b'b' | b'B' => starts_with_month,
                b'Y' => separator == 4,
                _ => separator <= 2,
            }
    };
    let formats = if day_first { &DAY_FIRST } else { &MONTH_FIRST }
        .iter()
        .chain(&DATES);
    formats.filter(may_fit).find_map(|format| {
        let (date, len) = BrokenDownTime::parse_prefix(format, text).ok()?;
        date.year().filter(|&year| year >= least_year)?;
        let [b' ' | b',' | b'T', rest @ ..] = &text[len..] else {
            return kind_and_seconds(&date, &date, false).filter(|_| len == text.len());
        };
        let clock = rest.trim_ascii_start();
        let time = BrokenDownTime::parse(time_format(clock), clock).ok()?;
        kind_and_seconds(&date, &time, clock.ends_with(b"UTC"))
    })
}

fn time_format(clock: &[u8]) -> &'static str {
    let has_seconds = clock.iter().take(6).filter(|&&byte| byte == b':').count() == 2;
    match clock {
        [.., b'M' | b'm'] if has_seconds => "%I:%M:%S%.f %p",
        [.., b'M' | b'm'] => "%I:%M %p",
        _ if !has_seconds => "%H:%M",
        [.., b'+' | b'-', _, _, b':', _, _] => "%H:%M:%S%.f %:z",
        [.., b'+' | b'-', _, _, _, _] => "%H:%M:%S%.f %z",
        [.., b'C'] => "%H:%M:%S%.f UTC",
        _ => "%H:%M:%S%.f",
    }
}
