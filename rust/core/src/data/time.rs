//! Dates, durations and periods as seconds, from ISO 8601 text and from pandas's period numbers.

use jiff::civil::{Date, DateTime, Time};
use jiff::fmt::temporal::{Pieces, SpanParser};
use jiff::{SignedDuration, SpanRelativeTo};

use super::{ColumnKind, Values};
use crate::{Result, memory};

const EPOCH: DateTime = DateTime::constant(1970, 1, 1, 0, 0, 0, 0);
const DAY: f64 = 86_400.0;
const NANOSECONDS: i64 = 1_000_000_000;

/// `ticks / per_second`, rounded in the same way whichever unit counts an instant.
#[inline(always)]
pub(super) fn ticks_to_seconds(ticks: i64, per_second: i64) -> f64 {
    ticks.div_euclid(per_second) as f64 + ticks.rem_euclid(per_second) as f64 / per_second as f64
}

/// Rounds as [`ticks_to_seconds`] does.
fn duration_to_seconds(duration: SignedDuration) -> f64 {
    let nanoseconds = i64::from(duration.subsec_nanos());
    let whole = duration.as_secs() + nanoseconds.div_euclid(NANOSECONDS);
    whole as f64 + ticks_to_seconds(nanoseconds.rem_euclid(NANOSECONDS), NANOSECONDS)
}

/// Seconds since the start of 1970.
pub fn seconds(time: DateTime) -> f64 {
    duration_to_seconds(time.duration_since(EPOCH))
}

/// The kind and the seconds of text that can only be a time: an ISO date with or without a time
/// and an offset, a time of day, a month, or a quarter, week or duration as pandas writes it.
pub fn parse(text: &[u8]) -> Option<(ColumnKind, f64)> {
    use ColumnKind::{Date, Duration, Month, Quarter, Week};
    match text.trim_ascii() {
        [year @ .., b'Q', quarter @ b'1'..=b'4'] => {
            Some((Quarter, month_start(year, (quarter - b'0') * 3 - 2)?))
        }
        [year @ .., b'-', tens @ (b'0' | b'1'), ones @ b'0'..=b'9'] if year.len() == 4 => Some((
            Month,
            month_start(year, (tens - b'0') * 10 + (ones - b'0'))?,
        )),
        text @ [_, _, _, _, b'-', _, _, b'-', _, _, b'/', ..] => {
            let ((Date, first), (Date, last)) = (date(&text[..10])?, date(&text[11..])?) else {
                return None;
            };
            (last - first == 6.0 * DAY).then_some((Week, first))
        }
        // The hyphens keep out 20241231, which is ISO too but more likely a number.
        text @ [_, _, _, _, b'-', _, _, b'-', ..] => date(text),
        text => Some((Duration, duration_to_seconds(days_and_clock(text)?))),
    }
}

/// The seconds of text that is known to be a time of this kind. That admits forms which could
/// otherwise be labels: `2024` for a year, and `P2D` for a duration.
pub fn parse_as(text: &[u8], kind: ColumnKind) -> Option<f64> {
    match (parse(text), kind) {
        (Some((found, seconds)), _) => kind.is_same_time(found).then_some(seconds),
        (None, ColumnKind::Year) => month_start(text.trim_ascii(), 1),
        (None, ColumnKind::Duration) => {
            let span = SpanParser::new().parse_span(text.trim_ascii()).ok()?;
            let duration = span.to_duration(SpanRelativeTo::days_are_24_hours());
            duration.ok().map(duration_to_seconds)
        }
        (None, _) => None,
    }
}

/// Whether text among times stands for a missing one.
pub(super) fn is_missing(text: &str) -> bool {
    matches!(text.trim(), "" | "NaT" | "NA")
}

