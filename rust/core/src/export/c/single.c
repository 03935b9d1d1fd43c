/* Some optimisers drop the two conversions unless the number goes through memory. */
static double single(double x) {
    volatile float rounded = (float)x;
    return (double)rounded;
}
