// The functions of math.rs, operation for operation. A driver's own differ in their last bits.

FUNCTION f64 at_least(f64 value, f64 floor) { return value > floor ? value : floor; }

FUNCTION f64 at_most(f64 value, f64 ceiling) { return value < ceiling ? value : ceiling; }

FUNCTION f64 polynomial(f64 x, CONSTANT f64 *coefficients, i32 count) {
    f64 square = x * x, even = coefficients[count - 2], odd = coefficients[count - 1];
    for (i32 index = count - 4; index >= 0; index -= 2) {
        even = even * square + coefficients[index];
        odd = odd * square + coefficients[index + 1];
    }
    return even + odd * x;
}

FUNCTION f64 exp_f64(f64 x) {
    x = x < -746.0 ? -746.0 : x > 710.0 ? 710.0 : x;
    f64 rounded = x * LOG2_E + ROUND, twos = rounded - ROUND;
    f64 rest = (x - twos * LN_2_HIGH) - twos * LN_2_LOW;
    f64 fraction = 1.0 + (rest + rest * rest * polynomial(rest, EXP_SERIES, EXP_TERMS));
    u64 both = (DOUBLE_BITS(rounded) + 2 * 1023) & 0xfff, first = both >> 1;
    return fraction * DOUBLE_FROM(first << 52) * DOUBLE_FROM((both - first) << 52);
}

FUNCTION f32 exp_f32(f32 x, f32 limit) {
    x = x > limit ? limit : x < -limit ? -limit : x;
    f32 rounded = x * (f32)LOG2_E + ROUND_F32, twos = rounded - ROUND_F32;
    f32 rest = (x - twos * LN_2_HIGH_F32) - twos * LN_2_LOW_F32, square = rest * rest;
    f32 even = EXP_SERIES_F32[2] * square + EXP_SERIES_F32[0];
    f32 odd = EXP_SERIES_F32[3] * square + EXP_SERIES_F32[1];
    f32 fraction = 1.0f + (rest + square * (even + odd * rest));
    return fraction * FLOAT_FROM((FLOAT_BITS(rounded) + 127) << 23);
}

FUNCTION f64 ln(f64 x) {
    if (!(x > 0.0 && x < INFINITE)) return x == 0.0 ? -INFINITE : x < 0.0 ? 0.0 * INFINITE : x;
    bool is_tiny = x < MIN_POSITIVE;
    u64 root = DOUBLE_BITS(FRAC_1_SQRT_2);
    u64 shifted = DOUBLE_BITS(is_tiny ? x * (f64)((u64)1 << 52) : x) + (DOUBLE_BITS(1.0) - root);
    f64 twos = (f64)((i32)(shifted >> 52) - (is_tiny ? 1075 : 1023));
    f64 f = DOUBLE_FROM((shifted & (((u64)1 << 52) - 1)) + root) - 1.0, s = f / (2.0 + f);
    f64 tail = s * s * polynomial(s * s, LN_SERIES, LN_TERMS), half_square = 0.5 * f * f;
    return twos * LN_2_HIGH + (f - (half_square - (s * (half_square + tail) + twos * LN_2_LOW)));
}

FUNCTION f64 ln_1p(f64 x) {
    f64 sum = 1.0 + x, correction = (x - (sum - 1.0)) / sum;
    return ln(sum) + (correction != correction ? 0.0 : correction);
}

FUNCTION f64 sigmoid(f64 x) { return 1.0 / (1.0 + exp_f64(-x)); }

FUNCTION f64 softplus(f64 x) { return at_least(x, 0.0) + ln_1p(exp_f64(-fabs(x))); }

// Adds up values from first to last, as the CPU does, so it runs as one group. The other lanes
// fetch for lane 0, and spare it the tiles that hold only zeros.
KERNEL(LANES) sum_in_order(GLOBAL const f64 *values, u32 count, GLOBAL f64 *sums, u32 place) {
    SHARED f64 tile[TILE];
    SHARED u32 nonzero_end;
    f64 sum = 0.0;
    if (LANE == 0) nonzero_end = 0;
    for (u32 first = 0; first < count; first += TILE) {
        SYNC();
        for (u32 at = LANE; at < min(TILE, count - first); at += LANES) {
            tile[at] = values[first + at];
            if (tile[at] != 0.0) ATOMIC_MAX(&nonzero_end, at + 1);
        }
        SYNC();
        if (LANE == 0) {
            for (u32 at = 0; at < nonzero_end; at++) sum += tile[at];
            nonzero_end = 0;
        }
    }
    if (LANE == 0) sums[place] = sum;
}
