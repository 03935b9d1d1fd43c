//! The shape of the query: a chain of subqueries, each of which computes what the one before it
//! makes possible and passes on what later ones need.
//!
//! It has no join that could reorder the table's rows.

use std::borrow::Borrow;
use std::fmt;

use super::{SqlDialect, grouped};
use crate::{Result, ensure};

/// The table's alias. It starts the name of each subquery too, so that none hides the table.
pub const ROW: &str = "leafwise_row";
/// Databases recurse on the chain.
const MAX_LAYERS: usize = 250;

/// An operand.
#[derive(Clone)]
pub enum Term {
    Literal(String),
    /// A column of some layer, by its number.
    Column(usize),
}

impl fmt::Display for Term {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Literal(text) => out.write_str(text),
            Self::Column(number) => write!(out, "v{number}"),
        }
    }
}

struct Column {
    expression: String,
    layer: usize,
    /// The last layer that reads it.
    last_reader: usize,
}

pub struct Layers {
    dialect: SqlDialect,
    columns: Vec<Column>,
    /// Subqueries of constant rows, which the columns' expressions search.
    tables: Vec<String>,
}

impl Layers {
    pub fn new(dialect: SqlDialect) -> Self {
        Self {
            dialect,
            columns: Vec::new(),
            tables: Vec::new(),
        }
    }

    /// Adds a column to the first layer after those of its `operands`. One with no such operand is
    /// in the first layer, and may read the table.
    pub fn add<T: Borrow<Term>>(
        &mut self,
        expression: String,
        operands: impl IntoIterator<Item = T>,
    ) -> Term {
        let read = Vec::from_iter(
            operands
                .into_iter()
                .filter_map(|term| match *term.borrow() {
                    Term::Column(number) => Some(number),
                    Term::Literal(_) => None,
                }),
        );
        let layer = read
            .iter()
            .map(|&number| self.columns[number].layer + 1)
            .max()
            .unwrap_or(0);
        for number in read {
            let last_reader = &mut self.columns[number].last_reader;
            *last_reader = layer.max(*last_reader);
        }
        self.columns.push(Column {
            expression,
            layer,
            last_reader: layer + 1,
        });
        Term::Column(self.columns.len() - 1)
    }

    pub fn add_first(&mut self, expression: String) -> Term {
        self.add::<Term>(expression, [])
    }

    /// Adds a table of `key` and `value`, and gives its name.
    pub fn add_table(&mut self, rows: impl Iterator<Item = (String, String)>) -> String {
        let name = format!("{ROW}_lookup_{}", self.tables.len());
        let rows = Vec::from_iter(rows.map(|(key, value)| format!("({key}, {value})")));
        let table = format!(
            "{name}(key, value) AS MATERIALIZED (VALUES {})",
            rows.join(", ")
        );
        self.tables.push(table);
        name
    }

