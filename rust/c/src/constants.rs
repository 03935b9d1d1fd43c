//! The numbers that stand for types and choices.

use std::ffi::c_int;

use leafwise_core::{Element, Importance, PredictKind, Result, fail};

/// Values of type `float`.
pub const C_API_DTYPE_FLOAT32: c_int = 0;
/// Values of type `double`.
pub const C_API_DTYPE_FLOAT64: c_int = 1;
/// Values of type `int32_t`.
pub const C_API_DTYPE_INT32: c_int = 2;
/// Values of type `int64_t`.
pub const C_API_DTYPE_INT64: c_int = 3;

/// Predicts a value for each class or output, such as a probability.
pub const C_API_PREDICT_NORMAL: c_int = 0;
/// Predicts those values before the objective's link.
pub const C_API_PREDICT_RAW_SCORE: c_int = 1;
/// Predicts the leaf in each tree.
pub const C_API_PREDICT_LEAF_INDEX: c_int = 2;
/// Predicts, for each output, every feature's SHAP value and then the expected raw score.
pub const C_API_PREDICT_CONTRIB: c_int = 3;

/// Compressed sparse rows.
pub const C_API_MATRIX_TYPE_CSR: c_int = 0;
/// Compressed sparse columns.
pub const C_API_MATRIX_TYPE_CSC: c_int = 1;

/// A feature's importance is the number of its splits.
pub const C_API_FEATURE_IMPORTANCE_SPLIT: c_int = 0;
/// A feature's importance is the total gain of its splits.
pub const C_API_FEATURE_IMPORTANCE_GAIN: c_int = 1;

/// A type of number, and its size in bytes.
#[derive(Clone, Copy)]
pub(crate) struct NumberType {
    pub element: Element,
    pub size: usize,
}

impl NumberType {
    /// Any of the four types.
    pub fn of(code: c_int) -> Result<Self> {
        let (element, size) = match code {
            C_API_DTYPE_FLOAT32 => (Element::F32, 4),
            C_API_DTYPE_FLOAT64 => (Element::F64, 8),
            C_API_DTYPE_INT32 => (Element::I32, 4),
            C_API_DTYPE_INT64 => (Element::I64, 8),
            _ => fail!(Parameter, "the type {code} is no C_API_DTYPE_ constant"),
        };
        Ok(Self { element, size })
    }

    /// A type that features may have.
    pub fn of_data(code: c_int) -> Result<Self> {
        match code {
            C_API_DTYPE_FLOAT32 | C_API_DTYPE_FLOAT64 => Self::of(code),
            _ => fail!(
                Parameter,
                "data_type must be C_API_DTYPE_FLOAT32 or C_API_DTYPE_FLOAT64, not {code}"
            ),
        }
    }

    /// A type that the starts of a sparse matrix's lines may have.
    pub fn of_starts(code: c_int) -> Result<Self> {
        match code {
            C_API_DTYPE_INT32 | C_API_DTYPE_INT64 => Self::of(code),
            _ => fail!(
                Parameter,
                "indptr_type must be C_API_DTYPE_INT32 or C_API_DTYPE_INT64, not {code}"
            ),
        }
    }
}

pub(crate) fn predict_kind(code: c_int) -> Result<PredictKind> {
    Ok(match code {
        C_API_PREDICT_NORMAL => PredictKind::Response,
        C_API_PREDICT_RAW_SCORE => PredictKind::Raw,
        C_API_PREDICT_LEAF_INDEX => PredictKind::Leaf,
        C_API_PREDICT_CONTRIB => PredictKind::Contributions,
        _ => fail!(
            Parameter,
            "predict_type {code} is no C_API_PREDICT_ constant"
        ),
    })
}

pub(crate) fn importance(code: c_int) -> Result<Importance> {
    Ok(match code {
        C_API_FEATURE_IMPORTANCE_SPLIT => Importance::Split,
        C_API_FEATURE_IMPORTANCE_GAIN => Importance::Gain,
        _ => fail!(
            Parameter,
            "the importance type {code} is no C_API_FEATURE_IMPORTANCE_ constant"
        ),
    })
}
