/*
 * Trains a model and predicts with it, for instructions.py. A call of getppid ends each stage:
 * reading, training, batch prediction, single rows and SHAP.
 *
 * usage: instructions_job DATA_FILE NUM_ROWS NUM_COLUMNS ROUNDS PARAMETERS RESULTS_FILE
 * DATA_FILE holds floats: the rows one after another, and then the labels. RESULTS_FILE gets every
 * prediction.
 */

#include <LightGBM/c_api.h>
#include <stdlib.h>
#include <unistd.h>

enum { SINGLE_ROWS = 1000, SHAP_ROWS = 256 };

static void check(int status) {
  if (status != 0) {
    fprintf(stderr, "%s\n", LGBM_GetLastError());
    exit(EXIT_FAILURE);
  }
}

/* Predicts `count` rows, `batch` at a time. */
static void predict(BoosterHandle booster, const float *rows, int count, int columns, int batch,
                    int kind, FILE *results) {
  int64_t length;
  check(LGBM_BoosterCalcNumPredict(booster, batch, kind, 0, -1, &length));
  double *out = malloc(length * sizeof *out);
  if (!out) exit(EXIT_FAILURE);
  for (size_t first = 0; first < (size_t)count; first += batch) {
    check(LGBM_BoosterPredictForMat(booster, rows + first * columns, C_API_DTYPE_FLOAT32, batch,
                                    columns, 1, kind, 0, -1, "num_threads=1", &length, out));
    fwrite(out, sizeof *out, length, results);
  }
  free(out);
  getppid();
}

int main(int argc, char **argv) {
  if (argc != 7) return EXIT_FAILURE;
  int count = atoi(argv[2]), columns = atoi(argv[3]), rounds = atoi(argv[4]), is_finished;
  const char *parameters = argv[5];
  size_t cells = (size_t)count * columns;
  float *rows = malloc((cells + count) * sizeof *rows);
  FILE *data = fopen(argv[1], "rb"), *results = fopen(argv[6], "wb");
  if (!rows || !data || !results || fread(rows, (cells + count) * sizeof *rows, 1, data) != 1) {
    return EXIT_FAILURE;
  }
  getppid();

  DatasetHandle dataset;
  BoosterHandle booster;
  check(LGBM_DatasetCreateFromMat(rows, C_API_DTYPE_FLOAT32, count, columns, 1, parameters, NULL,
                                  &dataset));
  check(LGBM_DatasetSetField(dataset, "label", rows + cells, count, C_API_DTYPE_FLOAT32));
  check(LGBM_BoosterCreate(dataset, parameters, &booster));
  while (rounds-- > 0) check(LGBM_BoosterUpdateOneIter(booster, &is_finished));
  getppid();

  predict(booster, rows, count, columns, count, C_API_PREDICT_NORMAL, results);
  predict(booster, rows, SINGLE_ROWS, columns, 1, C_API_PREDICT_NORMAL, results);
  predict(booster, rows, SHAP_ROWS, columns, SHAP_ROWS, C_API_PREDICT_CONTRIB, results);
  return fclose(results) ? EXIT_FAILURE : EXIT_SUCCESS;
}
