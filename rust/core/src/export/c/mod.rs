//! A program as one C99 file: tables of trees and labels, a few fixed functions that read them, and
//! a statement for each step.

use std::collections::BTreeSet;

use super::labels::{Folding, padding};
use super::program::{Function, Input, InputKind, Operator, Program, Step, Value};
use super::refuse_nul;
use super::trees::{Test, Tree};
use crate::Result;
use crate::model::{Child, Place};

/// The fixed parts of a file, in their order there. Only those in use are written.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Part {
    Exp,
    Ln,
    Floor,
    Single,
    Lookup,
    Trees,
    Labels,
    Trim,
    Folding,
    Spelling,
}

impl Part {
    fn source(self) -> &'static str {
        match self {
            Self::Exp => include_str!("exp.c"),
            Self::Ln => include_str!("ln.c"),
            Self::Floor => include_str!("floor.c"),
            Self::Single => include_str!("single.c"),
            Self::Lookup => include_str!("lookup.c"),
            Self::Trees => include_str!("trees.c"),
            Self::Labels => include_str!("labels.c"),
            Self::Trim => include_str!("trim.c"),
            Self::Folding => include_str!("folding.c"),
            Self::Spelling => include_str!("spelling.c"),
        }
    }
}

#[derive(Default)]
struct Writer {
    parts: BTreeSet<Part>,
    tables: String,
    /// The bytes that the longest folded label takes.
    folded_size: usize,
}

pub fn write(program: &Program) -> Result<String> {
    let mut writer = Writer::default();
    let mut body = String::new();
    for (index, step) in program.steps.iter().enumerate() {
        body += &format!("    v[{index}] = {};\n", writer.expression(index, step)?);
    }
    for (index, &output) in program.outputs.iter().enumerate() {
        body += &format!("    out[{index}] = {};\n", value(output));
    }
    let columns = String::from_iter(program.inputs.iter().enumerate().map(describe_column));
    let mut text = format!(
        include_str!("header.c"),
        columns = columns,
        num_columns = program.inputs.len(),
        num_outputs = program.outputs.len(),
    );
    if writer.parts.contains(&Part::Trim) {
        let spaces = Vec::from_iter(padding().map(|space| string(&space.to_string())));
        text += &format!(
            "\nstatic const char *const padding[] = {{{}}};\n",
            spaces.join(", ")
        );
    }
    if writer.parts.contains(&Part::Folding) {
        text += &format!("\n#define FOLDED_SIZE {}\n", writer.folded_size);
    }
    text.extend(writer.parts.iter().flat_map(|part| ["\n", part.source()]));
    Ok(format!(
        "{text}{}\n\
         void MODEL_PREDICT(const double *numbers, const char *const *labels, double *out) {{\n    \
         double v[{}] = {{0}};\n    (void)numbers;\n    (void)labels;\n{body}}}\n",
        writer.tables,
        program.steps.len()
    ))
}

fn describe_column((index, input): (usize, &Input)) -> String {
    let (array, note) = match input.kind {
        InputKind::Number => ("numbers", String::new()),
        InputKind::Time(kind) => ("numbers", format!(": {kind}, in seconds")),
        InputKind::Text => ("labels", String::new()),
        InputKind::Ignored => ("numbers", ": not read".into()),
    };
    format!(" *     {array}[{index}]  {}{note}\n", string(&input.name))
}

impl Writer {
    fn expression(&mut self, index: usize, step: &Step) -> Result<String> {
        Ok(match *step {
            Step::Number { column } => format!("numbers[{column}]"),
            Step::Code { column, ref codes } => {
                format!(
                    "find_label(labels[{column}], {})",
                    self.labels(index, codes)?
                )
            }
            Step::FoldedCode {
                column,
                exact,
                ref folding,
            } => {
                let (exact, tables) = (value(exact), self.folding(index, folding)?);
                format!("{exact} < 0 ? find_folded(labels[{column}], {tables}) : {exact}")
            }
            Step::SpelledNumber {
                column,
                ignores_padding,
            } => {
                self.parts.extend([Part::Trim, Part::Spelling]);
                format!(
                    "spelled_number(labels[{column}], {})",
                    u8::from(ignores_padding)
                )
            }
            Step::Lookup {
                key,
                ref entries,
                default,
            } => {
                self.parts.insert(Part::Lookup);
                let rows = entries
                    .iter()
                    .map(|&(key, value)| format!("{{{key}.0, {}}}", number(value)));
                let table = self.table("struct entry", &format!("entries_{index}"), rows);
                format!(
                    "look_up({}, {table}, {}, {})",
                    value(key),
                    entries.len(),
                    number(default)
                )
            }
            Step::Trees { start, ref trees } if trees.is_empty() => number(start),
            Step::Trees { start, ref trees } => {
                format!(
                    "add_trees({}, v, {})",
                    number(start),
                    self.trees(index, trees)
                )
            }
            Step::Sum(ref terms) => Vec::from_iter(terms.iter().copied().map(value)).join(" + "),
            Step::Apply(function, argument) => self.call(function, &value(argument)),
            Step::Combine(left, operator, right) => {
                let sign = match operator {
                    Operator::Subtract => '-',
                    Operator::Multiply => '*',
                    Operator::Divide => '/',
                };
                format!("{} {sign} {}", value(left), value(right))
            }
            Step::IfAtMost(values) => {
                let [tested, limit, then, otherwise] = values.map(value);
                format!("{tested} <= {limit} ? {then} : {otherwise}")
            }
            Step::OrElse(first, second) => {
                format!("isnan({0}) ? {1} : {0}", value(first), value(second))
            }
        })
    }

