// The area under the ROC curve: a stable merge sort from the highest score down, and then the sweep
// of metric/curve.rs.

KERNEL(LANES) list_scores(GLOBAL const f64 *scores, GLOBAL const u32 *kept, u32 rows, u32 all_rows,
                          GLOBAL const float2 *masses, GLOBAL Entry *entries) {
    FOR_EACH(at, rows) {
        Entry entry = {scores[rows < all_rows ? kept[at] : at], masses[at].x, masses[at].y};
        entries[at] = entry;
    }
}

// Merges each pair of sorted runs. An entry's place is its own in its run, plus the number of the
// other run's entries that go before it.
KERNEL(LANES) merge_runs(GLOBAL const Entry *entries, u32 rows, u32 run, GLOBAL Entry *merged) {
    FOR_EACH(at, rows) {
        Entry entry = entries[at];
        u32 index = (u32)at / run, other = min((index ^ 1) * run, rows);
        u32 low = other, high = min(other + run, rows);
        while (low < high) {
            u32 middle = low + (high - low) / 2;
            f64 score = entries[middle].score;
            if (score > entry.score || (score == entry.score && index % 2 == 1)) low = middle + 1;
            else high = middle;
        }
        merged[at - index % 2 * run + (low - other)] = entry;
    }
}

// Each lane sweeps one span of the sorted entries.
KERNEL(LANES) sweep_spans(GLOBAL const Entry *entries, u32 rows, u32 count, GLOBAL Span *spans) {
    FOR_EACH(index, count) {
        Span span = {{0.0}};
        for (u64 at = index * rows / count; at < (index + 1) * rows / count; at++) {
            Entry entry = entries[at];
            if (at == 0 || entry.score != entries[at - 1].score) {
                span.area += span.last[1] * (span.middle[0] + 0.5 * span.last[0]);
                for (u32 i = 0; i < 2; i++) span.middle[i] += span.last[i], span.last[i] = 0.0;
                span.starts_group = 1;
            }
            if (span.starts_group) span.last[0] += entry.positive, span.last[1] += entry.negative;
            else span.first[0] += entry.positive, span.first[1] += entry.negative;
        }
        spans[index] = span;
    }
}
