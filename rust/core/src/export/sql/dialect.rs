//! How each database spells names, texts and numbers.

use super::grouped;
use crate::export::refuse_nul;
use crate::{Result, ensure, fail};

/// A database that an exported query can be written for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SqlDialect {
    /// SQLite, with its mathematical and JSON functions.
    Sqlite,
    /// DuckDB.
    Duckdb,
    /// PostgreSQL.
    Postgres,
}

impl SqlDialect {
    /// The dialect called `sqlite`, `duckdb` or `postgres`.
    pub fn named(name: &str) -> Result<Self> {
        Ok(match name.to_lowercase().as_str() {
            "sqlite" => Self::Sqlite,
            "duckdb" => Self::Duckdb,
            "postgres" | "postgresql" => Self::Postgres,
            _ => fail!(
                Parameter,
                "dialect must be sqlite, duckdb or postgres, not '{name}'"
            ),
        })
    }

    pub(super) fn title(self) -> &'static str {
        match self {
            Self::Sqlite => "SQLite",
            Self::Duckdb => "DuckDB",
            Self::Postgres => "PostgreSQL",
        }
    }

    /// The most columns in a subquery.
    pub(super) fn max_columns(self) -> usize {
        match self {
            Self::Sqlite => 2000,
            Self::Duckdb => usize::MAX,
            Self::Postgres => 1600,
        }
    }

    /// A quoted name.
    pub(super) fn name(self, name: &str) -> Result<String> {
        refuse_nul(name, self.title())?;
        ensure!(
            !name.is_empty() || self == Self::Sqlite,
            Model,
            "{} cannot hold a column or table whose name is empty",
            self.title()
        );
        Ok(format!("\"{}\"", name.replace('"', "\"\"")))
    }

    /// What the database tells names apart by.
    pub(super) fn identity(self, name: &str) -> String {
        const LONGEST_IN_POSTGRES: usize = 63;
        match self {
            Self::Sqlite | Self::Duckdb => name.to_ascii_lowercase(),
            Self::Postgres => {
                let fits = |&(start, letter): &(usize, char)| {
                    start + letter.len_utf8() <= LONGEST_IN_POSTGRES
                };
                name.char_indices()
                    .take_while(fits)
                    .map(|(_, letter)| letter)
                    .collect()
            }
        }
    }

    /// An expression for a text. A carriage return is spelt out, since programs that read a text
    /// file tend to drop it.
    pub(super) fn text(self, text: &str) -> String {
        let quoted = |text: &str| format!("'{}'", text.replace('\'', "''"));
        let carriage_return = match self {
            // This form means the same under either setting of `standard_conforming_strings`.
            Self::Postgres if text.contains(['\\', '\r']) => {
                return format!(
                    "E{}",
                    quoted(&text.replace('\\', r"\\").replace('\r', r"\r"))
                );
            }
            _ if !text.contains('\r') => return quoted(text),
            Self::Sqlite => "char(13)",
            Self::Duckdb | Self::Postgres => "chr(13)",
        };
        let pieces = text
            .split('\r')
            .flat_map(|piece| [carriage_return.into(), quoted(piece)]);
        format!("({})", grouped(pieces.skip(1).collect(), " || "))
    }

    pub(super) fn double_type(self) -> &'static str {
        match self {
            Self::Sqlite => "REAL",
            Self::Duckdb => "DOUBLE",
            Self::Postgres => "float8",
        }
    }

    /// A number that reads back exactly, or NULL for NaN.
    pub(super) fn double(self, number: f64) -> String {
        let sign = if number < 0.0 { "-" } else { "" };
        match self {
            _ if number.is_nan() => format!("CAST(NULL AS {})", self.double_type()),
            Self::Sqlite if number.is_infinite() => format!("{sign}9e999"),
            _ if number.is_infinite() => format!("'{sign}Infinity'::{}", self.double_type()),
            Self::Sqlite if number.fract() == 0.0 && number.abs() < 1e15 => format!("{number:?}"),
            // SQLite rounds twice as it reads, and can miss a number by its shortest spelling.
            Self::Sqlite => format!("{number:.17e}"),
            Self::Duckdb => format!("{number:e}"),
            Self::Postgres => format!("'{number:?}'::float8"),
        }
    }

    /// The others sort NaN above all numbers, where SQLite makes it NULL.
    pub(super) fn nan_as_null(self, number: &str) -> String {
        match self {
            Self::Sqlite => number.into(),
            _ => format!("NULLIF({number}, 'NaN'::{})", self.double_type()),
        }
    }

    /// An expression that stops the query, with a message that ends in the text `found`.
    pub(super) fn error(self, message: &str, found: &str) -> String {
        let message = format!("{} || {found}", self.text(message));
        // Only DuckDB has a function for this. The others quote a path or number they cannot read.
        match self {
            Self::Sqlite => format!("json_extract('0', {message})"),
            Self::Duckdb => format!("error({message})"),
            Self::Postgres => format!("CAST({message} AS float8)"),
        }
    }
}
