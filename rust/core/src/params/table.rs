//! Every parameter: its name, type, default, range, aliases and help.

use super::*;

parameters! {
"Core" {
    /// The loss to minimise; see [Objectives](objectives.md).
    objective: ObjectiveKind = ObjectiveKind::Regression,
        aliases("app loss application objective_type");
    /// How trees are combined: plain boosting, boosting with dropout, or a random forest.
    /// `gblinear` boosts a linear model, and needs `leafwise.xgboost`.
    boosting: Boosting = Boosting::Gbdt, aliases("boost boosting_type");
    /// Whether a round's rows are drawn at random, or by the size of their gradients.
    data_sample_strategy: SampleStrategy = SampleStrategy::Bagging;
    /// Rounds of boosting. A round grows one tree for each output.
    num_iterations: usize = 100,
        aliases("n_iter nrounds max_iter num_tree num_round num_trees num_rounds n_estimators \
                 num_iteration num_boost_round");
    /// The share of each tree's step that is taken. Only XGBoost's dialect allows 0.
    learning_rate: f64 = 0.1, at_least(0.0), aliases("eta shrinkage_rate");
    /// The most leaves in a tree. Only XGBoost's dialect allows 1.
    num_leaves: usize = 31, between(1.0, MAX_LEAVES as f64),
        aliases("max_leaf num_leaf max_leaves max_leaf_nodes");
    /// Threads to use. Zero or less means the least of the CPU quota, the affinity mask and
    /// `OMP_NUM_THREADS`. The model does not depend on it.
    num_threads: i32 = 0, aliases("n_jobs nthread nthreads num_thread");
    /// Where to train. `gpu` and `cuda` both mean [a GPU, through OpenCL](gpu.md).
    device_type: Device = Device::Cpu, aliases("device");
    /// When given, it sets each of the other seeds that is not given itself.
    seed: i32 = 0, aliases("random_seed random_state");
    /// How much is reported: below 0 errors alone, 0 warnings too, above 1 details.
    verbosity: i32 = 1, aliases("verbose");
}
"Trees" {
    /// The most splits between the root and a leaf. Zero or less sets no limit.
    max_depth: i32 = -1;
    /// The fewest rows in a leaf, estimated from hessians as LightGBM does.
    min_data_in_leaf: usize = 20,
        aliases("min_data min_samples_leaf min_child_samples min_data_per_leaf");
    /// The least sum of hessians in a leaf.
    min_sum_hessian_in_leaf: f64 = 1e-3, at_least(0.0),
        aliases("min_hessian min_sum_hessian min_child_weight min_sum_hessian_per_leaf");
    /// The gain that a split must exceed.
    min_gain_to_split: f64 = 0.0, at_least(0.0), aliases("min_split_gain");
    /// The L1 penalty on leaf values.
    lambda_l1: f64 = 0.0, at_least(0.0), aliases("reg_alpha l1_regularization");
    /// The L2 penalty on leaf values.
    lambda_l2: f64 = 0.0, at_least(0.0), aliases("lambda reg_lambda l2_regularization");
    /// The largest size of a leaf value before the learning rate. Zero or less sets no limit.
    max_delta_step: f64 = 0.0, aliases("max_leaf_output max_tree_output");
    /// Pulls a leaf towards its parent, which counts as this many rows.
    path_smooth: f64 = 0.0, at_least(0.0);
    /// Try one random threshold for each feature, not all of them.
    extra_trees: bool = false, aliases("extra_tree");
    /// As `extra_trees`, but draw each threshold among the bins that the leaf's own rows span, and
    /// try a feature again below a leaf where its draw failed.
    random_thresholds: bool = false, ours();
    /// Under `grow_policy=symmetric`, the noise on the scores of splits, in units of what chance alone
    /// gives. About 1 helps on small or noisy tables.
    random_strength: f64 = 0.0, between(0.0, 1e6), ours();
    /// The seed for `extra_trees`, `random_thresholds`, `random_strength` and `sketch_size`.
    extra_seed: i32 = 6;
    /// Fit a linear model in each leaf, on the numeric features along its path.
    linear_tree: bool = false, aliases("linear_trees"), shapes_dataset();
    /// The L2 penalty on the coefficients of `linear_tree`.
    linear_lambda: f64 = 0.0, at_least(0.0);
    /// Split the leaf with the best gain next (`lossguide`), or one level at a time (`depthwise`).
    /// `symmetric` gives each of `max_depth` levels, 6 by default, one feature and threshold for all
    /// its leaves. A leaf that would not gain by it stays whole. It ignores `histogram_pool_size`.
    grow_policy: GrowPolicy = GrowPolicy::Lossguide, ours();
    /// Where thresholds come from: bins fixed at the start (`hist`), bins weighted by each
    /// round's hessians (`approx`), or every distinct value (`exact`).
    tree_method: TreeMethod = TreeMethod::Hist, ours(), shapes_dataset();
    /// Trees grown side by side for each output in a round, and averaged.
    num_parallel_tree: usize = 1, at_least(1.0), ours();
    /// With several classes, targets or quantiles, whether a round grows a tree for each, or one tree
    /// with a value for each in every leaf (`multi_output_tree`).
    multi_strategy: MultiStrategy = MultiStrategy::OneOutputPerTree, ours();
    /// Under `multi_output_tree` with more outputs than this, splits are searched on this many random
    /// projections of the gradients. Zero always searches on all outputs.
    sketch_size: usize = 1, ours();
    /// Megabytes of histograms to keep. Zero or less leaves the choice to leafwise.
    histogram_pool_size: f64 = -1.0, aliases("hist_pool_size");
    /// In a refit, the share of the old leaf value that is kept.
    refit_decay_rate: f64 = 0.9, between(0.0, 1.0);
    /// With `update`, each round changes the initial model's next trees, and grows none. It needs
    /// `leafwise.xgboost`.
    process_type: ProcessType = ProcessType::Default, ours(), unsaved();
    /// What `process_type=update` does, in order: `refresh` fits each node to the new rows, and
    /// `prune` removes the splits that fail `min_gain_to_split` or `max_depth`.
    tree_updater: TreeUpdater = TreeUpdater::Grow, ours(), unsaved();
    /// Whether `refresh` changes the leaves' values, or only the gains and covers.
    refresh_leaf: bool = true, ours(), unsaved();
}
"Sampling" {
    /// The share of rows in a bag. It needs `bagging_freq`.
    bagging_fraction: f64 = 1.0, share(), aliases("bagging sub_row subsample");
    /// The share of positive rows in a bag, for `binary`. It needs `bagging_freq`.
    pos_bagging_fraction: f64 = 1.0, share(), aliases("pos_bagging pos_sub_row pos_subsample");
    /// The share of negative rows in a bag, for `binary`. It needs `bagging_freq`.
    neg_bagging_fraction: f64 = 1.0, share(), aliases("neg_bagging neg_sub_row neg_subsample");
    /// Rounds between new bags. Zero turns bagging off.
    bagging_freq: usize = 0, negative_is_zero(), aliases("subsample_freq");
    /// The seed for bags.
    bagging_seed: i32 = 3, aliases("bagging_fraction_seed");
    /// Draw whole queries into a bag, not single rows.
    bagging_by_query: bool = false;
    /// Whether rows enter a bag with equal chance, or with a chance that grows with their
    /// gradient.
    sampling_method: SamplingMethod = SamplingMethod::Uniform, ours();
    /// For `goss`, the share of rows kept for their large gradients.
    top_rate: f64 = 0.2, between(0.0, 1.0);
    /// For `goss`, the share of rows drawn from the rest.
    other_rate: f64 = 0.1, between(0.0, 1.0);
    /// The share of features that a tree may use.
    feature_fraction: f64 = 1.0, share(), aliases("sub_feature colsample_bytree");
    /// The share of a tree's features that one level may use.
    feature_fraction_bylevel: f64 = 1.0, share(), aliases("colsample_bylevel"), ours();
    /// The share of those features that one split may use.
    feature_fraction_bynode: f64 = 1.0, share(), aliases("colsample_bynode sub_feature_bynode");
    /// For each feature, its relative chance of being drawn by the feature fractions. A feature of
    /// weight 0 is drawn only when there are too few others.
    feature_weights: Vec<f64> = Vec::new(), at_least(0.0), ours();
    /// The seed for the feature fractions.
    feature_fraction_seed: i32 = 2;
}
"Early stopping" {
    /// Stop after this many rounds with no better validation score. Zero or less turns it off.
    early_stopping_round: i32 = 0,
        aliases("early_stopping n_iter_no_change early_stopping_rounds");
    /// How much better a score must be to count.
    early_stopping_min_delta: f64 = 0.0, at_least(0.0);
    /// Let the first metric alone decide when to stop.
    first_metric_only: bool = false;
    /// The share of the rows to hold out as a validation set, for `early_stopping_round`. Classes
    /// keep their shares, queries stay whole, and `seed` chooses the rows. Zero holds out none.
    validation_fraction: f64 = 0.0, at_least(0.0), below(1.0), ours(), unsaved();
}
"DART" {
    /// The share of earlier trees left out of a round.
    drop_rate: f64 = 0.1, between(0.0, 1.0), aliases("rate_drop");
    /// The most trees left out of a round. Zero or less sets no limit.
    max_drop: i32 = 50;
    /// The chance that a round leaves out nothing.
    skip_drop: f64 = 0.5, between(0.0, 1.0);
    /// Weight a new tree as XGBoost does.
    xgboost_dart_mode: bool = false;
    /// Give every tree the same chance of being left out, whatever its weight.
    uniform_drop: bool = false;
    /// Leave out at least one tree in a round that is not skipped.
    one_drop: bool = false, ours();
    /// With `xgboost_dart_mode`, whether a new tree weighs as much as one dropped tree or as all.
    normalize_type: NormalizeType = NormalizeType::Tree, ours();
    /// The seed for choosing trees.
    drop_seed: i32 = 4;
}
"Categorical splits" {
    /// The fewest rows that join a set of categories between two tried splits.
    min_data_per_group: usize = 100, at_least(1.0);
    /// The most categories on the chosen side of a split.
    max_cat_threshold: usize = 32, at_least(1.0);
    /// An extra L2 penalty on splits into sets of categories.
    cat_l2: f64 = 10.0, at_least(0.0);
    /// Damps the ordering of rare categories, and sets aside those with fewer rows than this.
    cat_smooth: f64 = 10.0, at_least(0.0);
    /// With at most this many bins, a split parts one category from the rest.
    max_cat_to_onehot: usize = 4, at_least(1.0);
}
"Derived features" {
    /// Split on a cross-fitted target statistic and a count in place of each categorical feature
    /// that has many categories; see [Derived features](derived-features.md).
    target_statistics: bool = false, ours(), shapes_dataset();
    /// The fewest categories that a feature needs for `target_statistics`.
    target_statistics_min_categories: usize = 32, at_least(2.0), ours();
    /// The most pairs and triples of categorical features that get a target statistic and a count.
    category_crosses: usize = 0, ours(), shapes_dataset();
    /// The most further categorical features, and pairs of them, that get a count alone.
    category_counts: usize = 0, ours(), shapes_dataset();
    /// The most sums, differences, products and ratios of two numerical features to add.
    arithmetic_features: usize = 0, ours(), shapes_dataset();
}
"Constraints and costs" {
    /// For each feature, whether predictions must rise (1) or fall (-1) with it, or are free (0).
    /// Like each list with a value for each feature, it also takes some features by name.
    monotone_constraints: Vec<i8> = Vec::new(), between(-1.0, 1.0),
        aliases("mc monotonic_cst monotone_constraint");
    /// How tightly leaves are bounded. Later choices restrict the model less and cost more.
    monotone_constraints_method: MonotoneMethod = MonotoneMethod::Basic,
        aliases("mc_method monotone_constraining_method");
    /// Keeps constrained features out of about this many top levels of a tree.
    monotone_penalty: f64 = 0.0, at_least(0.0),
        aliases("mc_penalty ms_penalty monotone_splits_penalty");
    /// Lists of feature names or indices. The features along one branch must all lie in one list, so
    /// a feature in no list is not used.
    interaction_constraints: Vec<Vec<usize>> = Vec::new();
    /// For each feature, a factor on the gain of its splits.
    feature_contri: Vec<f64> = Vec::new(), aliases("fc fp feature_contrib feature_penalty");
    /// A JSON file of splits that start every tree.
    forcedsplits_filename: String = String::new(),
        aliases("fs forced_splits forced_splits_file forced_splits_filename");
    /// A factor on all the `cegb_penalty` costs.
    cegb_tradeoff: f64 = 1.0, at_least(0.0);
    /// The cost of a split, for each row that it handles.
    cegb_penalty_split: f64 = 0.0, at_least(0.0);
    /// For each feature, the cost of first reading it for a row.
    cegb_penalty_feature_lazy: Vec<f64> = Vec::new();
    /// For each feature, the cost of first using it in the model.
    cegb_penalty_feature_coupled: Vec<f64> = Vec::new();
}
"Binning" {
    /// The most bins for a feature.
    max_bin: usize = 255, at_least(2.0), aliases("max_bins"), shapes_dataset();
    /// A `max_bin` for each feature.
    max_bin_by_feature: Vec<usize> = Vec::new(), at_least(2.0), shapes_dataset();
    /// The fewest sampled rows in a bin.
    min_data_in_bin: usize = 3, at_least(1.0), shapes_dataset();
    /// Rows sampled to choose the bins.
    bin_construct_sample_cnt: usize = 200_000, at_least(1.0), aliases("subsample_for_bin"),
        shapes_dataset();
    /// The seed for that sample.
    data_random_seed: i32 = 1, aliases("data_seed"), shapes_dataset();
    /// Let sparse features that rarely overlap share storage. No value is lost by it.
    enable_bundle: bool = true, aliases("bundle is_enable_bundle"), shapes_dataset();
    /// Learn a direction for missing values. When off, they count as zero.
    use_missing: bool = true, shapes_dataset();
    /// Treat zeros, stored or not, as missing.
    zero_as_missing: bool = false, shapes_dataset();
    /// Drop the features that `min_data_in_leaf` leaves no way to split.
    feature_pre_filter: bool = true, shapes_dataset();
    /// Categorical columns, as `0,2` or `name:city,shop`. Indices do not count the label.
    categorical_feature: String = String::new(), shapes_dataset(),
        aliases("cat_column cat_feature categorical_column categorical_features");
    /// A JSON file of bin bounds that must be kept.
    forcedbins_filename: String = String::new(), shapes_dataset();
}
"Data files" {
    /// Whether the first line names the columns. Found from the file unless it is given.
    header: bool = false, aliases("has_header"), shapes_dataset();
    /// The character between cells, or `tab`, or `space` for any run of spaces. Found from the
    /// file if empty.
    delimiter: Delimiter = Delimiter(None), ours(), unsaved(), shapes_dataset();
    /// The decimal mark, also as `.` or `,`. The other mark may then separate thousands.
    decimal: Decimal = Decimal::Auto, ours(), shapes_dataset();
    /// The format of dates that are not ISO 8601, such as `%d/%m/%Y %H:%M`. Found from the file if
    /// empty.
    date_format: String = String::new(), ours(), unsaved(), shapes_dataset();
    /// The cells that are missing, besides empty ones, in place of `NA`, `null` and the like. A
    /// model keeps them for the files that it predicts from.
    na_values: Vec<String> = Vec::new(), ours(), shapes_dataset();
    /// The label's column, as an index or `name:sales`. The first column if empty.
    label_column: String = String::new(), aliases("label"), shapes_dataset();
    /// The column of row weights. An index does not count the label.
    weight_column: String = String::new(), aliases("weight"), shapes_dataset();
    /// The column of query identifiers. An index does not count the label.
    group_column: String = String::new(), shapes_dataset(),
        aliases("group query group_id query_id query_column");
    /// Columns to leave out, as `0,2` or `name:id,date`. Indices do not count the label.
    ignore_column: String = String::new(), aliases("blacklist ignore_feature"), shapes_dataset();
    /// A configuration for a parser compiled into LightGBM. Any value is refused.
    parser_config_file: String = String::new();
}
"Objectives" {
    /// The number of classes, for `multiclass` and `multiclassova`.
    num_class: usize = 1, between(1.0, MAX_OUTPUTS as f64), aliases("num_classes");
    /// Weight the rarer class up until both weigh the same, for `binary` and `multiclassova`.
    is_unbalance: bool = false, aliases("unbalance unbalanced_sets");
    /// A factor on the weight of positive rows, for `binary` and `multiclassova`.
    scale_pos_weight: f64 = 1.0, above(0.0);
    /// The slope of the logistic function, for `binary`, `multiclassova` and `lambdarank`.
    sigmoid: f64 = 1.0, above(0.0);
    /// Start from the best constant prediction, not from a raw score of zero.
    boost_from_average: bool = true;
    /// The prediction to start from, for all outputs or for each. Estimated if empty.
    base_score: Vec<f64> = Vec::new(), ours();
    /// Fit the signed square root of the label, and square the predictions.
    reg_sqrt: bool = false;
    /// For `quantile` and `expectile`, the level, or several ascending levels for one column each.
    /// For `huber`, the residual at which the loss turns linear.
    alpha: Vec<f64> = vec![0.9], above(0.0);
    /// The scale of the `fair` loss.
    fair_c: f64 = 1.0, above(0.0);
    /// The scale of the `pseudo_huber` loss.
    huber_slope: f64 = 1.0, above(0.0), ours();
    /// Shortens the steps of `poisson`, whose hessian is multiplied by its exponential.
    poisson_max_delta_step: f64 = 0.7, above(0.0);
    /// Places `tweedie` between Poisson (1) and gamma (2).
    tweedie_variance_power: f64 = 1.5, at_least(1.0), below(2.0);
    /// The distribution of the log time's noise, for `aft`.
    aft_loss_distribution: Distribution = Distribution::Normal, ours();
    /// The scale of that noise.
    aft_loss_distribution_scale: f64 = 1.0, above(0.0), ours();
    /// The seed for objectives that draw random numbers.
    objective_seed: i32 = 5;
    /// Whose conventions hold where LightGBM and XGBoost differ. `leafwise.xgboost` sets it.
    dialect: Dialect = Dialect::LightGbm, ours(), shapes_dataset();
}
"Ranking" {
    /// For `lambdarank`, a pair counts when one of its rows is ranked within this many.
    lambdarank_truncation_level: usize = 30, at_least(1.0);
    /// Scale gradients so that queries with many pairs do not dominate.
    lambdarank_norm: bool = true;
    /// The gain of each relevance label. If empty, 2^label - 1 for labels up to 30.
    label_gain: Vec<f64> = Vec::new();
    /// The L2 penalty on the biases learnt for the positions at which rows were shown.
    lambdarank_position_bias_regularization: f64 = 0.0, at_least(0.0);
    /// For the `rank_pairwise`, `rank_ndcg` and `rank_map` objectives: pair the top rows with all
    /// below them (`topk`), or pair each row with random others (`mean`).
    lambdarank_pair_method: PairMethod = PairMethod::TopK, ours();
    /// How many top rows, or how many pairs a row. Zero means 32 for `topk` and 1 for `mean`.
    lambdarank_num_pair_per_sample: usize = 0, ours();
    /// For those objectives, divide a pair's weight by the distance between its scores.
    lambdarank_score_normalization: bool = true, ours();
    /// For those objectives, learn how clicks depend on a row's place in its query.
    lambdarank_unbiased: bool = false, ours();
    /// The norm that regularises `lambdarank_unbiased`.
    lambdarank_bias_norm: f64 = 1.0, at_least(0.0), ours();
    /// For `rank_ndcg` and XGBoost's `ndcg`, whether a label gains 2^label - 1 or itself.
    ndcg_exp_gain: bool = true, ours();
}
"Metrics" {
    /// What to report on validation sets; see [Objectives](objectives.md). The objective's own
    /// loss if empty, and nothing if `None`.
    metric: Vec<String> = Vec::new(), aliases("metrics metric_types");
    /// The cut-offs for `ndcg` and `map`. If empty, 1 to 5.
    eval_at: Vec<usize> = Vec::new(), at_least(1.0),
        aliases("map_at ndcg_at map_eval_at ndcg_eval_at");
    /// For `multi_error`, a row is right when its class is among this many best.
    multi_error_top_k: usize = 1, at_least(1.0);
    /// For `auc_mu`, the cost of each confusion, row by row. Equal costs if empty.
    auc_mu_weights: Vec<f64> = Vec::new();
}
"Linear booster" {
    /// For `gblinear`, how coordinates are visited.
    linear_updater: LinearUpdater = LinearUpdater::Shotgun, ours();
    /// For `gblinear`, the order in which features are updated.
    feature_selector: FeatureSelector = FeatureSelector::Cyclic, ours();
    /// Features that the `greedy` and `thrifty` selectors update in a round. Zero means all.
    linear_top_k: usize = 0, ours();
    /// For `gblinear`, stop updating once no coefficient moves by more than this in a round.
    linear_tolerance: f64 = 0.0, at_least(0.0), ours();
}
"Prediction" {
    /// The first round to use.
    start_iteration_predict: i32 = 0, unsaved();
    /// How many rounds to use. Zero or less means all.
    num_iteration_predict: i32 = -1, unsaved();
    /// Give raw scores, before the objective's transformation.
    predict_raw_score: bool = false, unsaved(),
        aliases("raw_score predict_rawscore is_predict_raw_score");
    /// Give the leaf that each tree sends a row to.
    predict_leaf_index: bool = false, aliases("leaf_index is_predict_leaf_index"), unsaved();
    /// Give each feature's SHAP value, and then the expected score.
    predict_contrib: bool = false, aliases("contrib is_predict_contrib"), unsaved();
    /// Accept data with another number of columns than the model was trained on.
    predict_disable_shape_check: bool = false, unsaved();
    /// In classification, stop adding trees for a row once its class is clear.
    pred_early_stop: bool = false, unsaved();
    /// Rounds between those checks.
    pred_early_stop_freq: usize = 10, unsaved();
    /// The margin at which a class counts as clear.
    pred_early_stop_margin: f64 = 10.0, unsaved();
}
"Command line and files" {
    /// A file of `name = value` lines. Arguments override it.
    config: String = String::new(), aliases("config_file"), unsaved();
    /// What the command does.
    task: Task = Task::Train, aliases("task_type"), unsaved();
    /// The file to train or predict on.
    data: String = String::new(), aliases("train train_data data_filename train_data_file");
    /// Files to validate on.
    valid: Vec<String> = Vec::new(),
        aliases("test test_data valid_data test_data_file valid_data_file valid_filenames");
    /// The model to predict with, refit or continue.
    input_model: String = String::new(), aliases("model_in model_input"), unsaved();
    /// Where the trained model goes.
    output_model: String = "LightGBM_model.txt".into(), aliases("model_out model_output"),
        unsaved();
    /// Where predictions go.
    output_result: String = "LightGBM_predict_result.txt".into(), unsaved(),
        aliases("name_pred pred_name predict_name predict_result prediction_name \
                 prediction_result");
    /// Rounds between checkpoints beside `output_model`. Zero or less writes none.
    snapshot_freq: i32 = -1, aliases("save_period"), unsaved();
    /// The importance written in a model file: split counts (0) or gains (1).
    saved_feature_importance_type: usize = 0, between(0.0, 1.0);
    /// Also save the training data as a binary dataset.
    save_binary: bool = false, aliases("is_save_binary is_save_binary_file"), unsaved();
    /// Rounds between printed metrics.
    metric_freq: usize = 1, at_least(1.0), aliases("output_freq"), unsaved();
    /// Report metrics on the training data too.
    is_provide_training_metric: bool = false, unsaved(),
        aliases("train_metric training_metric is_training_metric");
    /// The file that `task=convert_model` exports to. Its name chooses the format.
    convert_model: String = "gbdt_prediction.cpp".into(), aliases("convert_model_file"), unsaved();
    /// With `cpp`, training writes `convert_model` too. Any other language is refused.
    convert_model_language: String = String::new(), unsaved();
}
"LightGBM's sockets" {
    /// Workers joined by sockets. More than one is refused: use Dask.
    num_machines: usize = 1, at_least(1.0), aliases("num_machine");
    /// Their addresses. More than one is refused.
    machines: String = String::new(), aliases("nodes workers");
    /// A file of their addresses. One machine does not read it.
    machine_list_filename: String = String::new(), aliases("mlist machine_list machine_list_file");
}
"Accepted, with no effect" {
    /// The same input always gives the same model.
    deterministic: bool = false;
    /// leafwise chooses its own layout for histograms.
    force_col_wise: bool = false;
    /// As `force_col_wise`.
    force_row_wise: bool = false;
    /// Sparse input always stays sparse.
    is_enable_sparse: bool = true, aliases("sparse is_sparse enable_sparse"), shapes_dataset();
    /// Files are read in one way only.
    two_round: bool = false, aliases("two_round_loading use_two_round_loading"), shapes_dataset();
    /// Numbers are always read exactly.
    precise_float_parser: bool = false, shapes_dataset();
    /// Gradients are always summed as integers, with no loss of accuracy.
    use_quantized_grad: bool = false;
    /// As `use_quantized_grad`.
    num_grad_quant_bins: usize = 4;
    /// As `use_quantized_grad`.
    quant_train_renew_leaf: bool = false;
    /// As `use_quantized_grad`.
    stochastic_rounding: bool = true;
    /// How Dask workers share the work; `serial` there means `data`. On one machine it has no effect.
    tree_learner: TreeLearner = TreeLearner::Serial, aliases("tree tree_type tree_learner_type");
    /// With `tree_learner=voting` on Dask, the features that each worker votes for.
    top_k: usize = 20, at_least(1.0), aliases("topk");
    /// It concerns LightGBM's sockets.
    pre_partition: bool = false, aliases("is_pre_partition"), shapes_dataset();
    /// It concerns LightGBM's sockets.
    local_listen_port: usize = 12400, aliases("port local_port");
    /// It concerns LightGBM's sockets.
    time_out: usize = 120, at_least(1.0);
}
"GPUs" {
    /// The OpenCL platform. Below 0, it is any that has a GPU.
    gpu_platform_id: i32 = -1;
    /// With `gpu_platform_id`, any device of that platform; without it, one of all the GPUs. Below 0,
    /// the first GPU.
    gpu_device_id: i32 = -1;
    /// Refused on a GPU: a fit uses one.
    gpu_device_id_list: String = String::new();
    /// It has no effect: sums are always exact.
    gpu_use_dp: bool = false;
    /// More than one is refused.
    num_gpu: usize = 1, at_least(1.0);
}
}
