/* For numbers within 2^53. */
static double round_down(double x) {
    double whole = isnan(x) ? x : (double)(int64_t)x;
    return whole > x ? whole - 1 : whole;
}
