struct replacement {
    const char *letter, *fold;
};

static int compare_replacement(const void *text, const void *replacement) {
    const char *letter = ((const struct replacement *)replacement)->letter;
    return strncmp((const char *)text, letter, strlen(letter));
}

/* As find_label, but ignoring padding, letter case and the Unicode form of accents. */
static double find_folded(const char *text, const struct replacement *replacements,
                          size_t num_replacements, const struct label *labels, size_t count) {
    char folded[FOLDED_SIZE];
    const char *end = text + strlen(text);
    size_t length = 0;
    trim(&text, &end);
    while (text < end) {
        const struct replacement *found = NULL;
        size_t size;
        if (num_replacements > 0) {
            found = (const struct replacement *)bsearch(text, replacements, num_replacements,
                                                        sizeof *found, compare_replacement);
        }
        size = found == NULL ? 1 : strlen(found->fold);
        if (length + size >= FOLDED_SIZE) return -1;
        memcpy(folded + length, found == NULL ? text : found->fold, size);
        length += size;
        text += found == NULL ? 1 : strlen(found->letter);
    }
    folded[length] = '\0';
    return find_label(folded, labels, count);
}