fn date(text: &[u8]) -> Option<(ColumnKind, f64)> {
    // R's `format` can end with the zone's name.
    let in_utc = text.strip_suffix(b" UTC");
    let pieces = Pieces::parse(in_utc.unwrap_or(text)).ok()?;
    let clock = pieces.date().to_datetime(pieces.time().unwrap_or_default());
    let (kind, offset) = match (pieces.to_numeric_offset(), in_utc) {
        (Some(offset), None) => (ColumnKind::ZonedDate, offset.seconds()),
        (None, Some(_)) => (ColumnKind::ZonedDate, 0),
        (None, None) if pieces.time_zone_annotation().is_none() => (ColumnKind::Date, 0),
        _ => return None,
    };
    let elapsed = clock.duration_since(EPOCH) - SignedDuration::from_secs(offset.into());
    Some((kind, duration_to_seconds(elapsed)))
}

fn month_start(year: &[u8], month: u8) -> Option<f64> {
    let is_year = year.len() == 4 && year.iter().all(u8::is_ascii_digit);
    let year = str::from_utf8(year).ok().filter(|_| is_year)?;
    let date = Date::new(year.parse().ok()?, month as i8, 1).ok()?;
    Some(seconds(date.into()))
}

/// `12:30:00`, or pandas's `3 days` and `-1 days +12:30:00`.
fn days_and_clock(text: &[u8]) -> Option<SignedDuration> {
    let clock = |text: &str| match text.as_bytes() {
        [_, _, b':', _, _, b':', _, _, rest @ ..]
            if !rest.iter().any(|byte| b"+-[".contains(byte)) =>
        {
            Some(text.parse::<Time>().ok()?.duration_since(Time::midnight()))
        }
        _ => None,
    };
    let text = str::from_utf8(text).ok()?;
    let Some((days, rest)) = text.split_once(" days") else {
        return clock(text);
    };
    let days = SignedDuration::from_hours(24 * i64::from(days.parse::<i32>().ok()?));
    match rest {
        "" => Some(days),
        _ => Some(days + clock(rest.trim_start_matches([' ', '+']))?),
    }
}

/// How pandas numbers the periods of one frequency. Period 0 is at or near the start of 1970.
#[derive(Clone, Copy)]
pub struct Frequency {
    /// Periods of a day or less count as dates.
    pub kind: ColumnKind,
    step: Step,
}

#[derive(Clone, Copy)]
enum Step {
    /// Period `n` starts `n * months + first` months after January 1970.
    Months {
        months: i64,
        first: i64,
    },
    /// Period `n` starts `n * seconds + first` seconds after the start of 1970.
    Seconds {
        seconds: f64,
        first: f64,
    },
    TicksPerSecond(i64),
    Weekdays,
}

impl Frequency {
    /// Reads a name such as `M`, `Q-DEC` or `15min`.
    pub fn parse(name: &str) -> Option<Self> {
        use ColumnKind::{Date, FiscalPeriod, Month, Quarter, Week, Year};
        // A multiple lengthens each period, but does not change its number.
        let name = name.trim_start_matches(|digit: char| digit.is_ascii_digit());
        let (unit, end) = name.split_once('-').unwrap_or((name, ""));
        let end_among = |names: &str| names.split(' ').position(|name| name == end);
        let months = |calendar_kind, months| {
            let names = "DEC NOV OCT SEP AUG JUL JUN MAY APR MAR FEB JAN";
            let first = -(end_among(names)? as i64);
            let kind = if first == 0 {
                calendar_kind
            } else {
                FiscalPeriod
            };
            Some((kind, Step::Months { months, first }))
        };
        let seconds = |seconds, first| Step::Seconds { seconds, first };
        let (kind, step) = match unit {
            "Y" | "A" => months(Year, 12)?,
            "Q" => months(Quarter, 3)?,
            "M" => (
                Month,
                Step::Months {
                    months: 1,
                    first: 0,
                },
            ),
            "W" => {
                let last_day = end_among("SUN MON TUE WED THU FRI SAT")? as f64;
                (Week, seconds(7.0 * DAY, (last_day - 10.0) * DAY))
            }
            "B" => (Date, Step::Weekdays),
            "D" => (Date, seconds(DAY, 0.0)),
            "h" | "H" => (Date, seconds(3_600.0, 0.0)),
            "min" | "T" => (Date, seconds(60.0, 0.0)),
            "s" | "S" => (Date, Step::TicksPerSecond(1)),
            "ms" | "L" => (Date, Step::TicksPerSecond(1_000)),
            "us" | "U" => (Date, Step::TicksPerSecond(1_000_000)),
            "ns" | "N" => (Date, Step::TicksPerSecond(NANOSECONDS)),
            _ => return None,
        };
        Some(Self { kind, step })
    }