    fn call(&mut self, function: Function, argument: &str) -> String {
        let (part, name) = match function {
            Function::Abs => return format!("{argument} <= 0 ? 0 - {argument} : {argument}"),
            Function::Single => (Part::Single, "single"),
            Function::Floor => (Part::Floor, "round_down"),
            Function::Exp => (Part::Exp, "exponential"),
            Function::Ln => (Part::Ln, "logarithm"),
        };
        self.parts.insert(part);
        format!("{name}({argument})")
    }

    /// Defines an array, and gives its name, or a null pointer if it would be empty.
    fn table(&mut self, kind: &str, name: &str, rows: impl IntoIterator<Item = String>) -> String {
        let mut rows = rows.into_iter().peekable();
        if rows.peek().is_none() {
            return "NULL".into();
        }
        self.tables += &format!("\nstatic const {kind} {name}[] = {{\n");
        for row in rows {
            self.tables.extend(["    ", &row, ",\n"]);
        }
        self.tables += "};\n";
        name.into()
    }

    /// The arguments that pass a table of labels.
    fn labels(&mut self, index: usize, codes: &[(String, u32)]) -> Result<String> {
        self.parts.insert(Part::Labels);
        codes
            .iter()
            .try_for_each(|(text, _)| refuse_nul(text, "C"))?;
        let rows = codes
            .iter()
            .map(|(text, code)| format!("{{{}, {code}}}", string(text)));
        let table = self.table("struct label", &format!("labels_{index}"), rows);
        Ok(format!("{table}, {}", codes.len()))
    }

    fn folding(&mut self, index: usize, folding: &Folding) -> Result<String> {
        self.parts.extend([Part::Trim, Part::Folding]);
        let sizes = folding.codes.iter().map(|(text, _)| text.len() + 1);
        self.folded_size = sizes.fold(self.folded_size, usize::max);
        let mut replacements = folding.replacements.clone();
        replacements.sort_unstable();
        let rows = (replacements.iter())
            .map(|(letter, fold)| format!("{{{}, {}}}", string(&letter.to_string()), string(fold)));
        let table = self.table("struct replacement", &format!("replacements_{index}"), rows);
        let labels = self.labels(index, &folding.codes)?;
        Ok(format!("{table}, {}, {labels}", replacements.len()))
    }

    /// The arguments that pass the tables of some trees.
    fn trees(&mut self, index: usize, trees: &[Tree]) -> String {
        self.parts.insert(Part::Trees);
        let [mut roots, mut splits, mut categories, mut leaves, mut terms] =
            [const { Vec::new() }; 5];
        let mut num_categories = 0;
        for tree in trees {
            let (first_split, first_leaf) = (splits.len(), leaves.len());
            let moved = |child: Child| match child.place() {
                Place::Node(split) => Child::node(first_split + split).0,
                Place::Leaf(leaf) => Child::leaf(first_leaf + leaf).0,
            };
            roots.push(moved(tree.root()).to_string());
            for split in &tree.splits {
                let (threshold, codes) = match &split.test {
                    Test::AtMost(threshold) => (number(*threshold), &[][..]),
                    Test::OneOf(codes) => (format!("{num_categories}"), &codes[..]),
                };
                if !codes.is_empty() {
                    categories.push(Vec::from_iter(codes.iter().map(u32::to_string)).join(", "));
                    num_categories += codes.len();
                }
                let [left, right] = split.children.map(moved);
                let missing = if split.missing_goes_left { left } else { right };
                let (step, count) = (split.step, codes.len());
                splits.push(format!(
                    "{{{threshold}, {step}, {count}, {{{left}, {right}, {missing}}}}}"
                ));
            }
            for leaf in &tree.leaves {
                let (value, first, count) = (number(leaf.value), terms.len(), leaf.terms.len());
                leaves.push(format!("{{{value}, {first}, {count}}}"));
                if count > 0 {
                    terms.push(format!("{{{}, 0}}", number(leaf.constant)));
                }
                let term =
                    |&(step, factor): &(usize, f64)| format!("{{{}, {step}}}", number(factor));
                terms.extend(leaf.terms.iter().map(term));
            }
        }
        let tables = [
            ("int32_t", "roots", roots),
            ("struct split", "splits", splits),
            ("int32_t", "categories", categories),
            ("struct leaf", "leaves", leaves),
            ("struct term", "terms", terms),
        ];
        let names =
            tables.map(|(kind, name, rows)| self.table(kind, &format!("{name}_{index}"), rows));
        format!("{}, {}", trees.len(), names.join(", "))
    }
}

fn value(value: Value) -> String {
    match value {
        Value::Constant(constant) => number(constant),
        Value::Step(step) => format!("v[{step}]"),
    }
}

fn number(number: f64) -> String {
    match number {
        f64::INFINITY => "(double)INFINITY".into(),
        f64::NEG_INFINITY => "-(double)INFINITY".into(),
        _ if number.is_nan() => "(double)NAN".into(),
        _ => format!("{number:?}"),
    }
}

/// A literal in plain ASCII that is also safe in a comment: it has no trigraph, and no star to
/// start or end one.
fn string(text: &str) -> String {
    let mut literal = String::from('"');
    for byte in text.bytes() {
        match byte {
            b' '..=b'~' if !b"\"\\?*".contains(&byte) => literal.push(byte.into()),
            _ => literal += &format!("\\{byte:03o}"),
        }
    }
    literal + "\""
}
