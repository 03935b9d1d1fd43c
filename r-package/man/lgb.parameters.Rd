% Generated: python -m tools.docstrings
\name{lgb.parameters}
\alias{lgb.parameters}
\alias{leafwise-parameters}
\title{Parameters}
\description{
What \code{params} takes in \code{\link[=lgb.train]{lgb.train()}} and the other fitting functions.
The parameters are LightGBM's, unless marked as leafwise's own. An unknown name, or a setting that
the others leave without effect, draws a warning that gives the fix.
}
\section{Core}{
\describe{
\item{\code{objective}}{The loss to minimise. Takes: one of regression, regression_l1, huber, fair, poisson, quantile, expectile, mape, gamma, tweedie, binary, multiclass, multiclassova, cross_entropy, cross_entropy_lambda, lambdarank, rank_xendcg, squared_log_error, pseudo_huber, hinge, logitraw, cox, aft, rank_pairwise, rank_ndcg, rank_map, normal, student_t, gamma_distribution, negative_binomial, custom. Default: \code{regression}. Aliases: \code{app}, \code{loss}, \code{application}, \code{objective_type}.}
\item{\code{boosting}}{How trees are combined: plain boosting, boosting with dropout, or a random forest. \code{gblinear} boosts a linear model, and needs \code{leafwise.xgboost}. Takes: one of gbdt, dart, rf, gblinear. Default: \code{gbdt}. Aliases: \code{boost}, \code{boosting_type}.}
\item{\code{data_sample_strategy}}{Whether a round's rows are drawn at random, or by the size of their gradients. Takes: one of bagging, goss. Default: \code{bagging}.}
\item{\code{num_iterations}}{Rounds of boosting. A round grows one tree for each output. Takes: integer. Default: \code{100}. Aliases: \code{n_iter}, \code{nrounds}, \code{max_iter}, \code{num_tree}, \code{num_round}, \code{num_trees}, \code{num_rounds}, \code{n_estimators}, \code{num_iteration}, \code{num_boost_round}.}
\item{\code{learning_rate}}{The share of each tree's step that is taken. Only XGBoost's dialect allows 0. Takes: number, at least 0. Default: \code{0.1}. Aliases: \code{eta}, \code{shrinkage_rate}.}
\item{\code{num_leaves}}{The most leaves in a tree. Only XGBoost's dialect allows 1. Takes: integer, at least 1 and at most 131072. Default: \code{31}. Aliases: \code{max_leaf}, \code{num_leaf}, \code{max_leaves}, \code{max_leaf_nodes}.}
\item{\code{num_threads}}{Threads to use. Zero or less means the least of the CPU quota, the affinity mask and \code{OMP_NUM_THREADS}. The model does not depend on it. Takes: integer. Default: \code{0}. Aliases: \code{n_jobs}, \code{nthread}, \code{nthreads}, \code{num_thread}.}
\item{\code{device_type}}{Where to train. \code{gpu} and \code{cuda} both mean a GPU, through OpenCL. Takes: one of cpu, gpu, cuda. Default: \code{cpu}. Aliases: \code{device}.}
\item{\code{seed}}{When given, it sets each of the other seeds that is not given itself. Takes: integer. Default: \code{0}. Aliases: \code{random_seed}, \code{random_state}.}
\item{\code{verbosity}}{How much is reported: below 0 errors alone, 0 warnings too, above 1 details. Takes: integer. Default: \code{1}. Aliases: \code{verbose}.}
}
}
\section{Trees}{
\describe{
\item{\code{max_depth}}{The most splits between the root and a leaf. Zero or less sets no limit. Takes: integer. Default: \code{-1}.}
\item{\code{min_data_in_leaf}}{The fewest rows in a leaf, estimated from hessians as LightGBM does. Takes: integer. Default: \code{20}. Aliases: \code{min_data}, \code{min_samples_leaf}, \code{min_child_samples}, \code{min_data_per_leaf}.}
\item{\code{min_sum_hessian_in_leaf}}{The least sum of hessians in a leaf. Takes: number, at least 0. Default: \code{0.001}. Aliases: \code{min_hessian}, \code{min_sum_hessian}, \code{min_child_weight}, \code{min_sum_hessian_per_leaf}.}
\item{\code{min_gain_to_split}}{The gain that a split must exceed. Takes: number, at least 0. Default: \code{0}. Aliases: \code{min_split_gain}.}
\item{\code{lambda_l1}}{The L1 penalty on leaf values. Takes: number, at least 0. Default: \code{0}. Aliases: \code{reg_alpha}, \code{l1_regularization}.}
\item{\code{lambda_l2}}{The L2 penalty on leaf values. Takes: number, at least 0. Default: \code{0}. Aliases: \code{lambda}, \code{reg_lambda}, \code{l2_regularization}.}
\item{\code{max_delta_step}}{The largest size of a leaf value before the learning rate. Zero or less sets no limit. Takes: number. Default: \code{0}. Aliases: \code{max_leaf_output}, \code{max_tree_output}.}
\item{\code{path_smooth}}{Pulls a leaf towards its parent, which counts as this many rows. Takes: number, at least 0. Default: \code{0}.}
\item{\code{extra_trees}}{Try one random threshold for each feature, not all of them. Takes: flag. Default: \code{FALSE}. Aliases: \code{extra_tree}.}
\item{\code{random_thresholds}}{As \code{extra_trees}, but draw each threshold among the bins that the leaf's own rows span, and try a feature again below a leaf where its draw failed. Takes: flag. Default: \code{FALSE}. It is leafwise's own.}
\item{\code{random_strength}}{Under \code{grow_policy=symmetric}, the noise on the scores of splits, in units of what chance alone gives. About 1 helps on small or noisy tables. Takes: number, at least 0 and at most 1000000. Default: \code{0}. It is leafwise's own.}
\item{\code{extra_seed}}{The seed for \code{extra_trees}, \code{random_thresholds}, \code{random_strength} and \code{sketch_size}. Takes: integer. Default: \code{6}.}
\item{\code{linear_tree}}{Fit a linear model in each leaf, on the numeric features along its path. Takes: flag. Default: \code{FALSE}. Aliases: \code{linear_trees}.}
\item{\code{linear_lambda}}{The L2 penalty on the coefficients of \code{linear_tree}. Takes: number, at least 0. Default: \code{0}.}
\item{\code{grow_policy}}{Split the leaf with the best gain next (\code{lossguide}), or one level at a time (\code{depthwise}). \code{symmetric} gives each of \code{max_depth} levels, 6 by default, one feature and threshold for all its leaves. A leaf that would not gain by it stays whole. It ignores \code{histogram_pool_size}. Takes: one of lossguide, depthwise, symmetric. Default: \code{lossguide}. It is leafwise's own.}
\item{\code{tree_method}}{Where thresholds come from: bins fixed at the start (\code{hist}), bins weighted by each round's hessians (\code{approx}), or every distinct value (\code{exact}). Takes: one of hist, approx, exact. Default: \code{hist}. It is leafwise's own.}
\item{\code{num_parallel_tree}}{Trees grown side by side for each output in a round, and averaged. Takes: integer, at least 1. Default: \code{1}. It is leafwise's own.}
\item{\code{multi_strategy}}{With several classes, targets or quantiles, whether a round grows a tree for each, or one tree with a value for each in every leaf (\code{multi_output_tree}). Takes: one of one_output_per_tree, multi_output_tree. Default: \code{one_output_per_tree}. It is leafwise's own.}
\item{\code{sketch_size}}{Under \code{multi_output_tree} with more outputs than this, splits are searched on this many random projections of the gradients. Zero always searches on all outputs. Takes: integer. Default: \code{1}. It is leafwise's own.}
\item{\code{histogram_pool_size}}{Megabytes of histograms to keep. Zero or less leaves the choice to leafwise. Takes: number. Default: \code{-1}. Aliases: \code{hist_pool_size}.}
\item{\code{refit_decay_rate}}{In a refit, the share of the old leaf value that is kept. Takes: number, at least 0 and at most 1. Default: \code{0.9}.}
\item{\code{process_type}}{With \code{update}, each round changes the initial model's next trees, and grows none. It needs \code{leafwise.xgboost}. Takes: one of default, update. Default: \code{default}. It is leafwise's own.}
\item{\code{tree_updater}}{What \code{process_type=update} does, in order: \code{refresh} fits each node to the new rows, and \code{prune} removes the splits that fail \code{min_gain_to_split} or \code{max_depth}. Takes: one of grow, refresh, prune, refresh,prune, prune,refresh. Default: \code{grow}. It is leafwise's own.}
\item{\code{refresh_leaf}}{Whether \code{refresh} changes the leaves' values, or only the gains and covers. Takes: flag. Default: \code{TRUE}. It is leafwise's own.}
}
}
\section{Sampling}{
\describe{
\item{\code{bagging_fraction}}{The share of rows in a bag. It needs \code{bagging_freq}. Takes: number, above 0 and at most 1. Default: \code{1}. Aliases: \code{bagging}, \code{sub_row}, \code{subsample}.}
\item{\code{pos_bagging_fraction}}{The share of positive rows in a bag, for \code{binary}. It needs \code{bagging_freq}. Takes: number, above 0 and at most 1. Default: \code{1}. Aliases: \code{pos_bagging}, \code{pos_sub_row}, \code{pos_subsample}.}
\item{\code{neg_bagging_fraction}}{The share of negative rows in a bag, for \code{binary}. It needs \code{bagging_freq}. Takes: number, above 0 and at most 1. Default: \code{1}. Aliases: \code{neg_bagging}, \code{neg_sub_row}, \code{neg_subsample}.}
\item{\code{bagging_freq}}{Rounds between new bags. Zero turns bagging off. Takes: integer. Default: \code{0}. Aliases: \code{subsample_freq}.}
\item{\code{bagging_seed}}{The seed for bags. Takes: integer. Default: \code{3}. Aliases: \code{bagging_fraction_seed}.}
\item{\code{bagging_by_query}}{Draw whole queries into a bag, not single rows. Takes: flag. Default: \code{FALSE}.}
\item{\code{sampling_method}}{Whether rows enter a bag with equal chance, or with a chance that grows with their gradient. Takes: one of uniform, gradient_based. Default: \code{uniform}. It is leafwise's own.}
\item{\code{top_rate}}{For \code{goss}, the share of rows kept for their large gradients. Takes: number, at least 0 and at most 1. Default: \code{0.2}.}
\item{\code{other_rate}}{For \code{goss}, the share of rows drawn from the rest. Takes: number, at least 0 and at most 1. Default: \code{0.1}.}
\item{\code{feature_fraction}}{The share of features that a tree may use. Takes: number, above 0 and at most 1. Default: \code{1}. Aliases: \code{sub_feature}, \code{colsample_bytree}.}
\item{\code{feature_fraction_bylevel}}{The share of a tree's features that one level may use. Takes: number, above 0 and at most 1. Default: \code{1}. Aliases: \code{colsample_bylevel}. It is leafwise's own.}
\item{\code{feature_fraction_bynode}}{The share of those features that one split may use. Takes: number, above 0 and at most 1. Default: \code{1}. Aliases: \code{colsample_bynode}, \code{sub_feature_bynode}.}
\item{\code{feature_weights}}{For each feature, its relative chance of being drawn by the feature fractions. A feature of weight 0 is drawn only when there are too few others. Takes: list of numbers, at least 0. It is leafwise's own.}
\item{\code{feature_fraction_seed}}{The seed for the feature fractions. Takes: integer. Default: \code{2}.}
}
}
\section{Early stopping}{
\describe{
\item{\code{early_stopping_round}}{Stop after this many rounds with no better validation score. Zero or less turns it off. Takes: integer. Default: \code{0}. Aliases: \code{early_stopping}, \code{n_iter_no_change}, \code{early_stopping_rounds}.}
\item{\code{early_stopping_min_delta}}{How much better a score must be to count. Takes: number, at least 0. Default: \code{0}.}
\item{\code{first_metric_only}}{Let the first metric alone decide when to stop. Takes: flag. Default: \code{FALSE}.}
\item{\code{validation_fraction}}{The share of the rows to hold out as a validation set, for \code{early_stopping_round}. Classes keep their shares, queries stay whole, and \code{seed} chooses the rows. Zero holds out none. Takes: number, at least 0 and below 1. Default: \code{0}. It is leafwise's own.}
}
}
\section{DART}{
\describe{
\item{\code{drop_rate}}{The share of earlier trees left out of a round. Takes: number, at least 0 and at most 1. Default: \code{0.1}. Aliases: \code{rate_drop}.}
\item{\code{max_drop}}{The most trees left out of a round. Zero or less sets no limit. Takes: integer. Default: \code{50}.}
\item{\code{skip_drop}}{The chance that a round leaves out nothing. Takes: number, at least 0 and at most 1. Default: \code{0.5}.}
\item{\code{xgboost_dart_mode}}{Weight a new tree as XGBoost does. Takes: flag. Default: \code{FALSE}.}
\item{\code{uniform_drop}}{Give every tree the same chance of being left out, whatever its weight. Takes: flag. Default: \code{FALSE}.}
\item{\code{one_drop}}{Leave out at least one tree in a round that is not skipped. Takes: flag. Default: \code{FALSE}. It is leafwise's own.}
\item{\code{normalize_type}}{With \code{xgboost_dart_mode}, whether a new tree weighs as much as one dropped tree or as all. Takes: one of tree, forest. Default: \code{tree}. It is leafwise's own.}
\item{\code{drop_seed}}{The seed for choosing trees. Takes: integer. Default: \code{4}.}
}
}
\section{Categorical splits}{
\describe{
\item{\code{min_data_per_group}}{The fewest rows that join a set of categories between two tried splits. Takes: integer, at least 1. Default: \code{100}.}
\item{\code{max_cat_threshold}}{The most categories on the chosen side of a split. Takes: integer, at least 1. Default: \code{32}.}
\item{\code{cat_l2}}{An extra L2 penalty on splits into sets of categories. Takes: number, at least 0. Default: \code{10}.}
\item{\code{cat_smooth}}{Damps the ordering of rare categories, and sets aside those with fewer rows than this. Takes: number, at least 0. Default: \code{10}.}
\item{\code{max_cat_to_onehot}}{With at most this many bins, a split parts one category from the rest. Takes: integer, at least 1. Default: \code{4}.}
}
}
\section{Derived features}{
\describe{
\item{\code{target_statistics}}{Split on a cross-fitted target statistic and a count in place of each categorical feature that has many categories. Takes: flag. Default: \code{FALSE}. It is leafwise's own.}
\item{\code{target_statistics_min_categories}}{The fewest categories that a feature needs for \code{target_statistics}. Takes: integer, at least 2. Default: \code{32}. It is leafwise's own.}
\item{\code{category_crosses}}{The most pairs and triples of categorical features that get a target statistic and a count. Takes: integer. Default: \code{0}. It is leafwise's own.}
\item{\code{category_counts}}{The most further categorical features, and pairs of them, that get a count alone. Takes: integer. Default: \code{0}. It is leafwise's own.}
\item{\code{arithmetic_features}}{The most sums, differences, products and ratios of two numerical features to add. Takes: integer. Default: \code{0}. It is leafwise's own.}
}
}
\section{Constraints and costs}{
\describe{
\item{\code{monotone_constraints}}{For each feature, whether predictions must rise (1) or fall (-1) with it, or are free (0). Like each list with a value for each feature, it also takes some features by name. Takes: list of integers, at least -1 and at most 1. Aliases: \code{mc}, \code{monotonic_cst}, \code{monotone_constraint}.}
\item{\code{monotone_constraints_method}}{How tightly leaves are bounded. Later choices restrict the model less and cost more. Takes: one of basic, intermediate, advanced. Default: \code{basic}. Aliases: \code{mc_method}, \code{monotone_constraining_method}.}
\item{\code{monotone_penalty}}{Keeps constrained features out of about this many top levels of a tree. Takes: number, at least 0. Default: \code{0}. Aliases: \code{mc_penalty}, \code{ms_penalty}, \code{monotone_splits_penalty}.}
\item{\code{interaction_constraints}}{Lists of feature names or indices. The features along one branch must all lie in one list, so a feature in no list is not used. Takes: list of lists of integers.}
\item{\code{feature_contri}}{For each feature, a factor on the gain of its splits. Takes: list of numbers. Aliases: \code{fc}, \code{fp}, \code{feature_contrib}, \code{feature_penalty}.}
\item{\code{forcedsplits_filename}}{A JSON file of splits that start every tree. Takes: text. Aliases: \code{fs}, \code{forced_splits}, \code{forced_splits_file}, \code{forced_splits_filename}.}
\item{\code{cegb_tradeoff}}{A factor on all the \code{cegb_penalty} costs. Takes: number, at least 0. Default: \code{1}.}
\item{\code{cegb_penalty_split}}{The cost of a split, for each row that it handles. Takes: number, at least 0. Default: \code{0}.}
\item{\code{cegb_penalty_feature_lazy}}{For each feature, the cost of first reading it for a row. Takes: list of numbers.}
\item{\code{cegb_penalty_feature_coupled}}{For each feature, the cost of first using it in the model. Takes: list of numbers.}
}
}
\section{Binning}{
\describe{
\item{\code{max_bin}}{The most bins for a feature. Takes: integer, at least 2. Default: \code{255}. Aliases: \code{max_bins}.}
\item{\code{max_bin_by_feature}}{A \code{max_bin} for each feature. Takes: list of integers, at least 2.}
\item{\code{min_data_in_bin}}{The fewest sampled rows in a bin. Takes: integer, at least 1. Default: \code{3}.}
\item{\code{bin_construct_sample_cnt}}{Rows sampled to choose the bins. Takes: integer, at least 1. Default: \code{200000}. Aliases: \code{subsample_for_bin}.}
\item{\code{data_random_seed}}{The seed for that sample. Takes: integer. Default: \code{1}. Aliases: \code{data_seed}.}
\item{\code{enable_bundle}}{Let sparse features that rarely overlap share storage. No value is lost by it. Takes: flag. Default: \code{TRUE}. Aliases: \code{bundle}, \code{is_enable_bundle}.}
\item{\code{use_missing}}{Learn a direction for missing values. When off, they count as zero. Takes: flag. Default: \code{TRUE}.}
\item{\code{zero_as_missing}}{Treat zeros, stored or not, as missing. Takes: flag. Default: \code{FALSE}.}
\item{\code{feature_pre_filter}}{Drop the features that \code{min_data_in_leaf} leaves no way to split. Takes: flag. Default: \code{TRUE}.}
\item{\code{categorical_feature}}{Categorical columns, as \code{0,2} or \code{name:city,shop}. Indices do not count the label. Takes: text. Aliases: \code{cat_column}, \code{cat_feature}, \code{categorical_column}, \code{categorical_features}.}
\item{\code{forcedbins_filename}}{A JSON file of bin bounds that must be kept. Takes: text.}
}
}
\section{Data files}{
\describe{
\item{\code{header}}{Whether the first line names the columns. Found from the file unless it is given. Takes: flag. Default: \code{FALSE}. Aliases: \code{has_header}.}
\item{\code{delimiter}}{The character between cells, or \code{tab}, or \code{space} for any run of spaces. Found from the file if empty. Takes: tab, space, or a punctuation mark other than " . + and -. It is leafwise's own.}
\item{\code{decimal}}{The decimal mark, also as \code{.} or \code{,}. The other mark may then separate thousands. Takes: one of auto, point, comma. Default: \code{auto}. It is leafwise's own.}
\item{\code{date_format}}{The format of dates that are not ISO 8601, such as \code{\%d/\%m/\%Y \%H:\%M}. Found from the file if empty. Takes: text. It is leafwise's own.}
\item{\code{na_values}}{The cells that are missing, besides empty ones, in place of \code{NA}, \code{null} and the like. A model keeps them for the files that it predicts from. Takes: list of texts. It is leafwise's own.}
\item{\code{label_column}}{The label's column, as an index or \code{name:sales}. The first column if empty. Takes: text. Aliases: \code{label}.}
\item{\code{weight_column}}{The column of row weights. An index does not count the label. Takes: text. Aliases: \code{weight}.}
\item{\code{group_column}}{The column of query identifiers. An index does not count the label. Takes: text. Aliases: \code{group}, \code{query}, \code{group_id}, \code{query_id}, \code{query_column}.}
\item{\code{ignore_column}}{Columns to leave out, as \code{0,2} or \code{name:id,date}. Indices do not count the label. Takes: text. Aliases: \code{blacklist}, \code{ignore_feature}.}
\item{\code{parser_config_file}}{A configuration for a parser compiled into LightGBM. Any value is refused. Takes: text.}
}
}
\section{Objectives}{
\describe{
\item{\code{num_class}}{The number of classes, for \code{multiclass} and \code{multiclassova}. Takes: integer, at least 1 and at most 100000. Default: \code{1}. Aliases: \code{num_classes}.}
\item{\code{is_unbalance}}{Weight the rarer class up until both weigh the same, for \code{binary} and \code{multiclassova}. Takes: flag. Default: \code{FALSE}. Aliases: \code{unbalance}, \code{unbalanced_sets}.}
\item{\code{scale_pos_weight}}{A factor on the weight of positive rows, for \code{binary} and \code{multiclassova}. Takes: number, above 0. Default: \code{1}.}
\item{\code{sigmoid}}{The slope of the logistic function, for \code{binary}, \code{multiclassova} and \code{lambdarank}. Takes: number, above 0. Default: \code{1}.}
\item{\code{boost_from_average}}{Start from the best constant prediction, not from a raw score of zero. Takes: flag. Default: \code{TRUE}.}
\item{\code{base_score}}{The prediction to start from, for all outputs or for each. Estimated if empty. Takes: list of numbers. It is leafwise's own.}
\item{\code{reg_sqrt}}{Fit the signed square root of the label, and square the predictions. Takes: flag. Default: \code{FALSE}.}
\item{\code{alpha}}{For \code{quantile} and \code{expectile}, the level, or several ascending levels for one column each. For \code{huber}, the residual at which the loss turns linear. Takes: list of numbers, above 0. Default: \code{0.9}.}
\item{\code{fair_c}}{The scale of the \code{fair} loss. Takes: number, above 0. Default: \code{1}.}
\item{\code{huber_slope}}{The scale of the \code{pseudo_huber} loss. Takes: number, above 0. Default: \code{1}. It is leafwise's own.}
\item{\code{poisson_max_delta_step}}{Shortens the steps of \code{poisson}, whose hessian is multiplied by its exponential. Takes: number, above 0. Default: \code{0.7}.}
\item{\code{tweedie_variance_power}}{Places \code{tweedie} between Poisson (1) and gamma (2). Takes: number, at least 1 and below 2. Default: \code{1.5}.}
\item{\code{aft_loss_distribution}}{The distribution of the log time's noise, for \code{aft}. Takes: one of normal, logistic, extreme. Default: \code{normal}. It is leafwise's own.}
\item{\code{aft_loss_distribution_scale}}{The scale of that noise. Takes: number, above 0. Default: \code{1}. It is leafwise's own.}
\item{\code{objective_seed}}{The seed for objectives that draw random numbers. Takes: integer. Default: \code{5}.}
\item{\code{dialect}}{Whose conventions hold where LightGBM and XGBoost differ. \code{leafwise.xgboost} sets it. Takes: one of lightgbm, xgboost. Default: \code{lightgbm}. It is leafwise's own.}
}
}
\section{Ranking}{
\describe{
\item{\code{lambdarank_truncation_level}}{For \code{lambdarank}, a pair counts when one of its rows is ranked within this many. Takes: integer, at least 1. Default: \code{30}.}
\item{\code{lambdarank_norm}}{Scale gradients so that queries with many pairs do not dominate. Takes: flag. Default: \code{TRUE}.}
\item{\code{label_gain}}{The gain of each relevance label. If empty, 2^label - 1 for labels up to 30. Takes: list of numbers.}
\item{\code{lambdarank_position_bias_regularization}}{The L2 penalty on the biases learnt for the positions at which rows were shown. Takes: number, at least 0. Default: \code{0}.}
\item{\code{lambdarank_pair_method}}{For the \code{rank_pairwise}, \code{rank_ndcg} and \code{rank_map} objectives: pair the top rows with all below them (\code{topk}), or pair each row with random others (\code{mean}). Takes: one of topk, mean. Default: \code{topk}. It is leafwise's own.}
\item{\code{lambdarank_num_pair_per_sample}}{How many top rows, or how many pairs a row. Zero means 32 for \code{topk} and 1 for \code{mean}. Takes: integer. Default: \code{0}. It is leafwise's own.}
\item{\code{lambdarank_score_normalization}}{For those objectives, divide a pair's weight by the distance between its scores. Takes: flag. Default: \code{TRUE}. It is leafwise's own.}
\item{\code{lambdarank_unbiased}}{For those objectives, learn how clicks depend on a row's place in its query. Takes: flag. Default: \code{FALSE}. It is leafwise's own.}
\item{\code{lambdarank_bias_norm}}{The norm that regularises \code{lambdarank_unbiased}. Takes: number, at least 0. Default: \code{1}. It is leafwise's own.}
\item{\code{ndcg_exp_gain}}{For \code{rank_ndcg} and XGBoost's \code{ndcg}, whether a label gains 2^label - 1 or itself. Takes: flag. Default: \code{TRUE}. It is leafwise's own.}
}
}
\section{Metrics}{
\describe{
\item{\code{metric}}{What to report on validation sets. The objective's own loss if empty, and nothing if \code{None}. Takes: list of texts. Aliases: \code{metrics}, \code{metric_types}.}
\item{\code{eval_at}}{The cut-offs for \code{ndcg} and \code{map}. If empty, 1 to 5. Takes: list of integers, at least 1. Aliases: \code{map_at}, \code{ndcg_at}, \code{map_eval_at}, \code{ndcg_eval_at}.}
\item{\code{multi_error_top_k}}{For \code{multi_error}, a row is right when its class is among this many best. Takes: integer, at least 1. Default: \code{1}.}
\item{\code{auc_mu_weights}}{For \code{auc_mu}, the cost of each confusion, row by row. Equal costs if empty. Takes: list of numbers.}
}
}
\section{Prediction}{
\describe{
\item{\code{start_iteration_predict}}{The first round to use. Takes: integer. Default: \code{0}.}
\item{\code{num_iteration_predict}}{How many rounds to use. Zero or less means all. Takes: integer. Default: \code{-1}.}
\item{\code{predict_raw_score}}{Give raw scores, before the objective's transformation. Takes: flag. Default: \code{FALSE}. Aliases: \code{raw_score}, \code{predict_rawscore}, \code{is_predict_raw_score}.}
\item{\code{predict_leaf_index}}{Give the leaf that each tree sends a row to. Takes: flag. Default: \code{FALSE}. Aliases: \code{leaf_index}, \code{is_predict_leaf_index}.}
\item{\code{predict_contrib}}{Give each feature's SHAP value, and then the expected score. Takes: flag. Default: \code{FALSE}. Aliases: \code{contrib}, \code{is_predict_contrib}.}
\item{\code{predict_disable_shape_check}}{Accept data with another number of columns than the model was trained on. Takes: flag. Default: \code{FALSE}.}
\item{\code{pred_early_stop}}{In classification, stop adding trees for a row once its class is clear. Takes: flag. Default: \code{FALSE}.}
\item{\code{pred_early_stop_freq}}{Rounds between those checks. Takes: integer. Default: \code{10}.}
\item{\code{pred_early_stop_margin}}{The margin at which a class counts as clear. Takes: number. Default: \code{10}.}
}
}
\section{Command line and files}{
\describe{
\item{\code{config}}{A file of \code{name = value} lines. Arguments override it. Takes: text. Aliases: \code{config_file}.}
\item{\code{task}}{What the command does. Takes: one of train, auto, predict, refit, save_binary, convert_model. Default: \code{train}. Aliases: \code{task_type}.}
\item{\code{data}}{The file to train or predict on. Takes: text. Aliases: \code{train}, \code{train_data}, \code{data_filename}, \code{train_data_file}.}
\item{\code{valid}}{Files to validate on. Takes: list of texts. Aliases: \code{test}, \code{test_data}, \code{valid_data}, \code{test_data_file}, \code{valid_data_file}, \code{valid_filenames}.}
\item{\code{input_model}}{The model to predict with, refit or continue. Takes: text. Aliases: \code{model_in}, \code{model_input}.}
\item{\code{output_model}}{Where the trained model goes. Takes: text. Default: \code{LightGBM_model.txt}. Aliases: \code{model_out}, \code{model_output}.}
\item{\code{output_result}}{Where predictions go. Takes: text. Default: \code{LightGBM_predict_result.txt}. Aliases: \code{name_pred}, \code{pred_name}, \code{predict_name}, \code{predict_result}, \code{prediction_name}, \code{prediction_result}.}
\item{\code{snapshot_freq}}{Rounds between checkpoints beside \code{output_model}. Zero or less writes none. Takes: integer. Default: \code{-1}. Aliases: \code{save_period}.}
\item{\code{saved_feature_importance_type}}{The importance written in a model file: split counts (0) or gains (1). Takes: integer, at least 0 and at most 1. Default: \code{0}.}
\item{\code{save_binary}}{Also save the training data as a binary dataset. Takes: flag. Default: \code{FALSE}. Aliases: \code{is_save_binary}, \code{is_save_binary_file}.}
\item{\code{metric_freq}}{Rounds between printed metrics. Takes: integer, at least 1. Default: \code{1}. Aliases: \code{output_freq}.}
\item{\code{is_provide_training_metric}}{Report metrics on the training data too. Takes: flag. Default: \code{FALSE}. Aliases: \code{train_metric}, \code{training_metric}, \code{is_training_metric}.}
\item{\code{convert_model}}{The file that \code{task=convert_model} exports to. Its name chooses the format. Takes: text. Default: \code{gbdt_prediction.cpp}. Aliases: \code{convert_model_file}.}
\item{\code{convert_model_language}}{With \code{cpp}, training writes \code{convert_model} too. Any other language is refused. Takes: text.}
}
}
\section{Accepted, with no effect}{
\describe{
\item{\code{deterministic}}{The same input always gives the same model. Takes: flag. Default: \code{FALSE}.}
\item{\code{force_col_wise}}{leafwise chooses its own layout for histograms. Takes: flag. Default: \code{FALSE}.}
\item{\code{force_row_wise}}{As \code{force_col_wise}. Takes: flag. Default: \code{FALSE}.}
\item{\code{is_enable_sparse}}{Sparse input always stays sparse. Takes: flag. Default: \code{TRUE}. Aliases: \code{sparse}, \code{is_sparse}, \code{enable_sparse}.}
\item{\code{two_round}}{Files are read in one way only. Takes: flag. Default: \code{FALSE}. Aliases: \code{two_round_loading}, \code{use_two_round_loading}.}
\item{\code{precise_float_parser}}{Numbers are always read exactly. Takes: flag. Default: \code{FALSE}.}
\item{\code{use_quantized_grad}}{Gradients are always summed as integers, with no loss of accuracy. Takes: flag. Default: \code{FALSE}.}
\item{\code{num_grad_quant_bins}}{As \code{use_quantized_grad}. Takes: integer. Default: \code{4}.}
\item{\code{quant_train_renew_leaf}}{As \code{use_quantized_grad}. Takes: flag. Default: \code{FALSE}.}
\item{\code{stochastic_rounding}}{As \code{use_quantized_grad}. Takes: flag. Default: \code{TRUE}.}
\item{\code{tree_learner}}{How Dask workers share the work; \code{serial} there means \code{data}. On one machine it has no effect. Takes: one of serial, feature, data, voting. Default: \code{serial}. Aliases: \code{tree}, \code{tree_type}, \code{tree_learner_type}.}
\item{\code{top_k}}{With \code{tree_learner=voting} on Dask, the features that each worker votes for. Takes: integer, at least 1. Default: \code{20}. Aliases: \code{topk}.}
\item{\code{pre_partition}}{It concerns LightGBM's sockets. Takes: flag. Default: \code{FALSE}. Aliases: \code{is_pre_partition}.}
\item{\code{local_listen_port}}{It concerns LightGBM's sockets. Takes: integer. Default: \code{12400}. Aliases: \code{port}, \code{local_port}.}
\item{\code{time_out}}{It concerns LightGBM's sockets. Takes: integer, at least 1. Default: \code{120}.}
}
}
\section{GPUs}{
\describe{
\item{\code{gpu_platform_id}}{The OpenCL platform. Below 0, it is any that has a GPU. Takes: integer. Default: \code{-1}.}
\item{\code{gpu_device_id}}{With \code{gpu_platform_id}, any device of that platform; without it, one of all the GPUs. Below 0, the first GPU. Takes: integer. Default: \code{-1}.}
\item{\code{gpu_device_id_list}}{Refused on a GPU: a fit uses one. Takes: text.}
\item{\code{gpu_use_dp}}{It has no effect: sums are always exact. Takes: flag. Default: \code{FALSE}.}
\item{\code{num_gpu}}{More than one is refused. Takes: integer, at least 1. Default: \code{1}.}
}
}
