//! The messages of ONNX's file format, with only the fields that we write.

use prost::Message;

/// The type of a tensor's elements.
#[derive(Clone, Copy)]
pub enum Element {
    Float = 1,
    Uint8 = 2,
    Int64 = 7,
    Text = 8,
    Double = 11,
}

#[derive(Message)]
pub struct Model {
    #[prost(int64, tag = "1")]
    pub ir_version: i64,
    #[prost(string, tag = "2")]
    pub producer_name: String,
    #[prost(string, tag = "3")]
    pub producer_version: String,
    #[prost(message, optional, tag = "7")]
    pub graph: Option<Graph>,
    #[prost(message, repeated, tag = "8")]
    pub opset_import: Vec<OperatorSet>,
}

#[derive(Message)]
pub struct OperatorSet {
    #[prost(string, required, tag = "1")]
    pub domain: String,
    #[prost(int64, tag = "2")]
    pub version: i64,
}

#[derive(Message)]
pub struct Graph {
    #[prost(message, repeated, tag = "1")]
    pub node: Vec<Node>,
    #[prost(string, tag = "2")]
    pub name: String,
    #[prost(message, repeated, tag = "5")]
    pub initializer: Vec<Tensor>,
    #[prost(message, repeated, tag = "11")]
    pub input: Vec<ValueInfo>,
    #[prost(message, repeated, tag = "12")]
    pub output: Vec<ValueInfo>,
}

#[derive(Message)]
pub struct Node {
    #[prost(string, repeated, tag = "1")]
    pub input: Vec<String>,
    #[prost(string, repeated, tag = "2")]
    pub output: Vec<String>,
    #[prost(string, tag = "4")]
    pub op_type: String,
    #[prost(message, repeated, tag = "5")]
    pub attribute: Vec<Attribute>,
    #[prost(string, tag = "7")]
    pub domain: String,
}

#[derive(Message)]
pub struct Attribute {
    #[prost(string, tag = "1")]
    name: String,
    #[prost(int64, optional, tag = "3")]
    integer: Option<i64>,
    #[prost(string, optional, tag = "4")]
    text: Option<String>,
    #[prost(message, optional, tag = "5")]
    tensor: Option<Tensor>,
    #[prost(int64, repeated, tag = "8")]
    integers: Vec<i64>,
    #[prost(string, repeated, tag = "9")]
    texts: Vec<String>,
    /// Which of the fields above is set.
    #[prost(int32, tag = "20")]
    kind: i32,
}

macro_rules! attributes {
    ($($function:ident($field:ident: $type:ty) = $kind:literal,)+) => {
        impl Attribute {$(
            pub fn $function(name: &str, value: $type) -> Self {
                Self { name: name.into(), $field: value.into(), kind: $kind, ..Self::default() }
            }
        )+}
    };
}
attributes! {
    of_integer(integer: i64) = 2,
    of_text(text: String) = 3,
    of_tensor(tensor: Tensor) = 4,
    of_integers(integers: Vec<i64>) = 7,
    of_texts(texts: Vec<String>) = 8,
}

#[derive(Message)]
pub struct Tensor {
    #[prost(int64, repeated, tag = "1")]
    dims: Vec<i64>,
    #[prost(int32, tag = "2")]
    data_type: i32,
    #[prost(string, repeated, tag = "6")]
    string_data: Vec<String>,
    #[prost(string, tag = "8")]
    pub name: String,
    #[prost(bytes = "vec", tag = "9")]
    raw_data: Vec<u8>,
}

impl Tensor {
    fn vector<const N: usize>(element: Element, values: impl Iterator<Item = [u8; N]>) -> Self {
        let raw_data = Vec::from_iter(values.flatten());
        Self {
            dims: vec![(raw_data.len() / N) as i64],
            data_type: element as i32,
            raw_data,
            ..Self::default()
        }
    }

    pub fn doubles(values: impl IntoIterator<Item = f64>) -> Self {
        Self::vector(Element::Double, values.into_iter().map(f64::to_le_bytes))
    }

    pub fn integers(values: impl IntoIterator<Item = i64>) -> Self {
        Self::vector(Element::Int64, values.into_iter().map(i64::to_le_bytes))
    }

    pub fn bytes(values: impl IntoIterator<Item = u8>) -> Self {
        Self::vector(Element::Uint8, values.into_iter().map(u8::to_le_bytes))
    }

    /// Makes a vector into a matrix, row after row.
    pub fn with_width(mut self, width: usize) -> Self {
        self.dims = vec![self.dims[0] / width as i64, width as i64];
        self
    }

    pub fn text(text: &str) -> Self {
        Self {
            dims: vec![1],
            data_type: Element::Text as i32,
            string_data: vec![text.into()],
            ..Self::default()
        }
    }
}

#[derive(Message)]
pub struct ValueInfo {
    #[prost(string, tag = "1")]
    name: String,
    #[prost(message, required, tag = "2")]
    kind: Type,
    #[prost(string, tag = "3")]
    pub doc_string: String,
}

impl ValueInfo {
    /// A vector with any number of rows, or a matrix if it has a `width`.
    pub fn new(name: &str, element: Element, width: Option<usize>) -> Self {
        let rows = Dimension {
            size: None,
            name: Some("rows".into()),
        };
        let columns = width.map(|width| Dimension {
            size: Some(width as i64),
            name: None,
        });
        let shape = Shape {
            dimensions: [rows].into_iter().chain(columns).collect(),
        };
        let tensor = TensorType {
            element: element as i32,
            shape,
        };
        Self {
            name: name.into(),
            kind: Type { tensor },
            doc_string: String::new(),
        }
    }
}

#[derive(Message)]
struct Type {
    #[prost(message, required, tag = "1")]
    tensor: TensorType,
}

#[derive(Message)]
struct TensorType {
    #[prost(int32, tag = "1")]
    element: i32,
    #[prost(message, required, tag = "2")]
    shape: Shape,
}

#[derive(Message)]
struct Shape {
    #[prost(message, repeated, tag = "1")]
    dimensions: Vec<Dimension>,
}

#[derive(Message)]
struct Dimension {
    #[prost(int64, optional, tag = "1")]
    size: Option<i64>,
    #[prost(string, optional, tag = "2")]
    name: Option<String>,
}
