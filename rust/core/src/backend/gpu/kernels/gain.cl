// A leaf's output and its gain: tree/gain.rs, operation for operation.

typedef struct {
    f64 gradient, hessian, rows;
} Side;

FUNCTION f64 clip(f64 value, f64 limit) { return at_most(at_least(value, -limit), limit); }

FUNCTION f64 shrunk(Regulariser r, f64 gradient) {
    return r.l1 > 0.0 ? gradient - clip(gradient, r.l1) : gradient;
}

FUNCTION f64 output_of(Regulariser r, Side side, f64 parent) {
    f64 output = 0.0 - shrunk(r, side.gradient) / (side.hessian + r.l2);
    if (r.max_step > 0.0) output = clip(output, r.max_step);
    if (r.smoothing > 0.0) {
        f64 weight = side.rows / r.smoothing, total = weight + 1.0;
        output = output * weight / total + parent / total;
    }
    return output;
}

FUNCTION f64 bounded_output(Regulariser r, Side side, Leaf parent) {
    return at_most(at_least(output_of(r, side, parent.output), parent.bounds[0]), parent.bounds[1]);
}

FUNCTION f64 gain_at(Regulariser r, Side side, f64 output) {
    f64 linear = 2.0 * shrunk(r, side.gradient) * output;
    return 0.0 - (linear + (side.hessian + r.l2) * output * output);
}

FUNCTION f64 gain_of(Regulariser r, Side side, f64 parent) {
    if (r.max_step > 0.0 || r.smoothing > 0.0) return gain_at(r, side, output_of(r, side, parent));
    f64 gradient = shrunk(r, side.gradient);
    return gradient * gradient / (side.hessian + r.l2);
}

FUNCTION f64 split_gain(Regulariser r, Side left, Side right, Leaf parent, i32 direction) {
    if (!r.is_bounded) return gain_of(r, left, parent.output) + gain_of(r, right, parent.output);
    f64 left_output = bounded_output(r, left, parent);
    f64 right_output = bounded_output(r, right, parent);
    if ((right_output - left_output) * direction < 0.0) return -INFINITE;
    return gain_at(r, left, left_output) + gain_at(r, right, right_output);
}
