/* A model exported by leafwise. It is C99, needs no library but C's own, and keeps no state.
 *
 *     void model_predict(const double *numbers, const char *const *labels, double *out);
 *
 * predicts one row, and writes {num_outputs} value(s) to `out`. Both arrays have a place for each
 * of the {num_columns} columns, and each column is read from one of them:
 *
{columns} *
 * A missing number is NAN. Labels are UTF-8, and a missing one is NULL. An array that no column is
 * read from may itself be NULL. To name the function otherwise, define MODEL_PREDICT.
 */

#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#if defined(__FAST_MATH__) || (defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__)
#error "missing values are NaN, so this file must be compiled without -ffast-math"
#endif

/* A fused multiply-add would round differently from training. */
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC optimize("fp-contract=off")
#elif !defined(_MSC_VER)
#pragma STDC FP_CONTRACT OFF
#endif

#define MODEL_NUM_COLUMNS {num_columns}
#define MODEL_NUM_OUTPUTS {num_outputs}
#ifndef MODEL_PREDICT
#define MODEL_PREDICT model_predict
#endif

#ifdef __cplusplus
extern "C"
#endif
void MODEL_PREDICT(const double *numbers, const char *const *labels, double *out);
