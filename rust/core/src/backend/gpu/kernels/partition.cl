// Moving a leaf's rows to its children. Each group takes a tile of rows.
//
// Sums are exact, so the order of a leaf's rows is free. Groups claim their places with one atomic
// each, and need no second pass. A tile's rows stay together, which keeps later reads coalesced.

#define LANE_ROWS (TILE / LANES)

// The job that a group works for, in the partitioning or the building of histograms.
FUNCTION u32 job_of(GLOBAL const Job *jobs, u32 num_jobs, u32 stage, u32 group) {
    u32 low = 0, high = num_jobs;
    while (high - low > 1) {
        u32 middle = (low + high) / 2;
        if (jobs[middle].first_group[stage] <= group) low = middle;
        else high = middle;
    }
    return low;
}

// Writes each lane's `count` rows to `out`: those that go left from its front, and the others from
// its back. `placed` counts each side's rows over all groups.
FUNCTION void place_rows(const u32 *rows, u32 count, u32 right_bits, LOCAL u32 *starts,
                         GLOBAL u32 *placed, GLOBAL u32 *out, u32 out_len) {
    u32 places[LANE_ROWS];
    if (LANE < 2) starts[LANE] = 0;
    SYNC();
    for (u32 i = 0; i < count; i++) places[i] = ATOMIC_ADD(&starts[right_bits >> i & 1], 1u);
    SYNC();
    if (LANE < 2) starts[LANE] = ATOMIC_ADD(&placed[LANE], starts[LANE]);
    SYNC();
    for (u32 i = 0; i < count; i++) {
        u32 side = right_bits >> i & 1, place = starts[side] + places[i];
        out[side ? out_len - 1 - place : place] = rows[i];
    }
}

KERNEL(LANES) partition_rows(Tree tree, GLOBAL Job *jobs, u32 num_jobs, GLOBAL const u64 *bins,
                             GLOBAL const u64 *sets, GLOBAL u32 *order) {
    SHARED u32 starts[2];
    GLOBAL Job *job = &jobs[job_of(jobs, num_jobs, PARTITION_STAGE, GROUP)];
    Rule rule = job->rule;
    u32 first = (GROUP - job->first_group[PARTITION_STAGE]) * TILE;
    u32 rows[LANE_ROWS], count = 0, right_bits = 0;
    for (u32 at = first + LANE; at < min(first + TILE, job->rows); at += LANES, count++) {
        rows[count] = order[job->source + at];
        right_bits |= (u32)!goes_left(rule, rows[count], tree.rows, bins, sets) << count;
    }
    place_rows(rows, count, right_bits, starts, job->placed, order + job->target, job->rows);
}

// Which child has its histogram built from rows. The root is a job's only child.
FUNCTION u32 smaller_child(GLOBAL const Job *job) {
    return job->num_children == 2 && job->placed[0] >= job->placed[1];
}
