// What the searches of numerical and categorical features share. Each group searches one feature
// of one child, and `choose_splits` then takes each child's best feature.

FUNCTION Sums add_sums(Sums a, Sums b) {
    for (u32 i = 0; i < SUMS_LEN; i++) a.values[i] += b.values[i];
    return a;
}

FUNCTION Sums subtract_sums(Sums a, Sums b) {
    for (u32 i = 0; i < SUMS_LEN; i++) a.values[i] -= b.values[i];
    return a;
}

FUNCTION Sums no_sums(void) {
    Sums sums = {{0.0}};
    return sums;
}

FUNCTION f64 hessian_of(Sums sums) { return sums.values[1] + sums.values[3]; }

FUNCTION Side side_of(Sums sums, f64 rows) {
    Side side = {sums.values[0] + sums.values[2], hessian_of(sums), rows};
    return side;
}

// One feature of one leaf. The last three fields are the `Totals` of tree/query.rs.
typedef struct {
    Tree tree;
    Feature feature;
    Leaf leaf;
    // The child's number among all the jobs' children.
    u32 number;
    // Zero if there is nothing to search. Every lane must still reach every barrier.
    u32 num_bins;
    GLOBAL const i64 *histogram;
    GLOBAL u8 *flag;
    Side whole;
    f64 rows_per_hessian, gain_to_beat;
} Search;

FUNCTION Search start_search(Tree tree, GLOBAL const Job *jobs, GLOBAL const Feature *features,
                             u32 count, GLOBAL const i64 *histograms, GLOBAL u8 *flags) {
    Search s;
    s.tree = tree;
    s.feature = features[GROUP % count];
    s.number = GROUP / count;
    GLOBAL const Job *job = &jobs[s.number / 2];
    u32 child = s.number % 2;
    u64 slot = job->slots[child != smaller_child(job)];
    s.leaf = job->children[child];
    s.histogram = histograms + slot * slot_len(tree) + 2 * (u64)s.feature.first_bin;
    s.flag = &flags[slot * tree.num_features + s.feature.position];
    s.whole = side_of(s.leaf.sums, job->placed[child]);
    s.whole.hessian += 2.0 * EPSILON;
    bool is_wanted = child < job->num_children && s.whole.rows >= 2.0 * tree.min_rows && *s.flag;
    s.num_bins = is_wanted ? s.feature.num_bins : 0;
    s.rows_per_hessian = s.whole.rows / s.whole.hessian * (1.0 + DOUBLE_EPSILON);
    bool is_at_output = tree.bounds_parent_gain ||
                        (s.feature.is_categorical && tree.regulariser.smoothing > 0.0);
    s.gain_to_beat = (is_at_output ? gain_at(tree.regulariser, s.whole, s.leaf.output)
                                   : gain_of(tree.regulariser, s.whole, s.leaf.output)) +
                     tree.min_gain;
    return s;
}

// One bin's sums. The missing bin reads as empty.
FUNCTION Sums read_bin(const Search *s, u32 bin) {
    Sums sums = no_sums();
    if (bin == s->feature.missing_bin) return sums;
    GLOBAL const i64 *cell = s->histogram + 2 * (u64)bin;
    u64 layer_len = 2 * (u64)s->tree.num_bins;
    for (u32 i = 0; i < 2; i++) {
        sums.values[i] = cell[i] * s->tree.grid[0][i];
        if (s->tree.has_remainder) sums.values[2 + i] = cell[layer_len + i] * s->tree.grid[1][i];
    }
    if (s->tree.counts_rows) sums.values[5] = cell[(s->tree.num_layers - 1) * layer_len + 1];
    return sums;
}

// The rows between two running sums: counted, or else estimated from their hessians.
FUNCTION f64 rows_between(const Search *s, Sums before, Sums after) {
    if (s->tree.counts_rows) return after.values[5] - before.values[5];
    return rint((hessian_of(after) - hessian_of(before)) * s->rows_per_hessian);
}

