//! A program as an ONNX graph. Each step gives a vector of doubles, with a value for each row.

mod labels;
mod proto;
mod trees;

use prost::Message;
use rustc_hash::FxHashMap;

use self::proto::{Attribute, Element, Graph, Model, Node, OperatorSet, Tensor, ValueInfo};
use super::program::{Function, Input, InputKind, Operator, Program, Step, Value};
use crate::{Result, ensure, fail, memory};

/// The first release of the format whose trees give double precision, and its sets of operators.
const IR_VERSION: i64 = 10;
const OPERATOR_SETS: [(&str, i64); 2] = [("", 21), (ML, 5)];
const ML: &str = "ai.onnx.ml";
/// The size of the largest message that Protocol Buffers reads.
const MAX_BYTES: usize = i32::MAX as usize;

struct Writer<'p> {
    inputs: &'p [Input],
    /// The input whose length is the number of rows.
    first_input: &'p str,
    graph: Graph,
    /// Starts the names that we make up.
    prefix: String,
    /// The name of each step's result so far.
    results: Vec<String>,
    /// Constants of one double, by their bits.
    numbers: FxHashMap<u64, String>,
}

pub fn write(program: &Program) -> Result<Vec<u8>> {
    let read = || {
        program
            .inputs
            .iter()
            .filter(|input| input.kind != InputKind::Ignored)
    };
    let Some(first) = read().next() else {
        fail!(Model, "ONNX cannot hold a model that has no columns");
    };
    let mut writer = Writer {
        inputs: &program.inputs,
        first_input: &first.name,
        graph: Graph {
            name: "model".into(),
            input: read().map(describe_input).collect::<Result<_>>()?,
            ..Graph::default()
        },
        prefix: program.unused_name("value"),
        results: Vec::new(),
        numbers: FxHashMap::default(),
    };
    for step in &program.steps {
        let result = writer.step(step)?;
        writer.results.push(result);
    }
    writer.finish(&program.unused_name("prediction"), &program.outputs);
    let operator_set = |(domain, version): (&str, i64)| OperatorSet {
        domain: domain.into(),
        version,
    };
    let model = Model {
        ir_version: IR_VERSION,
        producer_name: "leafwise".into(),
        producer_version: env!("CARGO_PKG_VERSION").into(),
        graph: Some(writer.graph),
        opset_import: OPERATOR_SETS.map(operator_set).into(),
    };
    let size = model.encoded_len();
    ensure!(
        size <= MAX_BYTES,
        Model,
        "ONNX cannot hold this model's {size} bytes, as its limit is 2 GB; export it to C"
    );
    memory::expect(1, size)?;
    Ok(model.encode_to_vec())
}

fn describe_input(input: &Input) -> Result<ValueInfo> {
    ensure!(
        !input.name.is_empty(),
        Model,
        "ONNX cannot hold a column whose name is empty"
    );
    let (element, note) = match input.kind {
        InputKind::Text => (Element::Text, "labels; the empty text is missing".into()),
        InputKind::Time(kind) => (
            Element::Double,
            format!("{kind}, in seconds; NaN is missing"),
        ),
        _ => (Element::Double, "numbers; NaN is missing".into()),
    };
    let mut info = ValueInfo::new(&input.name, element, None);
    info.doc_string = note;
    Ok(info)
}