    /// When each period starts.
    pub fn starts(self, periods: &Values) -> Result<Vec<f64>> {
        memory::collected((0..periods.len()).map(|row| self.start(periods.get_integer(row))))
    }

    /// When a period starts. It is NaN for pandas's `NaT`, and for a month outside the calendar.
    pub fn start(self, period: i64) -> f64 {
        match self.step {
            _ if period == i64::MIN => f64::NAN,
            Step::Months { months, first } => {
                let month = period.saturating_mul(months).saturating_add(first);
                let year = i16::try_from(1970 + month.div_euclid(12)).unwrap_or(i16::MAX);
                let date = Date::new(year, month.rem_euclid(12) as i8 + 1, 1);
                date.map_or(f64::NAN, |date| seconds(date.into()))
            }
            Step::Seconds { seconds, first } => period as f64 * seconds + first,
            Step::TicksPerSecond(ticks) => ticks_to_seconds(period, ticks),
            // 1970 began on a Thursday.
            Step::Weekdays => {
                let weekends = period.saturating_add(3).div_euclid(5);
                (period as f64 + 2.0 * weekends as f64) * DAY
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use ColumnKind::{Date, Duration, Month, Quarter, Week, Year, ZonedDate};

    const LEAP_DAY: f64 = 1_582_934_400.0;

    #[test]
    fn text_gives_its_kind_and_its_seconds() {
        for (text, kind, seconds) in [
            ("2020-02-29", Date, LEAP_DAY),
            (" 2020-02-29 00:00:01.5 ", Date, LEAP_DAY + 1.5),
            ("1969-12-31T23:59:59.25", Date, -0.75),
            ("2020-02-29T05:30:00+05:30", ZonedDate, LEAP_DAY),
            ("2020-02-28T23:00:00.000000-0100", ZonedDate, LEAP_DAY),
            ("2020-02-29 00:00Z", ZonedDate, LEAP_DAY),
            ("2020-02-29 00:00:00 UTC", ZonedDate, LEAP_DAY),
            ("01:00:00.5", Duration, 3_600.5),
            ("3 days", Duration, 3.0 * DAY),
            ("-1 days +23:00:00", Duration, -3_600.0),
            ("2020-02-29/2020-03-06", Week, LEAP_DAY),
            ("2020-03", Month, LEAP_DAY + DAY),
            ("1970Q2", Quarter, 90.0 * DAY),
        ] {
            assert_eq!(parse(text.as_bytes()), Some((kind, seconds)), "{text}");
        }
    }

    #[test]
    fn other_text_is_no_time() {
        let texts =
            "|20200229|2020|2021-02-29|2020-13|2020-01-01 x|1-2-3|12:30|P2D|FAQ1|10:00:00+01";
        for text in texts.split('|') {
            assert_eq!(parse(text.as_bytes()), None, "{text}");
        }
    }

    #[test]
    fn a_known_kind_admits_more_forms_but_no_other_kind() {
        assert_eq!(parse_as(b"1971", Year), Some(365.0 * DAY));
        assert_eq!(parse_as(b"P2DT0H1M0S", Duration), Some(2.0 * DAY + 60.0));
        assert_eq!(parse_as(b"P1M", Duration), None);
        assert_eq!(parse_as(b"2020-02-29", ZonedDate), None);
        assert_eq!(parse_as(b"2020-02-29T00:00Z", Date), None);
    }
}
