//! Finding labels and target statistics, by whatever each database can search without a scan.

use super::SqlDialect::{Duckdb, Postgres, Sqlite};
use super::Writer;
use super::layers::Term;
use crate::Result;
use crate::export::labels::Folding;
use crate::export::program::UNKNOWN;
use crate::export::refuse_nul;

/// SQLite's parser takes only about 30 nested calls.
const NESTED_REPLACEMENTS: usize = 16;

impl Writer<'_> {
    pub(super) fn code(&mut self, column: usize, codes: &[(String, u32)]) -> Result<Term> {
        let text = self.text(column)?;
        let (found, unknown) = (self.find_text(&text, codes)?, self.dialect.double(UNKNOWN));
        let code = format!("CASE WHEN {text} IS NOT NULL THEN COALESCE({found}, {unknown}) END");
        Ok(self.layers.add(code, [&text]))
    }

    pub(super) fn folded_code(
        &mut self,
        column: usize,
        exact: &Term,
        folding: &Folding,
    ) -> Result<Term> {
        let raw = self.text(column)?;
        // A label that was found goes on as NULL, which costs next to nothing to fold.
        let unknown = format!("CASE WHEN {exact} < 0 THEN {} END", self.trimmed(&raw));
        let mut text = self.layers.add(unknown, [exact, &raw]);
        for replacements in folding.replacements.chunks(NESTED_REPLACEMENTS) {
            let replaced = replacements
                .iter()
                .fold(text.to_string(), |inner, (letter, fold)| {
                    let (letter, fold) = (
                        self.dialect.text(&letter.to_string()),
                        self.dialect.text(fold),
                    );
                    format!("replace({inner}, {letter}, {fold})")
                });
            text = self.layers.add(replaced, [&text]);
        }
        let code = format!(
            "COALESCE({}, {exact})",
            self.find_text(&text, &folding.codes)?
        );
        Ok(self.layers.add(code, [&text, exact]))
    }

    pub(super) fn look_up_number(
        &mut self,
        key: &Term,
        entries: &[(i64, f64)],
        default: f64,
    ) -> Term {
        let found = match self.dialect {
            Sqlite => {
                let rows = entries
                    .iter()
                    .map(|&(key, value)| (key.to_string(), Sqlite.double(value)));
                let table = self.layers.add_table(rows);
                format!("(SELECT value FROM {table} WHERE key = {key})")
            }
            Duckdb | Postgres => {
                let rows = entries.iter().map(|&(key, value)| (key.to_string(), value));
                self.find(
                    &format!("CAST(CAST({key} AS bigint) AS text)"),
                    rows.collect(),
                )
            }
        };
        (self.layers).add(
            format!("COALESCE({found}, {})", self.dialect.double(default)),
            [key],
        )
    }

    fn find_text(&mut self, text: &Term, codes: &[(String, u32)]) -> Result<String> {
        codes
            .iter()
            .try_for_each(|(label, _)| refuse_nul(label, self.dialect.title()))?;
        let rows = codes
            .iter()
            .map(|(label, code)| (label.clone(), f64::from(*code)));
        Ok(self.find(&text.to_string(), rows.collect()))
    }

    /// An expression for the value of a text, or NULL.
    fn find(&mut self, key: &str, mut rows: Vec<(String, f64)>) -> String {
        match self.dialect {
            // It indexes the table as the query starts.
            Sqlite => {
                let rows = rows
                    .iter()
                    .map(|(key, value)| (Sqlite.text(key), Sqlite.double(*value)));
                format!(
                    "(SELECT value FROM {} WHERE key = {key})",
                    self.layers.add_table(rows)
                )
            }
            // An enumeration is a hash table, but its members must be plain literals.
            Duckdb => {
                let mut key = key.to_owned();
                if rows.iter().any(|(label, _)| label.contains('\r')) {
                    key = format!(r"replace(replace({key}, '\', '\\'), chr(13), '\r')");
                    for (label, _) in &mut rows {
                        *label = label.replace('\\', r"\\").replace('\r', r"\r");
                    }
                }
                let keys = Vec::from_iter(rows.iter().map(|(key, _)| Duckdb.text(key))).join(", ");
                let values =
                    Vec::from_iter(rows.iter().map(|(_, value)| format!("{value:?}"))).join(",");
                format!(
                    "CAST('[{values}]' AS DOUBLE[])\
                     [enum_code(TRY_CAST({key} AS ENUM({keys})))::BIGINT + 1]"
                )
            }
            // A JSON object has sorted keys.
            Postgres => {
                let members = rows.into_iter().map(|(key, value)| (key, value.into()));
                let object = serde_json::Value::Object(members.collect()).to_string();
                format!("({}::jsonb ->> {key})::float8", Postgres.text(&object))
            }
        }
    }
}
