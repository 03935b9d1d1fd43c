//! Splits and histograms as the flat lists that workers send each other.

use rustc_hash::FxHashMap;

use crate::backend::cpu::CpuTree;
use crate::backend::cpu::histogram::PairX8;
use crate::collective::OUT_OF_STEP;
use crate::simd::WIDTH;
use crate::tree::{Condition, Split, Sums};
use crate::{Result, fail};

/// Each feature's running sums.
pub type FeatureSums<'a> = FxHashMap<u32, &'a [PairX8]>;

/// Takes these features' running sums from the start of `message`.
pub fn take_sums<'a>(
    message: &mut &'a [PairX8],
    features: &[u32],
    tree: &CpuTree<'_>,
) -> FeatureSums<'a> {
    let take = |&feature: &u32| {
        let bins = tree.setup.config.features[feature as usize].num_bins as usize;
        let len = bins.div_ceil(WIDTH) * tree.gradients.layers().len();
        (feature, message.split_off(..len).unwrap_or_default())
    };
    features.iter().map(take).collect()
}

/// Appends a count of the numbers that follow; then the feature, gain, outputs and left sums; then
/// a threshold as -1 or -2, for where missing values go, and its bin, or else the categories.
pub fn encode(split: Option<&Split>, out: &mut Vec<f64>) {
    let start = out.len();
    out.push(0.0);
    let Some(split) = split else { return };
    out.extend([split.feature.into(), split.gain]);
    out.extend(split.outputs);
    out.extend(bytemuck::cast_slice::<_, f64>(&split.left.0));
    match split.condition {
        Condition::Threshold { bin, missing_left } => {
            out.extend([if missing_left { -1.0 } else { -2.0 }, bin.into()])
        }
        Condition::Categories(ref bins) => out.extend(bins.iter().map(|&bin| f64::from(bin))),
        Condition::Value(_) => unreachable!("workers refuse the exact tree method"),
    }
    out[start] = (out.len() - start - 1) as f64;
}

/// Takes from the start of `message` what [`encode`] wrote.
pub fn decode(message: &mut &[f64]) -> Result<Option<Split>> {
    let len = message
        .split_off_first()
        .map_or(usize::MAX, |&len| len as usize);
    let Some(numbers) = message.split_off(..len) else {
        fail!(Data, "{OUT_OF_STEP}")
    };
    let Some((&[feature, gain, left_output, right_output, ref left @ ..], condition)) =
        numbers.split_first_chunk::<10>()
    else {
        return Ok(None);
    };
    let condition = match *condition {
        [direction @ ..0.0, bin] => Condition::Threshold {
            bin: bin as u32,
            missing_left: direction == -1.0,
        },
        _ => Condition::Categories(condition.iter().map(|&bin| bin as u32).collect()),
    };
    let (left, outputs) = (Sums(bytemuck::cast(*left)), [left_output, right_output]);
    Ok(Some(Split {
        feature: feature as u32,
        condition,
        gain,
        left,
        outputs,
    }))
}
