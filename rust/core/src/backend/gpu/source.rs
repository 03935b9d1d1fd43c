//! The text of the kernels. Their constants and structs are generated from the Rust ones.

use std::f64::consts::{FRAC_1_SQRT_2, LOG2_E};

use super::types;
use crate::backend::{BAG_BLOCK, gradients};
use crate::{math, metric, objective, tree};

/// Each uses only what comes before it.
const FILES: [&str; 12] = [
    include_str!("kernels/math.cl"),
    include_str!("kernels/rows.cl"),
    include_str!("kernels/partition.cl"),
    include_str!("kernels/root.cl"),
    include_str!("kernels/histogram.cl"),
    include_str!("kernels/gain.cl"),
    include_str!("kernels/search.cl"),
    include_str!("kernels/numerical.cl"),
    include_str!("kernels/categorical.cl"),
    include_str!("kernels/objective.cl"),
    include_str!("kernels/metric.cl"),
    include_str!("kernels/auc.cl"),
];

/// One program, which is both OpenCL C and CUDA C.
pub fn source() -> String {
    let cpu_constants = [
        LOG2_E.define("LOG2_E"),
        FRAC_1_SQRT_2.define("FRAC_1_SQRT_2"),
        f64::MAX.define("DOUBLE_MAX"),
        f64::EPSILON.define("DOUBLE_EPSILON"),
        f64::MIN_POSITIVE.define("MIN_POSITIVE"),
        f32::MIN_POSITIVE.define("MIN_POSITIVE_F32"),
        math::ROUND.define("ROUND"),
        math::ROUND_F32.define("ROUND_F32"),
        math::LN_2_HIGH.define("LN_2_HIGH"),
        math::LN_2_LOW.define("LN_2_LOW"),
        math::LN_2_HIGH_F32.define("LN_2_HIGH_F32"),
        math::LN_2_LOW_F32.define("LN_2_LOW_F32"),
        math::EXP_SERIES.define("EXP_SERIES"),
        math::EXP_SERIES.len().define("EXP_TERMS"),
        math::EXP_SERIES_F32.define("EXP_SERIES_F32"),
        math::LN_SERIES.define("LN_SERIES"),
        math::LN_SERIES.len().define("LN_TERMS"),
        math::SUM_LANES.define("SUM_LANES"),
        objective::LARGEST_EXPONENT.define("LARGEST_EXPONENT"),
        objective::LARGEST_LOG_ODDS.define("LARGEST_LOG_ODDS"),
        metric::BLOCK_VALUES.define("METRIC_BLOCK"),
        metric::PRODUCT_RUN.define("PRODUCT_RUN"),
        tree::EPSILON.define("EPSILON"),
        gradients::MIN_PRECISE_STEPS.define("MIN_PRECISE_STEPS"),
        BAG_BLOCK.define("BAG_BLOCK"),
    ];
    let generated = [cpu_constants.concat(), types::constants(), types::structs()].concat();
    let portable = include_str!("kernels/portable.cl");
    [portable, &generated, &FILES.join("\n")].join("\n")
}

/// A type that kernels know.
pub trait KernelType {
    /// The declaration of a variable of this type.
    fn declare(name: &str) -> String;
}

macro_rules! numbers {
    ($($type:ident)+) => {$(
        impl KernelType for $type {
            fn declare(name: &str) -> String {
                format!("{} {name}", stringify!($type))
            }
        }
    )+};
}
numbers!(u32 i32 u64 i64 f32 f64);

impl<T: KernelType, const N: usize> KernelType for [T; N] {
    fn declare(name: &str) -> String {
        T::declare(&format!("{name}[{N}]"))
    }
}

/// A value that kernels can have as a constant. Floats are written with enough digits to be exact.
pub trait Constant {
    fn literal(&self) -> String;

    fn define(&self, name: &str) -> String {
        format!("#define {name} ({})\n", self.literal())
    }
}

macro_rules! literals {
    ($($type:ident $format:literal)+) => {$(
        impl Constant for $type {
            fn literal(&self) -> String {
                format!($format, self)
            }
        }
    )+};
}
literals!(u32 "{}u" usize "{}u" f32 "{:e}f" f64 "{:e}");

impl<T: Constant + KernelType, const N: usize> Constant for [T; N] {
    fn literal(&self) -> String {
        format!("{{{}}}", self.each_ref().map(T::literal).join(", "))
    }

    fn define(&self, name: &str) -> String {
        format!("TABLE {} = {};\n", Self::declare(name), self.literal())
    }
}

/// Declares constants, and a function `constants` that declares them for the kernels.
macro_rules! kernel_constants {
    ($($(#[$meta:meta])* $name:ident = $value:expr;)+) => {
        $($(#[$meta])* pub const $name: u32 = $value;)+

        pub fn constants() -> String {
            [$($name.define(stringify!($name))),+].concat()
        }
    };
}

/// The same for structs. `Pod` forbids padding, so every compiler lays them out alike.
macro_rules! kernel_structs {
    ($($(#[$meta:meta])* struct $name:ident { $($(#[$doc:meta])* $field:ident: $type:ty,)+ })+) => {
        $(
            $(#[$meta])*
            #[derive(Clone, Copy, Debug, Default, bytemuck::Pod, bytemuck::Zeroable)]
            #[repr(C)]
            pub struct $name { $($(#[$doc])* pub $field: $type,)+ }

            impl KernelType for $name {
                fn declare(name: &str) -> String {
                    format!("{} {name}", stringify!($name))
                }
            }
        )+

        pub fn structs() -> String {
            let typedef = |name: &str, fields: &[String]| {
                format!("typedef struct {{ {}; }} {name};\n", fields.join("; "))
            };
            [$(typedef(stringify!($name), &[$(<$type>::declare(stringify!($field))),+])),+].concat()
        }
    };
}
pub(super) use {kernel_constants, kernel_structs};
