// The derivatives and values of the losses in objective/loss.rs and softmax.rs, operation for
// operation. Scores and pairs of derivatives have all rows of one output, and then of the next.

FUNCTION f32 with_spare_bits(f32 value, u32 bits) {
    return FLOAT_FROM((FLOAT_BITS(value) + (1u << bits >> 1)) & (~0u << bits));
}

FUNCTION float2 weighted_pair(Loss loss, f32 gradient, f32 hessian, GLOBAL const f32 *weights,
                              u64 row) {
    f32 weight = loss.has_weights ? weights[row] : 1.0f;
    float2 pair;
    pair.x = with_spare_bits(gradient, loss.spare_bits) * weight;
    pair.y = with_spare_bits(hessian, loss.spare_bits) * weight;
    return pair;
}

FUNCTION f64 label_of(Loss loss, GLOBAL const f64 *labels, u64 row) {
    f64 label = labels[loss.first_label + row];
    return loss.has_classes ? (f64)(label == loss.output) : label;
}

FUNCTION f32 class_weight(Loss loss, f64 label) {
    return label == 1.0 ? loss.class_weights[0] : loss.class_weights[1];
}

KERNEL(LANES) pointwise_gradients(Loss loss, GLOBAL const f64 *scores, GLOBAL const f64 *labels,
                                  GLOBAL const f32 *weights, GLOBAL float2 *pairs) {
    FOR_EACH(row, loss.rows) {
        u64 at = (u64)loss.output * loss.rows + row;
        f64 wide_label = label_of(loss, labels, row);
        f32 score = scores[at], label = wide_label, argument = loss.argument;
        f32 gradient = scores[at] - wide_label, hessian = 1.0f;
        if (loss.kind == LOGISTIC_LOSS) {
            f32 odds_against = exp_f32(-argument * score, LARGEST_LOG_ODDS);
            f32 yes = 1.0f / (1.0f + odds_against), no = odds_against * yes;
            gradient = argument * ((1.0f - label) * yes - label * no);
            hessian = argument * argument * yes * no;
        } else if (loss.kind == POISSON_LOSS) {
            f32 mean = exp_f32(score, LARGEST_EXPONENT);
            gradient = mean - label, hessian = mean * argument;
        } else if (loss.kind == GAMMA_LOSS) {
            hessian = label * exp_f32(-score, LARGEST_EXPONENT), gradient = 1.0f - hessian;
        } else if (loss.kind == TWEEDIE_LOSS) {
            f32 low = 1.0 - loss.argument, high = 2.0 - loss.argument;
            f32 observed = label * exp_f32(low * score, LARGEST_EXPONENT);
            f32 expected = exp_f32(high * score, LARGEST_EXPONENT);
            gradient = expected - observed, hessian = high * expected - low * observed;
        }
        f32 factor = class_weight(loss, wide_label);
        pairs[at] = weighted_pair(loss, gradient * factor, hessian * factor, weights, row);
    }
}

FUNCTION f64 highest_score(GLOBAL const f64 *scores, u32 rows, u32 classes) {
    f64 highest = -INFINITE;
    for (u64 each = 0; each < classes; each++) highest = at_least(scores[each * rows], highest);
    return highest;
}

// The first pass leaves each class's odds in the place of its gradient.
KERNEL(LANES) softmax_gradients(Loss loss, GLOBAL const f64 *scores, GLOBAL const f64 *labels,
                                GLOBAL const f32 *weights, GLOBAL float2 *pairs) {
    FOR_EACH(row, loss.rows) {
        f64 highest = highest_score(scores + row, loss.rows, loss.num_outputs);
        f32 ones = 0.0f, rest = 0.0f;
        for (u64 at = row; at < (u64)loss.num_outputs * loss.rows; at += loss.rows) {
            f32 odds = exp_f32((f32)(scores[at] - highest), LARGEST_LOG_ODDS);
            if (odds == 1.0f) ones += odds;
            else rest += odds;
            pairs[at].x = odds;
        }
        f32 inverse = 1.0f / (ones + rest), factor = loss.argument;
        for (u32 each = 0; each < loss.num_outputs; each++) {
            u64 at = (u64)each * loss.rows + row;
            f32 odds = pairs[at].x, yes = odds * inverse, no = (ones - odds + rest) * inverse;
            f32 gradient = labels[row] == each ? -no : yes;
            pairs[at] = weighted_pair(loss, gradient, factor * yes * no, weights, row);
        }
    }
}

FUNCTION f64 times_label(f64 label, f64 value) { return label > 0.0 ? label * value : 0.0; }

FUNCTION f64 pointwise_loss(Loss loss, f64 score, f64 label) {
    f64 argument = loss.argument;
    if (loss.kind == LOGISTIC_LOSS)
        return label * softplus(-argument * score) + (1.0 - label) * softplus(argument * score);
    if (loss.kind == GAMMA_LOSS) return times_label(label, exp_f64(-score)) + score;
    if (loss.kind == POISSON_LOSS || argument == 1.0) return exp_f64(score) - label * score;
    return exp_f64((2.0 - argument) * score) / (2.0 - argument) +
           times_label(label, exp_f64((1.0 - argument) * score)) / (argument - 1.0);
}

FUNCTION f64 log_add_exp(f64 sum, f64 term) {
    return at_least(sum, term) + ln_1p(exp_f64(-fabs(sum - term)));
}

// The change in the loss of the row that has these `scores`.
FUNCTION f64 softmax_loss(Loss loss, GLOBAL const f64 *scores, f64 label, f64 step) {
    f64 before = -DOUBLE_MAX, after = -DOUBLE_MAX;
    for (u64 each = 0; each < loss.output; each++)
        before = log_add_exp(before, scores[each * loss.rows]);
    for (u64 each = loss.num_outputs; each-- > loss.output;)
        after = log_add_exp(after, scores[each * loss.rows]);
    f64 log_share = scores[(u64)loss.output * loss.rows] - log_add_exp(before, after);
    return ln_1p(exp_f64(at_most(log_share, 0.0)) * (exp_f64(step) - 1.0)) - label * step;
}

// The weighted loss of each of a leaf's rows after a step. Other rows get zero.
KERNEL(LANES) leaf_losses(Loss loss, GLOBAL const f64 *scores, GLOBAL const f64 *labels,
                          GLOBAL const f32 *weights, GLOBAL const u32 *leaves, u32 leaf, f64 step,
                          GLOBAL f64 *losses) {
    FOR_EACH(row, loss.rows) {
        losses[row] = 0.0;
        if (leaves[row] != leaf) continue;
        f64 label = label_of(loss, labels, row), score = scores[(u64)loss.output * loss.rows + row];
        f64 weight = (loss.has_weights ? weights[row] : 1.0) * (f64)class_weight(loss, label);
        if (loss.kind == SOFTMAX_LOSS)
            losses[row] = weight * softmax_loss(loss, scores + row, label, step);
        else if (weight > 0.0)
            losses[row] = weight * pointwise_loss(loss, score + step, label);
    }
}
