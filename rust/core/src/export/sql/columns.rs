//! Reading the table's columns as numbers, seconds and text, whatever their declared types.

use rustc_hash::FxHashMap;

use super::SqlDialect::{Duckdb, Postgres, Sqlite};
use super::Writer;
use super::layers::{ROW, Term};
use crate::data::ColumnKind;
use crate::export::labels::{NUMBER_PATTERN, padding};
use crate::export::program::{InputKind, Step};
use crate::{Result, fail};

impl Writer<'_> {
    /// Fails if the database would take a column that is read for another.
    pub(super) fn check_names(&self) -> Result<()> {
        let (inputs, mut names) = (&self.program.inputs, FxHashMap::default());
        for input in inputs {
            (names
                .entry(self.dialect.identity(&input.name))
                .or_insert_with(Vec::new))
            .push(&input.name);
        }
        for step in &self.program.steps {
            if let Step::Number { column } | Step::Code { column, .. } = *step
                && let [first, second, ..] = names[&self.dialect.identity(&inputs[column].name)][..]
            {
                let database = self.dialect.title();
                fail!(
                    Model,
                    "{database} cannot tell the columns '{first}' and '{second}' apart"
                );
            }
        }
        Ok(())
    }

    /// With the table's alias, since SQLite takes a bare name that it cannot find for a text.
    fn cell(&self, column: usize) -> Result<String> {
        Ok(format!(
            "{ROW}.{}",
            self.dialect.name(&self.program.inputs[column].name)?
        ))
    }

    fn refusal(&self, column: usize, expected: impl std::fmt::Display, found: &str) -> String {
        let name = &self.program.inputs[column].name;
        let message = format!("column {name} held {expected} in training, but here it holds ");
        self.dialect.error(&message, found)
    }

    /// A column as text that compares exactly, whatever its collation.
    pub(super) fn text(&mut self, column: usize) -> Result<Term> {
        let cell = self.cell(column)?;
        Ok(self.layers.add_first(match self.dialect {
            Sqlite => format!("{cell} || ''"),
            Duckdb => format!("CAST({cell} AS VARCHAR) COLLATE \"binary\""),
            Postgres => format!("{cell}::text COLLATE \"C\""),
        }))
    }

    pub(super) fn trimmed(&self, text: &Term) -> String {
        let function = if self.dialect == Postgres {
            "btrim"
        } else {
            "trim"
        };
        format!(
            "{function}({text}, {})",
            self.dialect.text(&String::from_iter(padding()))
        )
    }

    pub(super) fn number(&mut self, column: usize) -> Result<Term> {
        if let InputKind::Time(kind) = self.program.inputs[column].kind {
            return self.seconds(column, kind);
        }
        let x = self.cell(column)?;
        let number = match self.dialect {
            // A cast alone would read any other text as 0.
            Sqlite => format!(
                "CASE WHEN CAST({x} AS NUMERIC) <> {x} THEN {} ELSE CAST({x} AS REAL) END",
                self.refusal(column, ColumnKind::Number, &format!("quote({x})"))
            ),
            Duckdb => format!("CAST({x} AS DOUBLE)"),
            // Every branch must be valid for every type, and a boolean has no cast to a float.
            Postgres => format!(
                "CASE pg_typeof({x}) WHEN 'boolean'::regtype THEN {x}::text::boolean::int::float8 \
                 WHEN 'real'::regtype THEN {x}::text::real::float8 ELSE {x}::text::float8 END"
            ),
        };
        Ok(self.layers.add_first(self.dialect.nan_as_null(&number)))
    }

    pub(super) fn spelled_number(&mut self, column: usize, ignores_padding: bool) -> Result<Term> {
        let mut text = self.text(column)?;
        if ignores_padding {
            text = self.layers.add(self.trimmed(&text), [&text]);
        }
        let is_number = match self.dialect {
            Sqlite => format!(
                "CAST({text} AS NUMERIC) = {text} AND {text} = {}",
                self.trimmed(&text)
            ),
            Duckdb => format!("regexp_full_match({text}, '{NUMBER_PATTERN}')"),
            Postgres => format!("{text} ~ '^{NUMBER_PATTERN}$'"),
        };
        let (zero, one) = (self.dialect.double(0.0), self.dialect.double(1.0));
        let number = format!(
            "CASE WHEN {is_number} THEN CAST({text} AS {}) WHEN lower({text}) = 'true' THEN {one} \
             WHEN lower({text}) = 'false' THEN {zero} END",
            self.dialect.double_type()
        );
        Ok(self.layers.add(number, [&text]))
    }

    /// Times go through ISO text, so that a column may be text or of any type of time, and the
    /// session's time zone plays no part.
    fn seconds(&mut self, column: usize, kind: ColumnKind) -> Result<Term> {
        let cell = self.cell(column)?;
        let text = self.layers.add_first(match self.dialect {
            Postgres if kind != ColumnKind::Duration => format!("trim(to_json({cell}) #>> '{{}}')"),
            _ => format!("trim(CAST({cell} AS text))"),
        });
        let present = format!(
            "CASE WHEN {text} NOT IN ('', 'NA', 'NaT') THEN {} END",
            start(kind, &text)
        );
        let time = self.layers.add(present, [&text]);
        let (is_valid, seconds) = match kind {
            ColumnKind::Duration => self.duration(&time),
            _ => self.date(&time),
        };
        let refusal = self.refusal(column, kind, &time.to_string());
        let checked = format!(
            "CASE WHEN {is_valid} THEN {seconds} WHEN {time} IS NOT NULL THEN {refusal} END"
        );
        Ok(self.layers.add(checked, [&time]))
    }

    /// A test of a date's text, and its seconds. Like `predict`, it adds the fraction to the whole
    /// seconds, where a database would round it first.
    fn date(&self, t: &Term) -> (String, String) {
        let is_iso = format!("{t} LIKE '____-__-__%'");
        if self.dialect == Sqlite {
            let has_fraction = format!("substr({t}, 20, 1) = '.'");
            let whole = format!(
                "strftime('%s', replace(CASE WHEN {has_fraction} THEN substr({t}, 1, 19) || \
                 ltrim(substr({t}, 21), '0123456789') ELSE {t} END, ' UTC', 'Z'))"
            );
            let fraction =
                format!("CASE WHEN {has_fraction} THEN CAST(substr({t}, 20) AS REAL) ELSE 0.0 END");
            return (
                format!("{is_iso} AND {whole} IS NOT NULL"),
                format!("{whole} + {fraction}"),
            );
        }
        let (double, whole) = (
            self.dialect.double_type(),
            format!("regexp_replace({t}, '[.][0-9]+', '')"),
        );
        let epoch = |kind| format!("CAST(extract(epoch FROM CAST({whole} AS {kind})) AS {double})");
        let fraction = match self.dialect {
            Postgres => format!("COALESCE(substring({t} FROM '[.][0-9]+'), '')"),
            _ => format!("regexp_extract({t}, '[.][0-9]+')"),
        };
        // A sign or a letter after the clock starts a time zone.
        let seconds = format!(
            "CASE WHEN {t} ~ '.*:[.0-9]+ ?[-+A-Z].*' THEN {} ELSE {} END \
             + CAST('0' || {fraction} AS {double})",
            epoch("timestamptz"),
            epoch("timestamp")
        );
        (is_iso, seconds)
    }

    /// As [`Writer::date`].
    fn duration(&self, t: &Term) -> (String, String) {
        let micros = match self.dialect {
            Sqlite => {
                let has_days = format!("{t} GLOB '*[0-9] days*'");
                let clock = format!(
                    "ltrim(CASE WHEN {has_days} THEN substr({t}, instr({t}, 's') + 1) \
                     ELSE {t} END, ' +')"
                );
                let whole = format!("strftime('%s', '1970-01-01 ' || substr({clock}, 1, 8))");
                let days = format!("CASE WHEN {has_days} THEN CAST({t} AS INTEGER) ELSE 0 END");
                let seconds =
                    format!("86400 * {days} + {whole} + CAST(substr({clock}, 9) AS REAL)");
                return (format!("{whole} IS NOT NULL"), seconds);
            }
            Duckdb => format!("epoch_us(CAST(replace({t}, '+', '') AS INTERVAL))::DOUBLE"),
            Postgres => format!("(extract(epoch FROM {t}::interval) * 1000000)::float8"),
        };
        let whole = format!("floor({micros} / 1000000)");
        // A bare number would be taken for seconds, whatever its unit.
        let is_valid = format!("{t} ~ '.*[:dDP].*'");
        (
            is_valid,
            format!("{whole} + ({micros} - {whole} * 1000000) / 1000000"),
        )
    }
}

/// The text of a period's first day. Other text is left as it is.
fn start(kind: ColumnKind, t: &Term) -> String {
    let (pattern, day) = match kind {
        ColumnKind::Week => ("____-__-__/%", format!("substr({t}, 1, 10)")),
        ColumnKind::Month => ("____-__", format!("{t} || '-01'")),
        ColumnKind::Year => ("____", format!("{t} || '-01-01'")),
        ColumnKind::Quarter => (
            "____Q_",
            format!(
                "substr({t}, 1, 4) || CASE substr({t}, 6) \
                 WHEN '1' THEN '-01-01' WHEN '2' THEN '-04-01' \
                 WHEN '3' THEN '-07-01' WHEN '4' THEN '-10-01' ELSE substr({t}, 5) END"
            ),
        ),
        _ => return t.to_string(),
    };
    format!("CASE WHEN {t} LIKE '{pattern}' THEN {day} ELSE {t} END")
}
