//! A feature's values as the user knows them: labels for codes, and times for seconds.

use jiff::civil::{DateTime, Time};
use jiff::{SignedDuration, Timestamp, ToSpan};

use super::Model;
use crate::data::{ColumnKind, Labels};
use crate::params::Value;

impl Model {
    /// The labels of a feature's codes, if it has any.
    pub fn labels(&self, feature: usize) -> Option<&Labels> {
        // A file from LightGBM lists labels in the order of the categorical features.
        let unplaced = || {
            let lists = Some(self.schema.unplaced_labels()).filter(|all| !all.is_empty())?;
            let all = Vec::from_iter((0..self.num_features()).filter(|&f| self.is_categorical(f)));
            let position = all.binary_search(&feature).ok()?;
            (all.len() == lists.len()).then(|| &lists[position])
        };
        self.schema.labels(feature).or_else(unplaced)
    }

    /// The kind of date, period or duration that a feature holds as seconds, if it does.
    pub fn time_kind(&self, feature: usize) -> Option<ColumnKind> {
        self.schema.kind(feature).filter(|kind| kind.is_time())
    }

    /// The label, time or number for which the trees see `value`. Times are in ISO 8601, and a
    /// missing value or an unknown label is `missing`.
    pub fn value_text(&self, feature: usize, value: f64) -> String {
        let time = |seconds| time_text(seconds, self.time_kind(feature)?);
        let text = match self.labels(feature) {
            _ if value.is_nan() => None,
            Some(labels) => (labels.get(value as usize).filter(|_| value >= 0.0))
                .map(|label| (label.number().and_then(time)).unwrap_or_else(|| label.to_string())),
            None => time(value).or_else(|| Some(Value::Float(value).to_string())),
        };
        text.unwrap_or_else(|| "missing".into())
    }
}

/// To the microsecond. `None` for seconds outside the calendar.
fn time_text(seconds: f64, kind: ColumnKind) -> Option<String> {
    let microseconds = Some((seconds * 1e6).round()).filter(|count| count.abs() < 1e18)?;
    let elapsed = SignedDuration::from_micros(microseconds as i64);
    if kind == ColumnKind::Duration {
        return Some(duration_text(elapsed));
    }
    let instant = Timestamp::from_duration(elapsed).ok()?;
    let time: DateTime = jiff::tz::Offset::UTC.to_datetime(instant);
    let (date, year) = (time.date(), time.year());
    Some(match kind {
        ColumnKind::Year => year.to_string(),
        ColumnKind::Quarter => format!("{year}Q{}", (time.month() + 2) / 3),
        ColumnKind::Month => format!("{year}-{:02}", time.month()),
        ColumnKind::ZonedDate => format!("{date} {} UTC", time.time()),
        _ if time.time() == Time::midnight() => date.to_string(),
        _ => format!("{date} {}", time.time()),
    })
}

/// Such as `12:30:00`, `3 days` or `-1 days +12:30:00`, as pandas has them.
fn duration_text(elapsed: SignedDuration) -> String {
    const DAY: i64 = 86_400_000_000;
    let microseconds = elapsed.as_micros() as i64;
    let clock = Time::midnight() + microseconds.rem_euclid(DAY).microseconds();
    match microseconds.div_euclid(DAY) {
        0 => clock.to_string(),
        days if clock == Time::midnight() => format!("{days} days"),
        days @ 1.. => format!("{days} days {clock}"),
        days => format!("{days} days +{clock}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::time;

    #[test]
    fn times_are_written_as_they_are_read() {
        let texts = "2020-02-29|1969-12-31 23:59:59.25|2020-02-29 05:30:00 UTC|2020-03|1970Q2|\
                     01:00:00.5|3 days|2 days 01:00:00|-1 days +23:00:00";
        for text in texts.split('|') {
            let (kind, seconds) = time::parse(text.as_bytes()).unwrap();
            assert_eq!(time_text(seconds, kind).as_deref(), Some(text));
        }
        assert_eq!(time_text(1e300, ColumnKind::Date), None);
    }
}
