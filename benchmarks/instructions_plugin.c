/*
 * A plugin for qemu-aarch64 that counts the instructions that a program executes. Whenever the
 * program calls getppid, it prints how many there have been since the last call.
 *
 * Compile it with -DAPI_VERSION=1 for qemu 6 to 8, or 2 for later ones.
 */

#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>

/* Debian ships no header for plugins, so these are the declarations that this one needs. */
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t plugin, void (*)(uint64_t, void *));
void qemu_plugin_register_vcpu_tb_exec_cb(void *block, void (*)(unsigned, void *), int flags,
                                          void *data);
void qemu_plugin_register_vcpu_syscall_ret_cb(uint64_t plugin,
                                              void (*)(uint64_t, unsigned, int64_t, int64_t));
size_t qemu_plugin_tb_n_insns(const void *block);

int qemu_plugin_version = API_VERSION;

enum { AARCH64_GETPPID = 173 };

static _Atomic uint64_t count;

static void on_run(unsigned cpu, void *length) {
  atomic_fetch_add_explicit(&count, (uintptr_t)length, memory_order_relaxed);
}

/* A block has no branch before its end, so each run executes all of it. */
static void on_translation(uint64_t plugin, void *block) {
  qemu_plugin_register_vcpu_tb_exec_cb(block, on_run, 0, (void *)qemu_plugin_tb_n_insns(block));
}

static void on_system_call(uint64_t plugin, unsigned cpu, int64_t number, int64_t result) {
  if (number != AARCH64_GETPPID) return;
  printf("%" PRIu64 "\n", atomic_exchange(&count, 0));
  fflush(stdout);
}

int qemu_plugin_install(uint64_t plugin, const void *info, int argc, char **argv) {
  qemu_plugin_register_vcpu_tb_trans_cb(plugin, on_translation);
  qemu_plugin_register_vcpu_syscall_ret_cb(plugin, on_system_call);
  return 0;
}
