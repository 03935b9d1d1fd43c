/* The logarithm that leafwise predicts with, for numbers from 1 to 2. */
static double logarithm(double x) {
    double twos = x >= 1.4142135623730951 ? 1 : 0;
    double f = x / (twos + 1) - 1, s = f / (2 + f), square = s * s, half_square = 0.5 * f * f;
    double even = 0, odd = 0, tail;
    int term;
    for (term = 8; term >= 0; term -= 2) {
        even = even * (square * square) + 2.0 / (2 * term + 3);
        odd = odd * (square * square) + 2.0 / (2 * term + 5);
    }
    tail = s * (half_square + square * (even + odd * square)) + twos * 4.7493250390316726e-7;
    return twos * 0.6931467056274414 + (f - (half_square - tail));
}
