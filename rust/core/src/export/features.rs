//! The steps from the user's columns to the features that trees read, derived ones included.

use rustc_hash::FxHashMap;

use super::labels;
use super::program::{Function, Input, InputKind, MISSING, Program, Step, UNKNOWN};
use super::program::{Value, WHOLE_LIMIT};
use crate::data::{ColumnChoice, Schema, ZERO_THRESHOLD};
use crate::derived::{Arithmetic, CategoryTable, Operand, Operation};
use crate::model::Model;
use crate::{Result, ensure};

/// A value that is computed once, however many splits need it. Each holds a feature's number.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Form {
    /// What `predict` reads.
    Plain(usize),
    /// The same, with zero missing too.
    ZeroAsMissing(usize),
    /// A whole number that is negative if the value is no category's.
    Category(usize),
    /// The code of a column that has labels, or [`UNKNOWN`].
    Code(usize),
    /// The key of the table of target statistics that has this place in the model.
    Key(usize),
}

pub struct Features<'m> {
    pub program: Program,
    model: &'m Model,
    schema: Schema,
    missing: Option<f32>,
    computed: FxHashMap<Form, Value>,
}

impl<'m> Features<'m> {
    pub fn new(model: &'m Model, missing: Option<f32>) -> Result<Self> {
        let schema = with_labels_placed(model)?;
        let names = schema.column_names().unwrap_or(schema.names());
        let inputs = names.iter().enumerate().map(|(column, name)| Input {
            name: name.clone(),
            kind: match (schema.kind(column), schema.labels(column)) {
                _ if schema.is_ignored(column) => InputKind::Ignored,
                (Some(kind), _) if kind.is_time() => InputKind::Time(kind),
                (_, Some(_)) => InputKind::Text,
                (_, None) => InputKind::Number,
            },
        });
        Ok(Self {
            program: Program {
                inputs: inputs.collect(),
                ..Program::default()
            },
            model,
            schema,
            missing: missing.filter(|missing| !missing.is_nan()),
            computed: FxHashMap::default(),
        })
    }

    pub fn get(&mut self, form: Form) -> Result<Value> {
        if let Some(&value) = self.computed.get(&form) {
            return Ok(value);
        }
        let value = match form {
            Form::Plain(feature) => self.plain(feature)?,
            Form::ZeroAsMissing(feature) => {
                let value = self.get(Form::Plain(feature))?;
                let size = self.program.apply(Function::Abs, value);
                (self.program).if_at_most(size, ZERO_THRESHOLD, MISSING, value)
            }
            Form::Category(feature) => self.category(feature)?,
            Form::Code(column) => labels::code(&mut self.program, &self.schema, column)?,
            Form::Key(table) => self.key(&self.model.derived.tables[table])?,
        };
        self.computed.insert(form, value);
        Ok(value)
    }

    fn has_labels(&self, feature: usize) -> bool {
        (self.schema.labels(feature)).is_some_and(|labels| !labels.is_empty())
    }

    fn plain(&mut self, feature: usize) -> Result<Value> {
        let Some(mut derived) = feature.checked_sub(self.model.num_features()) else {
            return self.column(feature);
        };
        let features = &self.model.derived;
        if let Some(arithmetic) = features.arithmetic.get(derived) {
            return self.arithmetic(arithmetic);
        }
        derived -= features.arithmetic.len();
        let mut table = 0;
        while let Some(later) = derived.checked_sub(features.tables[table].width()) {
            (table, derived) = (table + 1, later);
        }
        let key = self.get(Form::Key(table))?;
        let entries = (features.tables[table].values_of(derived))
            .filter(|&(_, value)| value != 0.0)
            .map(|(key, value)| (key as i64, value.into()));
        Ok(self.program.lookup(key, entries.collect(), 0.0))
    }

    fn column(&mut self, column: usize) -> Result<Value> {
        if self.schema.is_ignored(column) {
            return Ok(MISSING);
        }
        if self.has_labels(column) {
            let code = self.get(Form::Code(column))?;
            return Ok(self.program.if_at_most(code, UNKNOWN, MISSING, code));
        }
        let program = &mut self.program;
        let number = program.push(Step::Number { column });
        let Some(missing) = self.missing.map(f64::from) else {
            return Ok(number);
        };
        let single = program.apply(Function::Single, number);
        let if_at_least = program.if_at_most(single, missing, MISSING, number);
        Ok(program.if_at_most(missing, single, if_at_least, number))
    }

