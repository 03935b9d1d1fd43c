//! The constants and structs that the host and the kernels both have. A flag is a `u32` of 0 or 1.

use super::source::{Constant, KernelType, kernel_constants, kernel_structs};
use crate::tree::MAX_LAYERS;

kernel_constants! {
    /// The lanes of a group that works on rows, and of one that searches a feature.
    LANES = 256;
    SEARCH_LANES = 64;
    /// The rows that a group partitions, and the fewest that are worth a local histogram.
    TILE = 8 * LANES;
    /// A local histogram takes 32 KiB, which every OpenCL GPU has.
    LOCAL_BITS = 11;
    LOCAL_BINS = 1 << LOCAL_BITS;
    /// No bin, or no feature.
    NONE = u32::MAX;
    SUMS_LEN = 2 * MAX_LAYERS as u32;
    ROOT_SUMS = 5;

    PARTITION_STAGE = 0;
    HISTOGRAM_STAGE = 1;

    SQUARED_LOSS = 0;
    LOGISTIC_LOSS = 1;
    POISSON_LOSS = 2;
    GAMMA_LOSS = 3;
    TWEEDIE_LOSS = 4;
    SOFTMAX_LOSS = 5;

    NO_TRANSFORM = 0;
    LOGISTIC_TRANSFORM = 1;
    EXP_TRANSFORM = 2;
    SQUARE_TRANSFORM = 3;
    SOFTMAX_TRANSFORM = 4;

    SQUARED_ERROR = 0;
    ABSOLUTE_ERROR = 1;
    BINARY_ERROR = 2;
    CLASS_ERROR = 3;
    LOG_LOSS = 4;
    SOFT_LOG_LOSS = 5;
    CLASS_LOG_LOSS = 6;
    POISSON_METRIC = 7;
    GAMMA_METRIC = 8;
    TWEEDIE_METRIC = 9;
}

