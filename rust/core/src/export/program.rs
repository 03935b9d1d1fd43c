//! What every export computes: a list of steps, each of which gives one double for a row.
//!
//! A value may be missing, which is NaN. Arithmetic is IEEE's, so a missing operand gives a missing
//! result.

use super::labels::Folding;
use super::trees::Tree;
use crate::data::ColumnKind;

/// The code of a label that training never saw.
pub const UNKNOWN: f64 = -1.0;
/// Doubles hold every whole number below this.
pub const WHOLE_LIMIT: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum InputKind {
    Number,
    /// Read as seconds.
    Time(ColumnKind),
    Text,
    /// A column that training never read, and that later tables need not have.
    Ignored,
}

/// One of the user's columns.
pub struct Input {
    pub name: String,
    pub kind: InputKind,
}

#[derive(Clone, Copy)]
pub enum Value {
    Constant(f64),
    /// The result of an earlier step.
    Step(usize),
}

pub const MISSING: Value = Value::Constant(f64::NAN);

impl From<f64> for Value {
    fn from(number: f64) -> Self {
        Self::Constant(number)
    }
}

#[derive(Clone, Copy)]
pub enum Function {
    Abs,
    Floor,
    /// Rounds to single precision.
    Single,
    Exp,
    /// Only of numbers from 1 to 2.
    Ln,
}

#[derive(Clone, Copy)]
pub enum Operator {
    Subtract,
    Multiply,
    /// Dividing by zero may give anything, but is no error.
    Divide,
}

pub enum Step {
    /// A column of numbers or times.
    Number {
        column: usize,
    },
    /// The code of a column's text, or [`UNKNOWN`]. `codes` ascend by text, and there are some.
    Code {
        column: usize,
        codes: Vec<(String, u32)>,
    },
    /// The same as `exact`, but if that is [`UNKNOWN`], the code of the folded text if it has one.
    FoldedCode {
        column: usize,
        exact: Value,
        folding: Folding,
    },
    /// The number that a column's text spells, with 1 and 0 for `true` and `false` in any case.
    /// Any other text is missing.
    SpelledNumber {
        column: usize,
        ignores_padding: bool,
    },
    /// The value of the entry with this key, or else `default`. The key is missing, or whole and
    /// within [`WHOLE_LIMIT`]. `entries` ascend by key, and there are some.
    Lookup {
        key: Value,
        entries: Vec<(i64, f64)>,
        default: f64,
    },
    /// `start` plus the output of each tree.
    Trees {
        start: f64,
        trees: Vec<Tree>,
    },
    /// Of two or more terms.
    Sum(Vec<Value>),
    Apply(Function, Value),
    Combine(Value, Operator, Value),
    /// The third value if the first is at most the second, and otherwise the fourth.
    IfAtMost([Value; 4]),
    /// The first value, or the second if the first is missing.
    OrElse(Value, Value),
}

#[derive(Default)]
pub struct Program {
    pub inputs: Vec<Input>,
    pub steps: Vec<Step>,
    pub outputs: Vec<Value>,
}

impl Program {
    pub fn push(&mut self, step: Step) -> Value {
        self.steps.push(step);
        Value::Step(self.steps.len() - 1)
    }

    pub fn sum(&mut self, terms: impl Into<Vec<Value>>) -> Value {
        let mut terms = terms.into();
        terms.retain(|term| !matches!(term, Value::Constant(0.0)));
        match terms[..] {
            [] => Value::Constant(0.0),
            [only] => only,
            _ => self.push(Step::Sum(terms)),
        }
    }

    pub fn add(&mut self, left: Value, right: impl Into<Value>) -> Value {
        self.sum([left, right.into()])
    }

    pub fn subtract(&mut self, left: impl Into<Value>, right: Value) -> Value {
        self.push(Step::Combine(left.into(), Operator::Subtract, right))
    }

    pub fn multiply(&mut self, left: Value, right: impl Into<Value>) -> Value {
        match right.into() {
            Value::Constant(1.0) => left,
            right => self.push(Step::Combine(left, Operator::Multiply, right)),
        }
    }

    pub fn divide(&mut self, left: impl Into<Value>, right: impl Into<Value>) -> Value {
        self.push(Step::Combine(left.into(), Operator::Divide, right.into()))
    }

    pub fn apply(&mut self, function: Function, value: Value) -> Value {
        self.push(Step::Apply(function, value))
    }

    /// `then` if `value <= limit`, and `otherwise` if not or if either is missing.
    pub fn if_at_most(
        &mut self,
        value: impl Into<Value>,
        limit: impl Into<Value>,
        then: impl Into<Value>,
        otherwise: impl Into<Value>,
    ) -> Value {
        let values = [value.into(), limit.into(), then.into(), otherwise.into()];
        self.push(Step::IfAtMost(values))
    }

    pub fn or_else(&mut self, value: Value, fallback: impl Into<Value>) -> Value {
        self.push(Step::OrElse(value, fallback.into()))
    }

    /// A missing value stays missing.
    pub fn clamp(&mut self, value: Value, least: f64, greatest: f64) -> Value {
        let raised = self.if_at_most(value, least, least, value);
        self.if_at_most(greatest, raised, greatest, raised)
    }

    pub fn lookup(&mut self, key: Value, entries: Vec<(i64, f64)>, default: f64) -> Value {
        self.push(match entries.is_empty() {
            true => constant(default),
            false => Step::Lookup {
                key,
                entries,
                default,
            },
        })
    }

    /// The step that gives a value, for a tree to read.
    pub fn step_of(&mut self, value: Value) -> usize {
        match value {
            Value::Step(step) => step,
            Value::Constant(number) => {
                self.steps.push(constant(number));
                self.steps.len() - 1
            }
        }
    }

    /// `wanted`, behind as many underscores as keep it from being a column's name in any letter
    /// case, alone or with a number after it.
    pub fn unused_name(&self, wanted: &str) -> String {
        let is_suffix = |letter: char| letter == '_' || letter.is_ascii_digit();
        let stems = (self.inputs.iter()).map(|input| input.name.trim_end_matches(is_suffix));
        let mut name = wanted.to_owned();
        while stems.clone().any(|stem| stem.eq_ignore_ascii_case(&name)) {
            name.insert(0, '_');
        }
        name
    }
}

fn constant(number: f64) -> Step {
    Step::Trees {
        start: number,
        trees: Vec::new(),
    }
}
