// The start of a tree: the grid of gradients/, the bag's rows, and their sums.

// The main layer's step. Deriving it here saves the host a wait.
FUNCTION f64 grid_step(u32 largest_bits, f64 steps) {
    f64 largest = FLOAT_FROM(max(largest_bits, FLOAT_BITS(MIN_POSITIVE_F32)));
    return 2.0 * DOUBLE_FROM(DOUBLE_BITS(largest) & DOUBLE_BITS(INFINITE)) / steps;
}

// A value as a whole number of the main layer's steps, or what that leaves as a number of the
// remainder layer's. `scale` is one over the main step, and a power of two like `steps`.
FUNCTION i64 in_steps(f32 value, f64 scale, f64 steps, bool is_remainder) {
    f64 scaled = value * scale, whole = rint(scaled);
    return (i64)(is_remainder ? rint((scaled - whole) * steps) : whole);
}

FUNCTION bool is_imprecise(f32 value, f64 step) {
    return value != 0.0f && fabs(value) < (f32)(step * MIN_PRECISE_STEPS);
}

// The bits of floats order as their magnitudes do.
KERNEL(LANES) find_largest(GLOBAL const float2 *pairs, u64 first, u32 rows, GLOBAL Root *root) {
    SHARED u32 largest[2];
    if (LANE < 2) largest[LANE] = 0;
    SYNC();
    u32 gradient = 0, hessian = 0;
    FOR_EACH(row, rows) {
        float2 pair = pairs[first + row];
        gradient = max(gradient, FLOAT_BITS(pair.x) & 0x7fffffffu);
        hessian = max(hessian, FLOAT_BITS(pair.y) & 0x7fffffffu);
    }
    ATOMIC_MAX(&largest[0], gradient);
    ATOMIC_MAX(&largest[1], hessian);
    SYNC();
    if (LANE < 2) ATOMIC_MAX(&root->largest[LANE], largest[LANE]);
}

// Puts the bag's rows at the front of `order`, and sums them in both layers.
KERNEL(LANES) fill_root(GLOBAL const float2 *pairs, u64 first, u32 rows, f64 steps,
                        f32 relevant_hessian, BagDraw bag, GLOBAL const u32 *jumps,
                        GLOBAL const u64 *positives, GLOBAL Root *root, GLOBAL u32 *order) {
    SHARED u32 starts[2], halves[2 * ROOT_SUMS];
    if (LANE < 2 * ROOT_SUMS) halves[LANE] = 0;
    f64 gradient_step = grid_step(root->largest[0], steps), gradient_scale = 1.0 / gradient_step;
    f64 hessian_step = grid_step(root->largest[1], steps), hessian_scale = 1.0 / hessian_step;
    i64 sums[ROOT_SUMS] = {0};
    u32 own[LANE_ROWS], count = 0, outside_bits = 0;
    for (u32 row = GROUP * TILE + LANE; row < min(GROUP * TILE + TILE, rows); row += LANES) {
        float2 pair = pairs[first + row];
        bool is_in = is_in_bag(bag, row, rows, jumps, positives);
        for (u32 layer = 0; is_in && layer < 2; layer++) {
            sums[2 * layer] += in_steps(pair.x, gradient_scale, steps, layer);
            sums[2 * layer + 1] += in_steps(pair.y, hessian_scale, steps, layer);
        }
        sums[4] += pair.y >= relevant_hessian &&
                   (is_imprecise(pair.x, gradient_step) || is_imprecise(pair.y, hessian_step));
        outside_bits |= (u32)!is_in << count;
        own[count++] = row;
    }
    place_rows(own, count, outside_bits, starts, root->placed, order, rows);
    for (u32 i = 0; i < ROOT_SUMS; i++) add_to_local(&halves[i], ROOT_SUMS, sums[i]);
    SYNC();
    if (LANE < ROOT_SUMS) add_to_global(&root->sums[LANE], read_local(&halves[LANE], ROOT_SUMS));
}