impl Writer<'_> {
    fn step(&mut self, step: &Step) -> Result<String> {
        Ok(match *step {
            Step::Number { column } => self.inputs[column].name.clone(),
            Step::Code { column, ref codes } => self.code(column, codes)?,
            Step::FoldedCode {
                column,
                exact,
                ref folding,
            } => self.folded_code(column, exact, folding),
            Step::SpelledNumber {
                column,
                ignores_padding,
            } => self.spelled_number(column, ignores_padding),
            Step::Lookup {
                key,
                ref entries,
                default,
            } => {
                let keys = Tensor::doubles(entries.iter().map(|entry| entry.0 as f64));
                let (key, values) = (self.value(key), entries.iter().map(|entry| entry.1));
                self.encode(
                    &key,
                    Attribute::of_tensor("keys_tensor", keys),
                    values,
                    default,
                )
            }
            Step::Trees { start, ref trees } => self.trees(start, trees)?,
            Step::Sum(ref terms) => {
                let terms = Vec::from_iter(terms.iter().map(|&term| self.value(term)));
                self.node("Sum", &terms)
            }
            Step::Apply(function, argument) => {
                let argument = self.value(argument);
                match function {
                    Function::Abs => self.node("Abs", [&argument]),
                    Function::Floor => self.node("Floor", [&argument]),
                    Function::Exp => self.node("Exp", [&argument]),
                    Function::Ln => self.node("Log", [&argument]),
                    Function::Single => {
                        let single = self.cast(&argument, Element::Float);
                        self.cast(&single, Element::Double)
                    }
                }
            }
            Step::Combine(left, operator, right) => {
                let operands = [left, right].map(|value| self.value(value));
                match operator {
                    Operator::Subtract => self.node("Sub", &operands),
                    Operator::Multiply => self.node("Mul", &operands),
                    Operator::Divide => self.node("Div", &operands),
                }
            }
            Step::IfAtMost(values) => {
                let [value, limit, then, otherwise] = values.map(|value| self.value(value));
                let is_at_most = self.node("LessOrEqual", [value, limit]);
                self.node("Where", [is_at_most, then, otherwise])
            }
            Step::OrElse(first, second) => {
                let [first, second] = [first, second].map(|value| self.value(value));
                self.or_else(&first, &second)
            }
        })
    }

    /// Makes the graph's one output: a vector, or a matrix with a column for each of `outputs`.
    fn finish(&mut self, name: &str, outputs: &[Value]) {
        let columns = Vec::from_iter(outputs.iter().map(|&output| self.value(output)));
        let (result, width) = match &columns[..] {
            [only] => (only.clone(), None),
            _ => (self.matrix(&columns), Some(columns.len())),
        };
        self.graph.node.push(Node {
            input: vec![result],
            output: vec![name.into()],
            op_type: "Identity".into(),
            ..Node::default()
        });
        (self.graph.output).push(ValueInfo::new(name, Element::Double, width));
    }

    fn new_name(&self) -> String {
        format!(
            "{}{}",
            self.prefix,
            self.graph.node.len() + self.graph.initializer.len()
        )
    }

    /// Adds a node, and gives the name of its result.
    fn node_with(
        &mut self,
        operator: &str,
        inputs: impl IntoIterator<Item: Into<String>>,
        attributes: impl Into<Vec<Attribute>>,
    ) -> String {
        let (name, is_ml) = (
            self.new_name(),
            matches!(operator, "LabelEncoder" | "TreeEnsemble"),
        );
        self.graph.node.push(Node {
            input: inputs.into_iter().map(Into::into).collect(),
            output: vec![name.clone()],
            op_type: operator.into(),
            attribute: attributes.into(),
            domain: if is_ml { ML } else { "" }.into(),
        });
        name
    }

    fn node(&mut self, operator: &str, inputs: impl IntoIterator<Item: Into<String>>) -> String {
        self.node_with(operator, inputs, [])
    }

    fn constant(&mut self, mut tensor: Tensor) -> String {
        let name = self.new_name();
        tensor.name.clone_from(&name);
        self.graph.initializer.push(tensor);
        name
    }

    fn number(&mut self, number: f64) -> String {
        if let Some(name) = self.numbers.get(&number.to_bits()) {
            return name.clone();
        }
        let name = self.constant(Tensor::doubles([number]));
        self.numbers.insert(number.to_bits(), name.clone());
        name
    }

    fn value(&mut self, value: Value) -> String {
        match value {
            Value::Constant(number) => self.number(number),
            Value::Step(step) => self.results[step].clone(),
        }
    }

    /// A vector with the same number in each row.
    fn filled(&mut self, number: f64) -> String {
        let operands = [self.number(number), self.node("Shape", [self.first_input])];
        self.node("Expand", operands)
    }

    fn or_else(&mut self, first: &str, second: &str) -> String {
        let is_missing = self.node("IsNaN", [first]);
        self.node("Where", [&is_missing, second, first])
    }

    fn cast(&mut self, values: &str, to: Element) -> String {
        self.node_with("Cast", [values], [Attribute::of_integer("to", to as i64)])
    }

    /// Applies an operator that takes a list of axes, such as `Squeeze`, to one.
    fn along(&mut self, operator: &str, values: &str, axis: i64) -> String {
        let axes = self.constant(Tensor::integers([axis]));
        self.node(operator, [values, &axes])
    }

    /// Vectors side by side. They are joined as rows, which copies them whole.
    fn matrix(&mut self, columns: &[String]) -> String {
        let axis = self.constant(Tensor::integers([0]));
        let rows = Vec::from_iter(
            columns
                .iter()
                .map(|column| self.node("Unsqueeze", [column, &axis])),
        );
        let joined = self.node_with("Concat", rows, [Attribute::of_integer("axis", 0)]);
        self.node("Transpose", [joined])
    }

    /// Replaces each key by its value.
    fn encode(
        &mut self,
        input: &str,
        keys: Attribute,
        values: impl Iterator<Item = f64>,
        default: f64,
    ) -> String {
        let values = Attribute::of_tensor("values_tensor", Tensor::doubles(values));
        let default = Attribute::of_tensor("default_tensor", Tensor::doubles([default]));
        self.node_with("LabelEncoder", [input], [keys, values, default])
    }
}
