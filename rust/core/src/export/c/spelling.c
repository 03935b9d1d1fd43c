static int is_word(const char *text, const char *end, const char *word) {
    while (text < end && *word != '\0' && (*text | 0x20) == *word) text++, word++;
    return text == end && *word == '\0';
}

/* The number that a text spells, or NaN. strtod reads the locale's decimal mark, so it is given the
 * digits alone and an exponent. */
static double spelled_number(const char *text, int ignores_padding) {
    char digits[128];
    const char *end;
    size_t length = 0;
    int has_point = 0, exponent = 0, unit;
    if (text == NULL) return (double)NAN;
    end = text + strlen(text);
    if (ignores_padding) trim(&text, &end);
    if (is_word(text, end, "true")) return 1;
    if (is_word(text, end, "false")) return 0;
    if (text == end || end - text > 100) return (double)NAN;
    digits[length++] = *text == '-' ? '-' : '+';
    for (text += *text == '-' || *text == '+'; text < end; text++) {
        if (*text == '.' && !has_point) {
            has_point = 1;
        } else if (*text >= '0' && *text <= '9') {
            digits[length++] = *text;
            exponent -= has_point;
        } else {
            break;
        }
    }
    if (length == 1) return (double)NAN;
    if (text < end) {
        const char *first = text + 1 + (text[1] == '-' || text[1] == '+');
        size_t size = strspn(first, "0123456789");
        int is_exponent = (*text | 0x20) == 'e' && size > 0 && size <= 3 && first + size == end;
        if (!is_exponent) return (double)NAN;
        exponent += atoi(text + 1);
    }
    digits[length++] = 'e';
    digits[length++] = exponent < 0 ? '-' : '+';
    for (unit = 1000; unit > 0; unit /= 10) {
        digits[length++] = (char)('0' + abs(exponent) / unit % 10);
    }
    digits[length] = '\0';
    return strtod(digits, NULL);
}
