#include <stdio.h>

#include <R.h>
#include <Rinternals.h>

#include <R_ext/Altrep.h>
#include <R_ext/GraphicsEngine.h>
#include <R_ext/Rdynload.h>
#ifdef _WIN32
#include <Rembedded.h>
#endif

void R_init_leafwise_extendr(DllInfo *dll);
void register_extendr_panic_hook(void);

/* A "store" is a raw vector that stands for a live Rust object. Its bytes are made only when
   something reads them, as saveRDS() does, and R then writes it as an ordinary raw vector. So a
   saved object is always current, and an unsaved one costs nothing.
   data1 is an environment in which to_bytes(handle) can run. data2 caches the result. */
static R_altrep_class_t store_class;

static SEXP store_bytes(SEXP store) {
  if (R_altrep_data2(store) == R_NilValue) {
    SEXP call = PROTECT(Rf_lang2(Rf_install("to_bytes"), Rf_install("handle")));
    R_set_altrep_data2(store, Rf_eval(call, R_altrep_data1(store)));
    UNPROTECT(1);
  }
  return R_altrep_data2(store);
}

static R_xlen_t store_length(SEXP store) { return XLENGTH(store_bytes(store)); }

static void *store_data(SEXP store, Rboolean writable) { return RAW(store_bytes(store)); }

static SEXP store_new(SEXP args) { return R_new_altrep(store_class, CADR(args), R_NilValue); }

/* The environment, or NULL for a store that was read back from a file. */
static SEXP store_live(SEXP args) {
  SEXP store = CADR(args);
  return R_altrep_inherits(store, store_class) ? R_altrep_data1(store) : R_NilValue;
}

static SEXP store_forget_bytes(SEXP args) {
  if (R_altrep_inherits(CADR(args), store_class)) R_set_altrep_data2(CADR(args), R_NilValue);
  return R_NilValue;
}

/* R looks for Ctrl-C only once in about a thousand evaluations, which may be many rounds. */
static SEXP check_interrupt(SEXP args) {
  R_CheckUserInterrupt();
  return R_NilValue;
}

/* Unlike numeric(), this leaves the pages for the threads that fill them to touch. */
static SEXP unset_doubles(SEXP args) {
  double length = Rf_asReal(CADR(args));
  if (!(length >= 0 && length <= (double)R_XLEN_T_MAX)) Rf_error("the result is too large for R");
  return Rf_allocVector(REALSXP, (R_xlen_t)length);
}

/* Asking for the elements of an ALTREP vector, such as 1:n, makes R allocate or compute them. An
   error there must not jump over Rust's frames, so it is caught here. */
struct expansion {
  SEXP vector;
  const void *elements;
  char *error;
  size_t error_size;
};

static SEXP expand(void *data) {
  struct expansion *job = data;
  job->elements = DATAPTR_RO(job->vector);
  return R_NilValue;
}

static SEXP keep_error(SEXP condition, void *data) {
  struct expansion *job = data;
  if (TYPEOF(condition) == VECSXP && XLENGTH(condition) > 0) {
    SEXP message = Rf_asChar(VECTOR_ELT(condition, 0));
    snprintf(job->error, job->error_size, "%s", CHAR(message));
  }
  return R_NilValue;
}

static void try_expand(void *job) { R_tryCatchError(expand, job, keep_error, job); }

/* The vector's elements, or NULL with the cause in `error`, which lasts until the next call. */
const void *leafwise_elements(SEXP vector, const char **error) {
  static char message[256];
  struct expansion job = {vector, DATAPTR_OR_NULL(vector), message, sizeof message};
  if (job.elements == NULL) {
    snprintf(message, sizeof message, "interrupted");
    R_ToplevelExec(try_expand, &job);
  }
  *error = message;
  return job.elements;
}

int leafwise_interrupt_pending(void) {
#ifdef _WIN32
  /* Windows has no signals, so there Ctrl-C sets a flag of its own. */
  if (UserBreak) return !R_interrupts_suspended;
#endif
  return R_interrupts_pending && !R_interrupts_suspended;
}

static const R_ExternalMethodDef routines[] = {
    {"c_store_new", (DL_FUNC)&store_new, 1},
    {"c_store_live", (DL_FUNC)&store_live, 1},
    {"c_store_forget_bytes", (DL_FUNC)&store_forget_bytes, 1},
    {"c_check_interrupt", (DL_FUNC)&check_interrupt, 0},
    {"c_unset_doubles", (DL_FUNC)&unset_doubles, 1},
    {NULL, NULL, 0}};

void R_init_leafwise(DllInfo *dll) {
  store_class = R_make_altraw_class("store", "leafwise", dll);
  R_set_altrep_Length_method(store_class, store_length);
  R_set_altvec_Dataptr_method(store_class, store_data);
  R_registerRoutines(dll, NULL, NULL, NULL, routines);
  register_extendr_panic_hook();
  R_init_leafwise_extendr(dll);
}
