/*
 * Trains a model on rows with text labels, saves it, loads it, and serves it one row at a time.
 *
 *   make c-library
 *   cc examples/train_and_predict.c -I build/c/include -L build/c/lib -l_lightgbm \
 *      -Wl,-rpath,build/c/lib -o train_and_predict
 *   ./train_and_predict model.txt
 */

#include <LightGBM/c_api.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { ROWS = 600, VALID_ROWS = 100, COLUMNS = 2, ROUNDS = 40 };

static const char *NAMES[COLUMNS] = {"area", "city"};
static const char *const CITIES[] = {"Lima", "Oslo", "Pune"};
static const double PRICE_PER_METRE[] = {2.0, 9.0, 1.0};

static void check(int status) {
  if (status != 0) {
    fprintf(stderr, "error: %s\n", LGBM_GetLastError());
    exit(EXIT_FAILURE);
  }
}

/* Flats whose price is their area times their city's rate. */
static DatasetHandle make_flats(int rows, DatasetHandle reference) {
  struct LeafwiseCell cells[ROWS][COLUMNS];
  double prices[ROWS];
  for (int row = 0; row < rows; row++) {
    double area = 30 + row * 37 % 101;
    cells[row][0] = (struct LeafwiseCell){.number = area};
    cells[row][1] = (struct LeafwiseCell){.text = CITIES[row % 3]};
    prices[row] = area * PRICE_PER_METRE[row % 3];
  }
  DatasetHandle flats;
  check(LEAFWISE_DatasetCreateFromRows(cells[0], rows, COLUMNS, NAMES, "", reference, &flats));
  check(LGBM_DatasetSetField(flats, "label", prices, rows, C_API_DTYPE_FLOAT64));
  return flats;
}

static void train(const char *path) {
  DatasetHandle training = make_flats(ROWS, NULL), validation = make_flats(VALID_ROWS, training);
  BoosterHandle booster;
  check(LGBM_BoosterCreate(training, "objective=regression metric=l1 learning_rate=0.2", &booster));
  check(LGBM_BoosterAddValidData(booster, validation));
  for (int round = 0, is_finished = 0; round < ROUNDS && !is_finished; round++) {
    check(LGBM_BoosterUpdateOneIter(booster, &is_finished));
  }
  int count;
  double error;
  check(LGBM_BoosterGetEval(booster, 1, &count, &error));
  printf("Mean absolute error: %.2f\n", error);
  check(LGBM_BoosterSaveModel(booster, 0, -1, C_API_FEATURE_IMPORTANCE_SPLIT, path));
  check(LGBM_BoosterFree(booster));
  check(LGBM_DatasetFree(validation));
  check(LGBM_DatasetFree(training));
}

static void serve(const char *path) {
  int rounds;
  int64_t count;
  BoosterHandle booster;
  check(LGBM_BoosterCreateFromModelfile(path, &rounds, &booster));

  /* Rows as they come: a label, and a missing value. */
  const struct LeafwiseCell rows[2][COLUMNS] = {{{.number = 80}, {.text = "Oslo"}},
                                                {{.number = 80}, {.number = NAN}}};
  double prices[2];
  check(LEAFWISE_BoosterPredictForRows(booster, rows[0], 2, COLUMNS, NAMES, C_API_PREDICT_NORMAL,
                                       0, -1, "", 2, &count, prices));
  printf("Price in Oslo: %.2f\nPrice in an unknown city: %.2f\n", prices[0], prices[1]);

  /* The fast path takes numbers, so the label becomes its code. */
  FastConfigHandle fast;
  double row[COLUMNS] = {80}, price;
  check(LEAFWISE_BoosterGetCategoryCode(booster, 1, "Oslo", &row[1]));
  check(LGBM_BoosterPredictForMatSingleRowFastInit(booster, C_API_PREDICT_NORMAL, 0, -1,
                                                   C_API_DTYPE_FLOAT64, COLUMNS, "", &fast));
  check(LGBM_BoosterPredictForMatSingleRowFast(fast, row, &count, &price));
  printf("Price by the fast path: %.2f\n", price);
  check(LGBM_FastConfigFree(fast));
  check(LGBM_BoosterFree(booster));
}

int main(int argc, char **argv) {
  const char *path = argc > 1 ? argv[1] : "model.txt";
  printf("leafwise %s\n", LEAFWISE_GetVersion());
  train(path);
  serve(path);
  return EXIT_SUCCESS;
}
