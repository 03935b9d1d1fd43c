// Histograms, in whole steps of the grid. A slot holds one leaf's: for each layer and bin, a
// gradient and a hessian. A flag for each slot and feature says whether to search the feature.

FUNCTION u64 slot_len(Tree tree) { return (u64)2 * tree.num_layers * tree.num_bins; }

// Empties each smaller child's slot, and gives it its parent's flags.
KERNEL(LANES) clear_histograms(Tree tree, GLOBAL const Job *jobs, u32 num_jobs,
                               GLOBAL i64 *histograms, GLOBAL u8 *flags) {
    FOR_EACH(index, num_jobs * slot_len(tree)) {
        GLOBAL const Job *job = &jobs[index / slot_len(tree)];
        u64 at = index % slot_len(tree), smaller = job->slots[0], larger = job->slots[1];
        if (job->num_children == 0) continue;
        histograms[smaller * slot_len(tree) + at] = 0;
        if (at < tree.num_features)
            flags[smaller * tree.num_features + at] = flags[larger * tree.num_features + at];
    }
}

// Each group sums one layer of one word of features, over a part of a smaller child's rows. It
// does so in local memory, unless the word is one feature with too many bins for that. Groups with
// the same rows are neighbours, so that they share them in the cache.
KERNEL(LANES) build_histograms(Tree tree, GLOBAL const Job *jobs, u32 num_jobs,
                               GLOBAL const Word *words, GLOBAL const u64 *bins,
                               GLOBAL const u32 *order, GLOBAL const float2 *pairs,
                               GLOBAL i64 *histograms) {
    // The low halves of the gradients and of the hessians, and then their high halves.
    SHARED u32 halves[4 * LOCAL_BINS];
    Word word = words[GROUP % tree.num_words];
    u32 layer = GROUP / tree.num_words % tree.num_layers;
    u32 part = GROUP / tree.num_words / tree.num_layers;
    GLOBAL const Job *job = &jobs[job_of(jobs, num_jobs, HISTOGRAM_STAGE, part)];
    part -= job->first_group[HISTOGRAM_STAGE];

    u32 child = smaller_child(job), rows = job->placed[child];
    u32 part_rows = max(TILE, (rows + job->num_parts - 1) / job->num_parts);
    u32 first = min(part * part_rows, rows), end = min(first + part_rows, rows);
    GLOBAL const u32 *own_rows = order + job->target + child * job->placed[0];
    GLOBAL const u64 *column = bins + (u64)word.index * tree.rows;
    GLOBAL i64 *out = histograms + job->slots[0] * slot_len(tree) +
                      2 * ((u64)layer * tree.num_bins + word.first_bin);
    bool is_local = word.bits <= LOCAL_BITS;
    bool counts_rows = tree.counts_rows && layer == tree.num_layers - 1;
    u32 local_bins = is_local && first < end ? word.count << word.bits : 0;

    for (u32 bin = LANE; bin < local_bins; bin += LANES)
        for (u32 plane = 0; plane < 4; plane++) halves[plane * LOCAL_BINS + bin] = 0;
    SYNC();
    // Lanes start at different features, so that fewer of them meet in one bin.
    u32 field = LANE % word.count, mask = ~(~0u << word.bits);
    for (u32 at = first + LANE; at < end; at += LANES) {
        u32 row = own_rows[at];
        u64 packed = column[row];
        float2 pair = pairs[tree.first_pair + row];
        i64 gradient = counts_rows ? 0 : in_steps(pair.x, tree.scales[0], tree.steps, layer);
        i64 hessian = counts_rows ? 1 : in_steps(pair.y, tree.scales[1], tree.steps, layer);
        if (!is_local) {
            add_to_global(&out[2 * packed], gradient);
            add_to_global(&out[2 * packed + 1], hessian);
            continue;
        }
        for (u32 left = word.count; left > 0; left--) {
            u32 bin = field << word.bits | ((u32)(packed >> field * word.bits) & mask);
            if (word.used >> field & 1) {
                add_to_local(&halves[bin], 2 * LOCAL_BINS, gradient);
                add_to_local(&halves[LOCAL_BINS + bin], 2 * LOCAL_BINS, hessian);
            }
            field = field + 1 == word.count ? 0 : field + 1;
        }
    }
    SYNC();
    for (u32 at = LANE; at < 2 * local_bins; at += LANES)
        add_to_global(&out[at], read_local(&halves[at % 2 * LOCAL_BINS + at / 2], 2 * LOCAL_BINS));
}

// Turns each parent's histogram into its larger child's.
KERNEL(LANES) subtract_histograms(Tree tree, GLOBAL const Job *jobs, u32 num_jobs,
                                  GLOBAL i64 *histograms) {
    FOR_EACH(index, num_jobs * slot_len(tree)) {
        GLOBAL const Job *job = &jobs[index / slot_len(tree)];
        GLOBAL i64 *cell = histograms + index % slot_len(tree);
        if (job->num_children == 2)
            cell[job->slots[1] * slot_len(tree)] -= cell[job->slots[0] * slot_len(tree)];
    }
}
