// The best threshold of a numerical feature, as cpu/search/numerical.rs finds it. Each lane takes
// a run of bins, and learns from the others what lies before its run.

// Tries the split that sends these sums and rows left.
FUNCTION void try_threshold(const Search *s, Best *best, Sums sums, f64 rows, bool missing_left,
                            u32 rank) {
    Side left = side_of(sums, rows);
    Side right = side_of(subtract_sums(s->leaf.sums, sums), s->whole.rows - rows);
    if (s->tree.needs_counts && !(s->tree.min_rows <= at_most(left.rows, right.rows))) return;
    if (!(s->tree.min_hessian <= at_most(left.hessian, right.hessian))) return;
    left.hessian += EPSILON, right.hessian += EPSILON;
    // LightGBM finds the side that its scan does not sum by subtraction.
    if (!s->tree.has_remainder && missing_left)
        left.hessian = at_least(s->whole.hessian - right.hessian, EPSILON);
    if (!s->tree.has_remainder && !missing_left)
        right.hessian = at_least(s->whole.hessian - left.hessian, EPSILON);
    f64 gain = split_gain(s->tree.regulariser, left, right, s->leaf, s->feature.monotone);
    Best split = {gain, rank, 1, sums, left, right};
    offer(best, split);
}

KERNEL(SEARCH_LANES) search_numerical(Tree tree, GLOBAL const Job *jobs,
                                      GLOBAL const Feature *features, u32 count,
                                      GLOBAL const i64 *histograms, GLOBAL u8 *flags,
                                      GLOBAL Candidate *candidates) {
    SHARED Sums run_sums[SEARCH_LANES];
    SHARED f64 run_rows[SEARCH_LANES];
    SHARED Best bests[SEARCH_LANES];
    Search s = start_search(tree, jobs, features, count, histograms, flags);
    u32 bins = s.num_bins, run = max(4u, (bins + SEARCH_LANES - 1) / SEARCH_LANES);
    u32 first = min(LANE * run, bins), end = min(first + run, bins);
    u32 lanes = first < end ? (bins + run - 1) / run : 0;

    Sums sums = no_sums();
    for (u32 bin = first; bin < end; bin++) sums = add_sums(sums, read_bin(&s, bin));
    run_sums[LANE] = sums;
    SYNC();
    Sums below = no_sums(), present = no_sums();
    for (u32 lane = 0; lane < lanes; lane++) {
        if (lane == LANE) below = present;
        present = add_sums(present, run_sums[lane]);
    }

    // Each bin's rows are rounded by themselves, so they need a second scan.
    f64 rows = 0.0, counted = 0.0;
    sums = below;
    for (u32 bin = first; bin < end; bin++) {
        Sums next = add_sums(sums, read_bin(&s, bin));
        rows += rows_between(&s, sums, next);
        sums = next;
    }
    run_rows[LANE] = rows;
    SYNC();
    for (u32 lane = 0; lane < lanes; lane++) {
        if (lane == LANE) rows = counted;
        counted += run_rows[lane];
    }

    // What the left side holds besides its bins, when missing values go left and right.
    bool has_missing_bin = s.feature.missing_bin != NONE, has_missing = false;
    Sums missing = has_missing_bin ? subtract_sums(s.leaf.sums, present) : no_sums();
    f64 extra_if_left = s.whole.rows - counted, extra_if_right = 0.0;
    if (s.feature.infers_first_bin && tree.needs_counts)
        extra_if_right = extra_if_left - rows_between(&s, no_sums(), missing);
    for (u32 i = 0; i < SUMS_LEN; i++) has_missing |= missing.values[i] != 0.0;
    bool both_ways = has_missing_bin &&
                     (has_missing || (tree.needs_counts && extra_if_left != extra_if_right));

    // The preferred direction wins ties. Within one, the highest threshold wins if missing values
    // go left, and otherwise the lowest.
    Best best = no_split(&s);
    for (u32 bin = first; bin < end && bin + 1 < bins; bin++) {
        Sums next = add_sums(below, read_bin(&s, bin));
        rows += rows_between(&s, below, next);
        below = next;
        for (u32 scan = 0; scan <= (u32)both_ways; scan++) {
            bool left = scan == s.feature.prefers_missing_right;
            try_threshold(&s, &best, left ? add_sums(below, missing) : below,
                          rows + (left ? extra_if_left : extra_if_right), left,
                          scan * bins + (left ? bins - 1 - bin : bin));
        }
    }
    bests[LANE] = best;
    SYNC();
    if (LANE != 0) return;
    Candidate found = finish_search(&s, tree.regulariser, bests, lanes);
    u32 scan = found.threshold >= bins, place = found.threshold - scan * bins;
    found.missing_left = scan == s.feature.prefers_missing_right;
    found.threshold = found.missing_left ? bins - 1 - place : place;
    candidates[(u64)s.number * tree.num_features + s.feature.position] = found;
}
