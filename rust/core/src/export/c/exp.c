static double power_of_two(int exponent) {
    uint64_t bits = (uint64_t)(exponent + 1023) << 52;
    double power;
    memcpy(&power, &bits, sizeof power);
    return power;
}

/* The exponential that leafwise predicts with, so that the bits are the same. */
static double exponential(double x) {
    static const double factorials[] = {2,     6,      24,      120,      720,       5040,
                                        40320, 362880, 3628800, 39916800, 479001600, 6227020800.0};
    double twos, rest, even, odd, fraction;
    int term;
    if (isnan(x)) return x;
    x = x < -746 ? -746 : x > 710 ? 710 : x;
    /* Adding 1.5 * 2^52 rounds to a whole number. */
    twos = x * 1.4426950408889634 + 6755399441055744.0;
    twos -= 6755399441055744.0;
    rest = (x - twos * 0.6931467056274414) - twos * 4.7493250390316726e-7;
    even = odd = 0;
    for (term = 10; term >= 0; term -= 2) {
        even = even * (rest * rest) + 1 / factorials[term];
        odd = odd * (rest * rest) + 1 / factorials[term + 1];
    }
    fraction = 1 + (rest + rest * rest * (even + odd * rest));
    return fraction * power_of_two((int)twos / 2) * power_of_two((int)twos - (int)twos / 2);
}
