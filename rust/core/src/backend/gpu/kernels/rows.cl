// Where a row goes: into a bag or not, left or right at a split, and so to its leaf and score.

// The draws of sampling/uniform.rs. `jumps` has a multiplier and an increment for each row of a
// block.
FUNCTION bool is_in_bag(BagDraw bag, u32 row, u32 rows, GLOBAL const u32 *jumps,
                        GLOBAL const u64 *positives) {
    u32 block = row / BAG_BLOCK, place = row % BAG_BLOCK, is_last = block == rows / BAG_BLOCK;
    u32 state = (bag.seed + block) * bag.skips[is_last][0] + bag.skips[is_last][1];
    u32 draw = (state * jumps[2 * place] + jumps[2 * place + 1]) >> 16 & 0x7fff;
    bool is_positive = bag.limits[0] == bag.limits[1] || (positives[row / 64] >> (row % 64) & 1);
    return draw < (is_positive ? bag.limits[0] : bag.limits[1]);
}

FUNCTION bool goes_left(Rule rule, u32 row, u32 rows, GLOBAL const u64 *bins,
                        GLOBAL const u64 *sets) {
    u32 bin = (u32)(bins[(u64)rule.word * rows + row] >> rule.shift) & rule.mask;
    if (rule.set_len == 0) return (bin <= rule.threshold) != (bin == rule.flipped);
    return bin / 64 < rule.set_len && (sets[rule.set_start + bin / 64] >> (bin % 64) & 1);
}

// A negative child is the complement of a leaf's index.
FUNCTION u32 leaf_of(GLOBAL const Node *nodes, i32 child, u32 row, u32 rows,
                     GLOBAL const u64 *bins, GLOBAL const u64 *sets) {
    while (child >= 0) {
        Node node = nodes[child];
        child = goes_left(node.rule, row, rows, bins, sets) ? node.left : node.right;
    }
    return ~child;
}

KERNEL(LANES) fill_scores(GLOBAL f64 *scores, u64 first, u32 rows, f64 value) {
    FOR_EACH(row, rows) scores[first + row] = value;
}

KERNEL(LANES) add_tree(GLOBAL const Node *nodes, i32 root, u32 rows, GLOBAL const u64 *bins,
                       GLOBAL const u64 *sets, GLOBAL const f64 *values, GLOBAL f64 *scores,
                       u64 first) {
    FOR_EACH(row, rows) scores[first + row] += values[leaf_of(nodes, root, row, rows, bins, sets)];
}

// Rows outside the bag get the leaf `outside`.
KERNEL(LANES) find_leaves(GLOBAL const Node *nodes, i32 root, u32 rows, GLOBAL const u64 *bins,
                          GLOBAL const u64 *sets, BagDraw bag, GLOBAL const u32 *jumps,
                          GLOBAL const u64 *positives, u32 outside, GLOBAL u32 *leaves) {
    FOR_EACH(row, rows) {
        bool is_in = is_in_bag(bag, row, rows, jumps, positives);
        leaves[row] = is_in ? leaf_of(nodes, root, row, rows, bins, sets) : outside;
    }
}
