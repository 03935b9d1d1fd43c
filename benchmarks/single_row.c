/*
 * Times one row at a time from C, in whichever lib_lightgbm it is linked with.
 *
 * usage: single_row MODEL ROWS_FILE NUM_ROWS fast|plain
 * ROWS_FILE holds doubles, row after row. It prints the least seconds a row over several passes,
 * and the sum of the predictions.
 */

#include <LightGBM/c_api.h>
#include <stdlib.h>
#include <time.h>

enum { PASSES = 7, MAX_OUTPUTS = 64 };

static void check(int status) {
  if (status != 0) {
    fprintf(stderr, "%s\n", LGBM_GetLastError());
    exit(EXIT_FAILURE);
  }
}

static double now(void) {
  struct timespec time;
  timespec_get(&time, TIME_UTC);
  return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

int main(int argc, char **argv) {
  if (argc != 5) return EXIT_FAILURE;
  const char *parameters = "num_threads=1 verbosity=-1";
  size_t num_rows = strtoul(argv[3], NULL, 10);
  int is_fast = strcmp(argv[4], "fast") == 0, rounds, columns;
  BoosterHandle booster;
  FastConfigHandle fast;
  check(LGBM_BoosterCreateFromModelfile(argv[1], &rounds, &booster));
  check(LGBM_BoosterGetNumFeature(booster, &columns));
  check(LGBM_BoosterPredictForMatSingleRowFastInit(booster, C_API_PREDICT_NORMAL, 0, -1,
                                                   C_API_DTYPE_FLOAT64, columns, parameters, &fast));
  double *rows = calloc(num_rows, columns * sizeof *rows);
  FILE *file = fopen(argv[2], "rb");
  if (!rows || !file || fread(rows, columns * sizeof *rows, num_rows, file) != num_rows) {
    return EXIT_FAILURE;
  }

  double best = 1e300, total = 0;
  for (int pass = 0; pass < PASSES; pass++) {
    double start = now(), result[MAX_OUTPUTS];
    int64_t count;
    total = 0;
    for (const double *row = rows; row < rows + num_rows * columns; row += columns) {
      check(is_fast ? LGBM_BoosterPredictForMatSingleRowFast(fast, row, &count, result)
                    : LGBM_BoosterPredictForMatSingleRow(booster, row, C_API_DTYPE_FLOAT64, columns,
                                                         1, C_API_PREDICT_NORMAL, 0, -1, parameters,
                                                         &count, result));
      total += result[0];
    }
    double seconds = now() - start;
    if (seconds < best) best = seconds;
  }
  printf("%.17g %.17g\n", best / (double)num_rows, total);
  return EXIT_SUCCESS;
}
