//! What a column's values mean. A model records it for each feature, so that a later table is read
//! in the same way or refused.

use std::fmt;

use serde::de::value::StrDeserializer;
use serde::{Deserialize, Serialize};

/// What a column holds. Every kind of time is read as seconds: dates and periods count from
/// 1970-01-01, to the start of the period.
// Files store the names of the variants.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ColumnKind {
    /// Numbers and booleans.
    Number,
    /// Strings, before training has decided between a kind of time and [`ColumnKind::Label`].
    Text,
    /// Categories whose labels are text, numbers or booleans.
    Label,
    /// Categories whose labels are other objects of the host language, such as pandas's
    /// intervals. Their text stands in for them.
    Object,
    /// Dates, with or without a time of day, and with no time zone.
    Date,
    /// Instants: dates with a time zone or an offset.
    ZonedDate,
    /// R's `POSIXct` in UTC. R also holds times that have no zone in this way, so it stands for
    /// either kind of date.
    UtcDate,
    /// Lengths of time, and times of day.
    Duration,
    /// Weeks.
    Week,
    /// Calendar months.
    Month,
    /// Quarters of the calendar year.
    Quarter,
    /// Calendar years.
    Year,
    /// Quarters or years of a fiscal year.
    FiscalPeriod,
}

impl ColumnKind {
    /// The kind's name in files, such as `zoned_date`.
    pub fn name(self) -> String {
        serde_json::json!(self).as_str().unwrap_or_default().into()
    }

    /// The reverse of [`ColumnKind::name`].
    pub fn from_name(name: &str) -> Option<Self> {
        Self::deserialize(StrDeserializer::<serde::de::value::Error>::new(name)).ok()
    }

    /// Whether the values are dates, durations or periods.
    pub fn is_time(self) -> bool {
        !matches!(self, Self::Number | Self::Text | Self::Label | Self::Object)
    }

    /// Whether a value means the same in both kinds, which are times.
    pub(crate) fn is_same_time(self, other: Self) -> bool {
        match (self, other) {
            (Self::UtcDate, Self::Date | Self::ZonedDate)
            | (Self::Date | Self::ZonedDate, Self::UtcDate) => true,
            _ => self == other,
        }
    }

    /// A value of this kind of time as text, for a message.
    pub(super) fn example(self) -> Option<&'static str> {
        Some(match self {
            Self::Date | Self::UtcDate => "2024-12-31 or 2024-12-31T23:59:00",
            Self::ZonedDate => "2024-12-31T23:59:00+01:00",
            Self::Duration => "12:30:00 or P2DT12H",
            Self::Week => "2024-12-23/2024-12-29",
            Self::Month => "2024-12",
            Self::Quarter => "2024Q4",
            Self::Year => "2024",
            _ => return None,
        })
    }
}

/// A plural noun, for messages.
impl fmt::Display for ColumnKind {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Number => "numbers",
            Self::Text => "text",
            Self::Label | Self::Object => "categories",
            Self::Date => "dates with no time zone",
            Self::ZonedDate => "dates with a time zone",
            Self::UtcDate => "dates",
            Self::Duration => "durations",
            Self::Week => "periods of a week",
            Self::Month => "periods of a month",
            Self::Quarter => "periods of a quarter",
            Self::Year => "periods of a year",
            Self::FiscalPeriod => "fiscal periods",
        })
    }
}