// The best split that a lane has seen. Of equal gains, the lower rank wins.
typedef struct {
    f64 gain;
    u32 rank;
    // Whether any split left enough on both sides.
    u32 is_possible;
    Sums left_sums;
    Side left, right;
} Best;

FUNCTION Best no_split(const Search *s) {
    Best best = {s->gain_to_beat, 0, 0, no_sums(), s->whole, s->whole};
    return best;
}

FUNCTION void offer(Best *best, Best other) {
    u32 is_possible = best->is_possible | other.is_possible;
    if (other.gain > best->gain || (other.gain == best->gain && other.rank < best->rank))
        *best = other;
    best->is_possible = is_possible;
}

// Takes the best of the first `lanes` lanes, and drops the feature if the leaf's descendants can
// skip it. The caller turns the rank in `threshold` into a condition.
FUNCTION Candidate finish_search(const Search *s, Regulariser r, LOCAL const Best *all, u32 lanes) {
    Best best = no_split(s);
    for (u32 lane = 0; lane < lanes; lane++) offer(&best, all[lane]);
    Candidate found = {best.gain - s->gain_to_beat, best.left_sums};
    found.is_found = best.gain > s->gain_to_beat;
    found.outputs[0] = bounded_output(r, best.left, s->leaf);
    found.outputs[1] = bounded_output(r, best.right, s->leaf);
    found.feature = s->feature.position;
    found.threshold = best.rank;
    if (s->num_bins > 0 && !found.is_found && (s->tree.drops_weak_features || !best.is_possible))
        *s->flag = 0;
    return found;
}

FUNCTION bool beats(f64 gain, u32 feature, f64 other_gain, u32 other_feature) {
    return gain > other_gain || (gain == other_gain && feature < other_feature);
}

// Writes a record for each child: its best candidate after the penalties of `LeafQuery::offer`,
// and then that candidate's categories. The first list in `allowed` is the smaller child's.
KERNEL(SEARCH_LANES) choose_splits(Tree tree, GLOBAL const Job *jobs,
                                   GLOBAL const Feature *features, u32 count,
                                   GLOBAL const u8 *allowed, GLOBAL const Candidate *candidates,
                                   GLOBAL const u32 *ranked, GLOBAL u8 *records, u32 record_len) {
    SHARED f64 gains[SEARCH_LANES];
    SHARED u32 positions[SEARCH_LANES];
    GLOBAL const Job *job = &jobs[GROUP / 2];
    u32 child = GROUP % 2, best = NONE;
    f64 best_gain = -INFINITE;
    candidates += (u64)GROUP * tree.num_features;
    u64 list = (u64)(GROUP ^ smaller_child(job)) * tree.num_features;
    for (u32 at = LANE; at < count && child < job->num_children; at += SEARCH_LANES) {
        u32 position = features[at].position;
        if (!candidates[position].is_found) continue;
        if (job->has_allowed && !allowed[list + position]) continue;
        f64 gain = candidates[position].gain * features[at].gain_factor;
        if (features[at].monotone != 0) gain *= job->children[child].monotone_discount;
        if (beats(gain, position, best_gain, best)) best_gain = gain, best = position;
    }
    gains[LANE] = best_gain, positions[LANE] = best;
    SYNC();
    if (LANE != 0) return;
    for (u32 lane = 1; lane < min(count, SEARCH_LANES); lane++)
        if (beats(gains[lane], positions[lane], best_gain, best))
            best_gain = gains[lane], best = positions[lane];
    Candidate found = {0.0};
    if (best != NONE) found = candidates[best];
    found.leaf_rows = job->placed[child];
    GLOBAL Candidate *record = (GLOBAL Candidate *)(records + (u64)GROUP * record_len);
    *record = found;
    for (u32 at = 0; at < found.num_categories; at++)
        ((GLOBAL u32 *)(record + 1))[at] = ranked[found.first_category + at];
}
