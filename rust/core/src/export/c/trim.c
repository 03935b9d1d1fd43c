/* Moves both ends of a text past its padding. */
static void trim(const char **start, const char **end) {
    size_t space = 0;
    while (space < sizeof padding / sizeof *padding) {
        size_t size = strlen(padding[space]);
        int fits = (size_t)(*end - *start) >= size;
        if (fits && memcmp(*start, padding[space], size) == 0) {
            *start += size;
            space = 0;
        } else if (fits && memcmp(*end - size, padding[space], size) == 0) {
            *end -= size;
            space = 0;
        } else {
            space++;
        }
    }
}