kernel_structs! {
    /// Features whose bins share 64 bits of each row, and one local histogram.
    struct Word {
        /// A bit for each that the tree may use.
        used: u64,
        index: u32,
        /// The features, and the bits of each. Each has `1 << bits` places in a histogram.
        count: u32,
        bits: u32,
        first_bin: u32,
    }

    /// A `BinRule`, with the place of its feature.
    struct Rule {
        word: u32,
        shift: u32,
        mask: u32,
        threshold: u32,
        flipped: u32,
        /// The words of its set of bins. A threshold has none.
        set_start: u32,
        set_len: u32,
    }

    struct Node {
        rule: Rule,
        left: i32,
        right: i32,
    }

    /// One bag of rows, as the draws that make it.
    struct BagDraw {
        seed: u32,
        /// The jump past earlier bags' draws, for a whole block of rows and for the last one.
        skips: [[u32; 2]; 2],
        /// A positive row is in the bag if its draw is below the first, and another the second.
        limits: [u32; 2],
    }

    /// What the start of a tree finds.
    struct Root {
        /// The bag's gradients and hessians in the main and the remainder layer, and then the
        /// number of imprecise rows.
        sums: [i64; ROOT_SUMS as usize],
        /// The bits of the largest gradient and hessian.
        largest: [u32; 2],
        /// The rows in the bag and outside it.
        placed: [u32; 2],
    }

    struct Regulariser {
        l1: f64,
        l2: f64,
        max_step: f64,
        smoothing: f64,
        is_bounded: u64,
    }

    /// What stays the same while a tree grows: its grid, its `Settings` and its sizes.
    struct Tree {
        /// The steps of gradients and of hessians, in the main and the remainder layer.
        grid: [[f64; 2]; 2],
        /// One over the main layer's steps, and how many remainder steps make one of those.
        scales: [f64; 2],
        steps: f64,
        regulariser: Regulariser,
        min_rows: f64,
        min_hessian: f64,
        min_gain: f64,
        min_group_rows: f64,
        category_l2: f64,
        category_smoothing: f64,
        /// Where its output's gradients start.
        first_pair: u64,
        rows: u32,
        num_features: u32,
        /// The words in use, and the bins in one layer of a histogram.
        num_words: u32,
        num_bins: u32,
        num_layers: u32,
        has_remainder: u32,
        counts_rows: u32,
        needs_counts: u32,
        drops_weak_features: u32,
        bounds_parent_gain: u32,
        max_one_hot_bins: u32,
        /// The most categories that go left.
        max_categories: u32,
        /// The bins of all categorical features.
        num_keys: u64,
    }

    /// A `tree::Feature`, with its places in a histogram and among the keys of categories.
    struct Feature {
        gain_factor: f64,
        position: u32,
        num_bins: u32,
        missing_bin: u32,
        is_categorical: u32,
        prefers_missing_right: u32,
        infers_first_bin: u32,
        monotone: i32,
        first_bin: u32,
        first_key: u32,
        /// The bits of a category's key that hold its bin.
        key_mask: u32,
    }

    /// A gradient and a hessian for each layer.
    struct Sums {
        values: [f64; SUMS_LEN as usize],
    }

    /// A leaf to search.
    struct Leaf {
        sums: Sums,
        output: f64,
        bounds: [f64; 2],
        monotone_discount: f64,
    }

    /// A split to make, and its children to search. The root is the one child of a job.
    struct Job {
        children: [Leaf; 2],
        num_children: u32,
        has_allowed: u32,
        rule: Rule,
        /// The parent's rows, where they are listed, and where the children's will be.
        rows: u32,
        source: u32,
        target: u32,
        /// The rows of the left and the right child, which the device counts.
        placed: [u32; 2],
        /// The smaller and the larger child's histograms. The second starts as the parent's.
        slots: [u32; 2],
        /// In each stage, how many groups or parts belong to earlier jobs.
        first_group: [u32; 2],
        /// How many groups share the rows of one word of the histogram.
        num_parts: u32,
        padding: u32,
    }

    /// The best split of a feature or of a leaf.
    struct Candidate {
        /// Before any penalty.
        gain: f64,
        left: Sums,
        outputs: [f64; 2],
        first_category: u64,
        num_categories: u32,
        is_found: u32,
        feature: u32,
        threshold: u32,
        missing_left: u32,
        leaf_rows: u32,
    }

    /// One output's loss.
    struct Loss {
        /// A slope, a variance power, or a factor on the hessian.
        argument: f64,
        first_label: u64,
        /// Factors on the weight of rows with label 1, and of the others.
        class_weights: [f32; 2],
        kind: u32,
        rows: u32,
        output: u32,
        num_outputs: u32,
        /// Whether the label is a class, of which the output's own counts as 1.
        has_classes: u32,
        has_weights: u32,
        spare_bits: u32,
        padding: u32,
    }

    /// A pointwise metric of one output, or of all classes.
    struct Metric {
        argument: f64,
        floor: f64,
        slope: f64,
        first_score: u64,
        first_label: u64,
        kind: u32,
        transform: u32,
        /// The rows that have weight, and those of the dataset.
        rows: u32,
        all_rows: u32,
        num_outputs: u32,
        /// The rows that a group sums.
        block: u32,
        has_weights: u32,
        /// Whether one log is taken of a product of probabilities.
        multiplies: u32,
        first_class_wins_ties: u32,
        padding: u32,
    }

    /// A row's score, and its weight in each class.
    struct Entry {
        score: f64,
        positive: f32,
        negative: f32,
    }

    /// The positive and negative weights in a span of sorted entries: those tied with the span
    /// before, those in whole groups of ties, and those in a group that may go on.
    struct Span {
        first: [f64; 2],
        middle: [f64; 2],
        last: [f64; 2],
        /// Under the curve of the whole groups alone.
        area: f64,
        starts_group: u64,
    }
}

impl BagDraw {
    /// Every row.
    pub const ALL: BagDraw = BagDraw {
        seed: 0,
        skips: [[0; 2]; 2],
        limits: [u32::MAX; 2],
    };
}
