//! Dates and times as people write them, to seconds since 1970. With no zone, a time is UTC.

use crate::data::time::ticks_to_seconds as seconds;

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];

/// What a date means if its day comes first, and if its month does.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Readings {
    pub day_first: Option<f64>,
    pub month_first: Option<f64>,
    /// Whether the form leaves the order open, as `01/02/2020` does.
    pub needs_order: bool,
    pub has_short_year: bool,
}

#[derive(Clone, Copy)]
enum Part {
    Digits { value: i64, len: usize },
    Month(i64),
}

struct Scanner<'t>(&'t [u8]);

impl<'t> Scanner<'t> {
    fn run(&mut self, belongs: impl Fn(&u8) -> bool) -> &'t [u8] {
        let run;
        (run, self.0) = self
            .0
            .split_at(self.0.iter().take_while(|byte| belongs(byte)).count());
        run
    }

    fn eat(&mut self, word: &str) -> bool {
        let found = self
            .0
            .get(..word.len())
            .is_some_and(|start| start.eq_ignore_ascii_case(word.as_bytes()));
        self.0 = &self.0[if found { word.len() } else { 0 }..];
        found
    }

    fn digits(&mut self, most: usize) -> Option<(i64, usize)> {
        let digits = self.run(u8::is_ascii_digit);
        let value = || {
            digits
                .iter()
                .fold(0, |value, digit| value * 10 + i64::from(digit - b'0'))
        };
        (1..=most)
            .contains(&digits.len())
            .then(|| (value(), digits.len()))
    }

    fn below(&mut self, limit: i64) -> Option<i64> {
        self.digits(2)
            .map(|digits| digits.0)
            .filter(|&value| value < limit)
    }

    fn part(&mut self) -> Option<Part> {
        let word = self.run(u8::is_ascii_alphabetic);
        if word.is_empty() {
            return self
                .digits(4)
                .map(|(value, len)| Part::Digits { value, len });
        }
        let is_it = |month: &&str| {
            word.len() >= 3
                && month
                    .as_bytes()
                    .get(..word.len())
                    .is_some_and(|start| start.eq_ignore_ascii_case(word))
        };
        MONTHS
            .iter()
            .position(is_it)
            .map(|month| Part::Month(month as i64 + 1))
    }

    fn gap(&mut self) -> &'t [u8] {
        self.run(|byte| b"-/., ".contains(byte))
    }

    /// The rest, as seconds into the day in UTC and nanoseconds.
    fn time(&mut self) -> Option<(i64, i64)> {
        if self.0.is_empty() {
            return Some((0, 0));
        }
        (self.eat("T") || !self.run(|byte| b", ".contains(byte)).is_empty()).then_some(())?;
        let mut hour = self.below(24)?;
        self.eat(":").then_some(())?;
        let minute = self.below(60)?;
        let second = if self.eat(":") { self.below(61)? } else { 0 };
        let nanoseconds = if self.eat(".") {
            self.digits(9)
                .map(|(value, len)| value * 10i64.pow(9 - len as u32))?
        } else {
            0
        };
        self.eat(" ");
        if self.eat("pm") {
            hour = hour % 12 + 12;
        } else if self.eat("am") {
            hour %= 12;
        }
        self.eat(" ");
        let _ = self.eat("Z") || self.eat("UTC") || self.eat("GMT");
        let sign = if self.eat("+") {
            1
        } else {
            -i64::from(self.eat("-"))
        };
        let zone_minutes = match (sign != 0).then(|| self.digits(4)) {
            None => 0,
            Some(Some((both, 4))) => both / 100 * 60 + both % 100,
            Some(hours) => hours?.0 * 60 + if self.eat(":") { self.below(60)? } else { 0 },
        };
        self.0.is_empty().then_some((
            (hour * 60 + minute - sign * zone_minutes) * 60 + second,
            nanoseconds,
        ))
    }
}

/// Days since 1970-01-01, if there is such a date.
fn days(year: i64, month: i64, day: i64) -> Option<i64> {
    let is_leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    let lengths = [
        31,
        28 + i64::from(is_leap),
        31,
        30,
        31,
        30,
        31,
        31,
        30,
        31,
        30,
        31,
    ];
    let (length, earlier) = lengths.get(..month as usize)?.split_last()?;
    let days_before =
        |year: i64| (year - 1) * 365 + (year - 1) / 4 - (year - 1) / 100 + (year - 1) / 400;
    (1..=*length)
        .contains(&day)
        .then(|| days_before(year) - days_before(1970) + earlier.iter().sum::<i64>() + day - 1)
}

pub(super) fn read(text: &[u8]) -> Option<Readings> {
    use Part::{Digits, Month};
    let mut scanner = Scanner(text);
    let (first, gap, second, other_gap, third) = (
        scanner.part()?,
        scanner.gap(),
        scanner.part()?,
        scanner.gap(),
        scanner.part()?,
    );
    let (mut needs_order, mut has_short_year) = (false, false);
    let (year, month, day) = match (first, second, third) {
        (Digits { value: year, len: 4 }, Month(month), Digits { value: day, len: ..=2 }) => (year, month, day),
        (Digits { value: year, len: 4 }, Digits { value: month, len: ..=2 }, Digits { value: day, len: ..=2 }) if gap == other_gap => (year, month, day),
        (Digits { value: day, len: ..=2 }, Month(month), Digits { value: year, len: len @ (2 | 4) })
        | (Month(month), Digits { value: day, len: ..=2 }, Digits { value: year, len: len @ (2 | 4) }) => {
            has_short_year = len == 2;
            (year, month, day)
        }
        (Digits { value: day, len: day_len @ ..=2 }, Digits { value: month, len: month_len @ ..=2 }, Digits { value: year, len: len @ (2 | 4) })
            // 1.2.10 is more likely a version than a date.
            if gap == other_gap && (len == 4 || gap == b"/" || day_len + month_len == 4) =>
        {
            // Those who write dates with points put the day first.
            (needs_order, has_short_year) = (gap != b".", len == 2);
            (year, month, day)
        }
        _ => return None,
    };
    let (time, nanoseconds) = scanner.time()?;
    let instant = |month, day| {
        days(year, month, day)
            .map(|days| (days * 86_400 + time) as f64 + seconds(nanoseconds, 1_000_000_000))
    };
    let day_first = instant(month, day);
    let month_first = if needs_order {
        instant(day, month)
    } else {
        day_first
    };
    day_first.or(month_first).map(|_| Readings {
        day_first,
        month_first,
        needs_order,
        has_short_year,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_gives_the_same_instant() {
        let both = |text: &str| {
            read(text.as_bytes()).map(|readings| (readings.day_first, readings.month_first))
        };
        let midnight = Some(1_582_934_400.0);
        for text in [
            "2020-02-29",
            "2020/2/29",
            "29.02.2020",
            "29 Feb 2020",
            "February 29, 2020",
            "2020-02-29T05:30:00+05:30",
            "2020-02-29 12:00 AM",
            "2020-02-28 23:00:00.000-0100",
            "2020-02-29 00:00:00 UTC",
        ] {
            assert_eq!(both(text), Some((midnight, midnight)), "{text}");
        }
        assert_eq!(both("29/02/2020"), Some((midnight, None)));
        assert_eq!(
            both("1969-12-31 23:59:59.25"),
            Some((Some(-0.75), Some(-0.75)))
        );
        assert_eq!(
            ["2021-02-29", "2020-00-01", "2020-01-01 x", "1-2-3"].map(both),
            [None; 4]
        );
    }
}
