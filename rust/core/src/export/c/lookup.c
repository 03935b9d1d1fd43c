struct entry {
    double key, value;
};

static double look_up(double key, const struct entry *entries, size_t count, double otherwise) {
    while (count > 1) {
        size_t half = count / 2;
        entries += entries[half].key <= key ? half : 0;
        count -= half;
    }
    return entries->key == key ? entries->value : otherwise;
}