    fn category(&mut self, feature: usize) -> Result<Value> {
        let value = self.get(Form::Plain(feature))?;
        if self.has_labels(feature) {
            return Ok(value);
        }
        let held = self.program.clamp(value, -1.0, f64::from(i32::MAX) + 1.0);
        // Numbers between -1 and 0 are category 0.
        let size = self.program.apply(Function::Abs, held);
        let whole = self.program.apply(Function::Floor, size);
        Ok(self.program.if_at_most(held, -1.0, -1.0, whole))
    }

    /// As [`Operand::round`] and then [`Operand::restore`].
    fn operand(&mut self, operand: Operand) -> Result<Value> {
        let value = self.get(Form::Plain(operand.column))?;
        let shifted = self.program.add(value, -operand.origin);
        let rounded = self.program.apply(Function::Single, shifted);
        Ok(self.program.add(rounded, operand.origin))
    }

    /// As [`Arithmetic::value`].
    fn arithmetic(&mut self, feature: &Arithmetic) -> Result<Value> {
        let [left, right] = feature.operands;
        let (left, right) = (self.operand(left)?, self.operand(right)?);
        let program = &mut self.program;
        let value = match feature.operation {
            Operation::Sum(factor) => {
                let scaled = program.multiply(right, factor);
                program.add(left, scaled)
            }
            Operation::Product => program.multiply(left, right),
            Operation::Ratio => {
                // A restored operand is never a negative zero.
                let over_zero = program.multiply(left, f64::INFINITY);
                let size = program.apply(Function::Abs, right);
                let ratio = program.divide(left, right);
                program.if_at_most(size, 0.0, over_zero, ratio)
            }
        };
        let held = program.clamp(value, f32::MIN.into(), f32::MAX.into());
        Ok(program.apply(Function::Single, held))
    }

    /// As [`Key::append`](crate::derived::Key::append), for each of the table's columns.
    fn key(&mut self, table: &CategoryTable) -> Result<Value> {
        ensure!(
            (table.key.range()).is_some_and(|range| range < WHOLE_LIMIT as u64),
            Model,
            "cannot export {}, as its categories make more than 2^53 combinations",
            table.names(&self.schema)[0]
        );
        let mut key = None;
        for (&column, &limit) in table.key.columns.iter().zip(&table.key.limits) {
            let (digit, base) = (self.digit(column, limit.into())?, f64::from(limit) + 1.0);
            let earlier = key.map(|key| self.program.multiply(key, base));
            key = Some(earlier.map_or(digit, |earlier| self.program.add(earlier, digit)));
        }
        Ok(key.unwrap_or(MISSING))
    }

    /// 0 for a missing value, and otherwise the code plus 1, up to `limit`.
    fn digit(&mut self, column: usize, limit: f64) -> Result<Value> {
        let code = if self.has_labels(column) {
            let code = self.get(Form::Code(column))?;
            self.program.if_at_most(code, UNKNOWN, limit, code)
        } else {
            self.get(Form::Category(column))?
        };
        let digit = self.program.add(code, 1.0);
        let held = self.program.if_at_most(limit, digit, limit, digit);
        Ok(self.program.or_else(held, 0.0))
    }
}

/// LightGBM's files list labels without their features. `predict` gives them to a frame's category
/// columns in turn, and here they go to the categorical features.
fn with_labels_placed(model: &Model) -> Result<Schema> {
    let (mut schema, lists) = (model.schema.clone(), model.schema.unplaced_labels());
    if lists.is_empty() {
        return Ok(schema);
    }
    let listed = ColumnChoice::parse_list(model.parameter("categorical_feature").unwrap_or(""));
    let features = Vec::from_iter((0..model.num_features()).filter(|&feature| {
        model.is_categorical(feature) || listed.contains(&ColumnChoice::Index(feature))
    }));
    ensure!(
        features.len() == lists.len(),
        Model,
        "cannot export this model from LightGBM: it has {} lists of labels and {} categorical \
         features, and does not record which list is whose; train it again with leafwise",
        lists.len(),
        features.len()
    );
    for (feature, labels) in features.into_iter().zip(lists) {
        schema.set_labels(feature, labels.clone());
    }
    Ok(schema)
}
