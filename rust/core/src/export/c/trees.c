/* A root or a child is the index of a split, or -1 less the index of a leaf. */
struct split {
    double threshold; /* Or, if there are categories, the index of the first. */
    int32_t value;
    int32_t num_categories;
    int32_t children[3]; /* Left, right, and that of a missing value. */
};

/* A linear leaf's terms follow its constant, which is at `first_term`. */
struct leaf {
    double value;
    int32_t first_term, num_terms;
};

struct term {
    double factor;
    int32_t value;
};

static int is_among(double code, const int32_t *categories, int32_t count) {
    while (count > 1) {
        int32_t half = count / 2;
        categories += categories[half] <= code ? half : 0;
        count -= half;
    }
    return *categories == code;
}

static double leaf_output(const struct leaf *leaf, const struct term *terms, const double *v) {
    double output;
    int32_t term;
    if (leaf->num_terms == 0) return leaf->value;
    terms += leaf->first_term;
    output = terms[0].factor;
    for (term = 1; term <= leaf->num_terms; term++) {
        if (isnan(v[terms[term].value])) return leaf->value;
        output += terms[term].factor * v[terms[term].value];
    }
    return output;
}

/* Several trees are walked in turn, a split at a time, so that their waits for memory overlap. */
static double add_trees(double sum, const double *v, int32_t count, const int32_t *roots,
                        const struct split *splits, const int32_t *categories,
                        const struct leaf *leaves, const struct term *terms) {
    enum { TOGETHER = 64 };
    int32_t places[TOGETHER], open[TOGETHER], first, tree;
    for (first = 0; first < count; first += TOGETHER) {
        int32_t size = count - first < TOGETHER ? count - first : (int32_t)TOGETHER, num_open = 0;
        for (tree = 0; tree < size; tree++) {
            places[tree] = roots[first + tree];
            open[num_open] = tree;
            num_open += places[tree] >= 0;
        }
        while (num_open > 0) {
            int32_t turn, turns = num_open;
            for (turn = num_open = 0; turn < turns; turn++) {
                const struct split *split = &splits[places[tree = open[turn]]];
                double x = v[split->value];
                int goes_left = split->num_categories == 0
                    ? x <= split->threshold
                    : is_among(x, categories + (int32_t)split->threshold, split->num_categories);
                places[tree] = split->children[!goes_left + !!isnan(x)];
                open[num_open] = tree;
                num_open += places[tree] >= 0;
            }
        }
        for (tree = 0; tree < size; tree++) {
            sum += leaf_output(&leaves[-1 - places[tree]], terms, v);
        }
    }
    return sum;
}