    /// The whole statement: the table's columns, and then these named outputs.
    pub fn select(mut self, table: &str, outputs: &[(String, Term)]) -> Result<String> {
        let count = self
            .columns
            .iter()
            .map(|column| column.layer + 1)
            .max()
            .unwrap_or(1);
        for (_, term) in outputs {
            if let Term::Column(number) = *term {
                self.columns[number].last_reader = count;
            }
        }
        let (chain, last) = (self.chain(table, count)?, format!("{ROW}_{}", count - 1));
        let named = outputs
            .iter()
            .map(|(name, term)| format!("{term} AS {name}"));
        let named = Vec::from_iter(named).join(", ");
        Ok(match (self.dialect, outputs) {
            (SqlDialect::Duckdb, _) => {
                format!("SELECT {ROW}.*, {named} FROM (\n{chain}\nSELECT * FROM {last})\n")
            }
            // Only the first row of the series is read. The planner divides the cost of the trees
            // by its length, and so does not spend minutes compiling them to machine code.
            (SqlDialect::Postgres, _) => {
                let names = outputs
                    .iter()
                    .map(|(name, _)| format!("{ROW}_outputs.{name}"));
                format!(
                    "SELECT {ROW}.*, {} FROM {table} AS {ROW}, LATERAL (\n{chain}\n\
                     SELECT {named}, generate_series(1, 1000000000) FROM {last} LIMIT 1\
                     ) AS {ROW}_outputs\n",
                    Vec::from_iter(names).join(", ")
                )
            }
            (SqlDialect::Sqlite, [(name, term)]) => format!(
                "SELECT {ROW}.*, (\n{chain}\nSELECT {term} FROM {last}) AS {name}\n\
                 FROM {table} AS {ROW}\n"
            ),
            // SQLite has no lateral join, but a function's argument may be a subquery of one value.
            (SqlDialect::Sqlite, _) => {
                let unpacked = outputs.iter().enumerate().map(|(index, (name, _))| {
                    format!("json_extract({ROW}_outputs.value, '$[{index}]') AS {name}")
                });
                let numbers = outputs.iter().map(|(_, term)| format!("quote({term})"));
                let list = grouped(numbers.collect(), " || ',' || ");
                format!(
                    "SELECT {ROW}.*, {}\nFROM {table} AS {ROW} CROSS JOIN json_each((\n{chain}\n\
                     SELECT replace(lower('[[' || {list} || ']]'), 'inf', '9e999') FROM {last}\
                     )) AS {ROW}_outputs\n",
                    Vec::from_iter(unpacked).join(", ")
                )
            }
        })
    }

    /// The WITH clause.
    fn chain(&mut self, table: &str, count: usize) -> Result<String> {
        ensure!(
            count <= MAX_LAYERS,
            Model,
            "this model needs {count} nested subqueries, and SQL is written with at most \
             {MAX_LAYERS}; export it to ONNX or C"
        );
        let mut lists = vec![Vec::new(); count];
        for (number, column) in std::mem::take(&mut self.columns).into_iter().enumerate() {
            let name = Term::Column(number);
            lists[column.layer].push(format!("\n  {} AS {name}", column.expression));
            for list in &mut lists[column.layer + 1..column.last_reader] {
                list.push(format!(" {name}"));
            }
        }
        let (mut subqueries, most) = (std::mem::take(&mut self.tables), self.dialect.max_columns());
        for (layer, list) in lists.iter().enumerate() {
            ensure!(
                list.len() <= most,
                Model,
                "this model needs {} values at once, and {} holds at most {most} columns; export \
                 it to DuckDB, ONNX or C",
                list.len(),
                self.dialect.title()
            );
            let select = self.layer(layer, &list.join(","), table);
            subqueries.push(format!("{ROW}_{layer} AS (SELECT{select})"));
        }
        Ok(format!("WITH {}", subqueries.join(",\n")))
    }

    /// An offset keeps a planner from merging layers, which would repeat each expression at every
    /// use of its column.
    fn layer(&self, layer: usize, list: &str, table: &str) -> String {
        let earlier = layer
            .checked_sub(1)
            .map(|earlier| format!("{ROW}_{earlier}"));
        match (self.dialect, earlier) {
            (SqlDialect::Sqlite, None) => list.into(),
            (SqlDialect::Sqlite, Some(earlier)) => {
                format!("{list}\nFROM {earlier} LIMIT -1 OFFSET 0")
            }
            (SqlDialect::Duckdb, None) => format!(" {ROW},{list}\nFROM {table} AS {ROW}"),
            (SqlDialect::Duckdb, Some(earlier)) => format!(" {ROW},{list}\nFROM {earlier}"),
            // Numbers are read through their text, which must have all their digits.
            (SqlDialect::Postgres, None) => {
                let digits = "current_setting('extra_float_digits')";
                let advice = "numbers would be rounded: SET extra_float_digits = 1, in place of ";
                let error = self.dialect.error(advice, digits);
                format!(
                    "{list}\nWHERE CASE WHEN {digits}::int > 0 THEN true ELSE {error} > 0 END \
                     OFFSET 0"
                )
            }
            (SqlDialect::Postgres, Some(earlier)) => format!("{list}\nFROM {earlier} OFFSET 0"),
        }
    }
}
