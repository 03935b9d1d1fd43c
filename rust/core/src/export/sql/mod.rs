//! A program as one SELECT statement. A missing value is NULL throughout.

mod columns;
mod dialect;
mod layers;
mod lookup;
mod trees;

pub use dialect::SqlDialect;
use layers::{Layers, Term};

use super::program::{Function, Operator, Program, Step, Value};
use crate::Result;

/// The most terms in a row. Databases limit the depth of an expression, so longer sums are grouped.
const GROUP: usize = 32;

struct Writer<'p> {
    program: &'p Program,
    dialect: SqlDialect,
    layers: Layers,
    /// The result of each step so far.
    results: Vec<Term>,
}

pub fn write(program: &Program, table: &[String], dialect: SqlDialect) -> Result<String> {
    let mut writer = Writer {
        program,
        dialect,
        layers: Layers::new(dialect),
        results: Vec::new(),
    };
    for step in &program.steps {
        let result = writer.step(step)?;
        writer.results.push(result);
    }
    writer.check_names()?;
    let prefix = program.unused_name("prediction");
    let outputs = program.outputs.iter().enumerate().map(|(index, &output)| {
        let name = match program.outputs.len() {
            1 => prefix.clone(),
            _ => format!("{prefix}_{index}"),
        };
        (name, writer.term(output))
    });
    let outputs = Vec::from_iter(outputs);
    let table = table.iter().map(|part| dialect.name(part));
    let table = table.collect::<Result<Vec<_>>>()?.join(".");
    writer.layers.select(&table, &outputs)
}

impl Writer<'_> {
    fn term(&self, value: Value) -> Term {
        match value {
            Value::Constant(number) => Term::Literal(self.dialect.double(number)),
            Value::Step(step) => self.results[step].clone(),
        }
    }

    fn step(&mut self, step: &Step) -> Result<Term> {
        Ok(match *step {
            Step::Number { column } => self.number(column)?,
            Step::Code { column, ref codes } => self.code(column, codes)?,
            Step::FoldedCode {
                column,
                exact,
                ref folding,
            } => self.folded_code(column, &self.term(exact), folding)?,
            Step::SpelledNumber {
                column,
                ignores_padding,
            } => self.spelled_number(column, ignores_padding)?,
            Step::Lookup {
                key,
                ref entries,
                default,
            } => self.look_up_number(&self.term(key), entries, default),
            Step::Trees { start, ref trees } => self.trees(start, trees),
            Step::Sum(ref terms) => {
                let terms = Vec::from_iter(terms.iter().map(|&term| self.term(term)));
                let sum = grouped(terms.iter().map(Term::to_string).collect(), " + ");
                self.layers.add(self.dialect.nan_as_null(&sum), &terms)
            }
            Step::Apply(function, argument) => {
                let argument = self.term(argument);
                self.layers.add(self.call(function, &argument), [&argument])
            }
            Step::Combine(left, operator, right) => {
                let (a, b) = (self.term(left), self.term(right));
                let result = match operator {
                    Operator::Subtract => format!("{a} - {b}"),
                    Operator::Multiply => format!("{a} * {b}"),
                    Operator::Divide => format!("{a} / NULLIF({b}, 0)"),
                };
                self.layers.add(self.dialect.nan_as_null(&result), [&a, &b])
            }
            Step::IfAtMost(values) => {
                let terms = values.map(|value| self.term(value));
                let [value, limit, then, otherwise] = &terms;
                let choice =
                    format!("CASE WHEN {value} <= {limit} THEN {then} ELSE {otherwise} END");
                self.layers.add(choice, &terms)
            }
            Step::OrElse(first, second) => {
                let (a, b) = (self.term(first), self.term(second));
                self.layers.add(format!("COALESCE({a}, {b})"), [&a, &b])
            }
        })
    }

    fn call(&self, function: Function, x: &Term) -> String {
        let number = |number| self.dialect.double(number);
        let infinity = number(f64::INFINITY);
        match function {
            Function::Abs => format!("abs({x})"),
            Function::Floor => format!("floor({x})"),
            Function::Ln => format!("ln({x})"),
            // In PostgreSQL, a result that overflows or underflows is an error.
            Function::Exp => format!(
                "CASE WHEN {x} < -700 THEN {} WHEN {x} > 709.782712893384 THEN {infinity} \
                 ELSE exp({x}) END",
                number(0.0)
            ),
            // SQLite has no single precision, and the others refuse a number beyond its range. So
            // subnormal numbers are rounded by adding a large one, and others by Veltkamp's split.
            Function::Single => {
                let two_to = |power: i32| f64::from_bits(((1023 + power) as u64) << 52);
                let (overflow, normal) = (number(two_to(128) - two_to(103)), number(two_to(-126)));
                let (large, split) = (number(1.5 * two_to(52 - 149)), number(two_to(29) + 1.0));
                format!(
                    "CASE WHEN abs({x}) >= {overflow} THEN {x} * {infinity} \
                     WHEN abs({x}) < {normal} THEN {x} + {large} - {large} \
                     ELSE {x} * {split} - ({x} * {split} - {x}) END"
                )
            }
        }
    }
}

/// Joins expressions with an operator, in brackets of [`GROUP`].
fn grouped(mut terms: Vec<String>, operator: &str) -> String {
    while terms.len() > GROUP {
        let groups = terms
            .chunks(GROUP)
            .map(|group| format!("({})", group.join(operator)));
        terms = groups.collect();
    }
    terms.join(operator)
}
