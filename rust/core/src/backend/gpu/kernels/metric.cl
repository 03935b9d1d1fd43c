// The metrics of metric/pointwise.rs. Each group sums one block of rows, in the CPU's order, so
// that early stopping picks the same round.

FUNCTION f64 prediction_of(Metric metric, f64 score) {
    if (metric.transform == LOGISTIC_TRANSFORM) return sigmoid(metric.slope * score);
    if (metric.transform == EXP_TRANSFORM) return exp_f64(score);
    return metric.transform == SQUARE_TRANSFORM ? score * fabs(score) : score;
}

// The probability that a row's `scores` give to its class.
FUNCTION f64 own_probability(Metric metric, GLOBAL const f64 *scores, u64 label) {
    f64 own = scores[label * metric.all_rows], total = 0.0;
    if (metric.transform != SOFTMAX_TRANSFORM) return prediction_of(metric, own);
    f64 highest = highest_score(scores, metric.all_rows, metric.num_outputs);
    for (u64 each = 0; each < metric.num_outputs; each++)
        total += exp_f64(scores[each * metric.all_rows] - highest);
    return exp_f64(own - highest) / total;
}

FUNCTION u32 better_classes(Metric metric, GLOBAL const f64 *scores, u64 label) {
    f64 own = prediction_of(metric, scores[label * metric.all_rows]);
    u32 better = 0;
    for (u64 each = 0; each < metric.num_outputs; each++) {
        f64 value = prediction_of(metric, scores[each * metric.all_rows]);
        bool tie_counts = each < label || (each > label && !metric.first_class_wins_ties);
        better += value > own || (value == own && tie_counts);
    }
    return better;
}

// A row's loss. If the metric `multiplies`, it is the probability whose log is the loss.
FUNCTION f64 row_loss(Metric metric, GLOBAL const f64 *scores, f64 label) {
    f64 argument = metric.argument, floor = metric.floor;
    if (metric.kind == CLASS_ERROR) return better_classes(metric, scores, label) >= argument;
    f64 value = metric.kind == CLASS_LOG_LOSS ? own_probability(metric, scores, label)
                                              : prediction_of(metric, *scores);
    f64 mean = at_least(value, floor);
    switch (metric.kind) {
    case SQUARED_ERROR: return (value - label) * (value - label);
    case ABSOLUTE_ERROR: return fabs(value - label);
    case BINARY_ERROR: return value > argument ? 1.0 - label : label;
    case POISSON_METRIC: return mean - label * ln(mean);
    case GAMMA_METRIC: return label / value + ln(value);
    case TWEEDIE_METRIC:
        return exp_f64((1.0 - argument) * ln(mean)) *
               (mean / (2.0 - argument) + label / (argument - 1.0));
    case SOFT_LOG_LOSS:
        return label * -ln(mean) + (1.0 - label) * -ln(at_least(1.0 - value, floor));
    }
    f64 own = metric.kind == CLASS_LOG_LOSS || label > 0.0 ? mean : at_least(1.0 - value, floor);
    return metric.multiplies ? own : -ln(own);
}

// `sum_of` keeps SUM_LANES interleaved sums. `sum_log_loss` keeps as many products, and starts them
// afresh after each run of PRODUCT_RUN values.
KERNEL(LANES) sum_blocks(Metric metric, GLOBAL const f64 *scores, GLOBAL const u32 *kept,
                         GLOBAL const f64 *labels, GLOBAL const f32 *weights, GLOBAL f64 *sums) {
    SHARED f64 values[METRIC_BLOCK], partial[LANES];
    u32 first = GROUP * metric.block, len = min(metric.block, metric.rows - first);
    for (u32 at = LANE; at < len; at += LANES) {
        u32 place = first + at, row = metric.rows < metric.all_rows ? kept[place] : place;
        f64 loss = row_loss(metric, scores + metric.first_score + row,
                            labels[metric.first_label + place]);
        f64 weight = metric.has_weights ? weights[place] : 1.0f;
        values[at] = weight > 0.0 ? loss * weight : 0.0;
    }
    SYNC();
    u32 run = metric.multiplies ? PRODUCT_RUN : METRIC_BLOCK, whole = len - len % SUM_LANES;
    u32 start = LANE / SUM_LANES * run;
    f64 total = metric.multiplies ? 1.0 : 0.0;
    for (u32 at = start + LANE % SUM_LANES; at < min(start + run, whole); at += SUM_LANES)
        total = metric.multiplies ? total * values[at] : total + values[at];
    partial[LANE] = metric.multiplies ? ln(total) : total;
    SYNC();
    if (LANE != 0) return;
    f64 sum = 0.0, rest = metric.multiplies ? 1.0 : 0.0;
    for (u32 index = 0; index * run < len; index++) {
        f64 lanes = 0.0;
        for (u32 lane = 0; lane < SUM_LANES; lane++) lanes += partial[index * SUM_LANES + lane];
        sum += lanes;
    }
    for (u32 at = whole; at < len; at++)
        rest = metric.multiplies ? rest * values[at] : rest + values[at];
    sums[GROUP] = metric.multiplies ? -(sum + ln(rest)) : sum + rest;
}
