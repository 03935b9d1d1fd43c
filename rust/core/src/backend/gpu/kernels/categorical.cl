// The best set of categories to send left, as cpu/search/categorical.rs finds it: each of a few
// categories alone, or else the first or last few in order of gradient over hessian.

FUNCTION bool is_large_enough(const Search *s, Side side) {
    return s->tree.min_rows <= side.rows && s->tree.min_hessian <= side.hessian;
}

FUNCTION Side other_side(const Search *s, Sums sums, f64 rows) {
    return side_of(subtract_sums(s->leaf.sums, sums), s->whole.rows - rows);
}

FUNCTION void try_categories(const Search *s, Regulariser r, Best *best, Sums sums, f64 rows,
                             u32 rank) {
    Side left = side_of(sums, rows), right = other_side(s, sums, rows);
    if (!is_large_enough(s, left) || !is_large_enough(s, right)) return;
    left.hessian += EPSILON, right.hessian += EPSILON;
    Best split = {split_gain(r, left, right, s->leaf, 0), rank, 1, sums, left, right};
    offer(best, split);
}

// The key of category_order.rs, or zero for a category that is not ranked.
FUNCTION u64 category_key(const Search *s, u32 bin) {
    Sums sums = read_bin(s, bin);
    Side side = side_of(sums, rows_between(s, no_sums(), sums));
    f64 smoothing = s->tree.category_smoothing;
    if (bin == 0 || !(smoothing <= side.rows && 0.0 < side.hessian + smoothing)) return 0;
    u64 bits = DOUBLE_BITS(side.gradient / (side.hessian + smoothing) + 0.0);
    u64 ordered = bits ^ ((u64)((i64)bits >> 63) | (u64)1 << 63);
    return (ordered & ~(u64)s->feature.key_mask) | bin;
}

// A prefix is scored once enough rows have joined since the last one that was.
FUNCTION void try_prefixes(const Search *s, Regulariser r, Best *best, GLOBAL const u32 *ranked,
                           u32 longest, u32 first_rank) {
    Sums sums = no_sums();
    f64 rows = 0.0, rows_when_scored = 0.0;
    for (u32 rank = 0; rank < longest; rank++) {
        Sums next = add_sums(sums, read_bin(s, ranked[first_rank + rank]));
        rows += rows_between(s, sums, next);
        sums = next;
        if (!is_large_enough(s, side_of(sums, rows))) continue;
        Side right = other_side(s, sums, rows);
        if (!is_large_enough(s, right) || !(s->tree.min_group_rows <= right.rows)) return;
        if (!(rows - rows_when_scored >= s->tree.min_group_rows)) continue;
        rows_when_scored = rows;
        try_categories(s, r, best, sums, rows, first_rank + rank);
    }
}

// `ranked` gets two lists for each group: the first bins in the order, and the last in reverse.
KERNEL(SEARCH_LANES) search_categorical(Tree tree, GLOBAL const Job *jobs,
                                        GLOBAL const Feature *features, u32 skipped, u32 count,
                                        GLOBAL const i64 *histograms, GLOBAL u8 *flags,
                                        GLOBAL u64 *keys, GLOBAL u32 *ranked,
                                        GLOBAL Candidate *candidates) {
    SHARED u32 num_keys;
    SHARED Best bests[SEARCH_LANES];
    Search s = start_search(tree, jobs, features + skipped, count, histograms, flags);
    u64 first_category = (u64)GROUP * 2 * tree.max_categories;
    keys += (u64)s.number * tree.num_keys + s.feature.first_key;
    ranked += first_category;
    bool is_one_hot = s.feature.num_bins <= tree.max_one_hot_bins;
    u32 sorted_bins = !is_one_hot && s.whole.rows >= 2.0 * tree.min_group_rows ? s.num_bins : 0;

    if (LANE == 0) num_keys = 0;
    SYNC();
    for (u32 bin = LANE; bin < sorted_bins; bin += SEARCH_LANES) {
        keys[bin] = category_key(&s, bin);
        if (keys[bin] != 0) ATOMIC_ADD(&num_keys, 1u);
    }
    SYNC();
    // A key's rank is the number of keys below it. Most soon prove to be near neither end.
    u32 longest = min(tree.max_categories, (num_keys + 1) / 2);
    for (u32 bin = LANE; bin < sorted_bins; bin += SEARCH_LANES) {
        u64 key = keys[bin];
        if (key == 0) continue;
        u32 lower = 0, higher = 0;
        for (u32 other = 0; other < sorted_bins && min(lower, higher) < longest; other++) {
            lower += keys[other] != 0 && keys[other] < key;
            higher += keys[other] > key;
        }
        if (lower < longest) ranked[lower] = bin;
        if (higher < longest) ranked[tree.max_categories + higher] = bin;
    }
    SYNC();

    Regulariser r = tree.regulariser;
    Best best = no_split(&s);
    best.is_possible = 1;
    if (is_one_hot) {
        for (u32 bin = 1 + LANE; bin < s.num_bins; bin += SEARCH_LANES) {
            Sums sums = read_bin(&s, bin);
            try_categories(&s, r, &best, sums, rows_between(&s, no_sums(), sums), bin);
        }
    } else {
        r.l2 += tree.category_l2;
        if (LANE < 2) try_prefixes(&s, r, &best, ranked, longest, LANE * tree.max_categories);
    }
    bests[LANE] = best;
    SYNC();
    if (LANE != 0) return;
    Candidate found = finish_search(&s, r, bests, min(s.num_bins, SEARCH_LANES));
    u32 rank = is_one_hot ? 0 : found.threshold;
    if (is_one_hot) ranked[0] = found.threshold;
    found.num_categories = rank % tree.max_categories + 1;
    found.first_category = first_category + rank + 1 - found.num_categories;
    candidates[(u64)s.number * tree.num_features + s.feature.position] = found;
}
