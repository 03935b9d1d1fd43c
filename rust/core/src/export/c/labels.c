struct label {
    const char *text;
    int32_t code;
};

static int compare_label(const void *text, const void *label) {
    return strcmp((const char *)text, ((const struct label *)label)->text);
}

/* The label's code, -1 if it is unknown, or NaN if it is missing. */
static double find_label(const char *text, const struct label *labels, size_t count) {
    const struct label *found;
    if (text == NULL) return (double)NAN;
    found = (const struct label *)bsearch(text, labels, count, sizeof *labels, compare_label);
    return found == NULL ? -1 : found->code;
}
