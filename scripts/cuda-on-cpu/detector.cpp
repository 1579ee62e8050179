// Finds the races of a program that clang has instrumented with -fsanitize=thread. It stands in
// for that sanitizer's own library.
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <vector>

#include "cuda.h"

dim3 threadIdx, blockIdx, blockDim, gridDim;
extern char __start_shared[] __attribute__((weak)), __stop_shared[] __attribute__((weak));

namespace {

struct Access {
  unsigned block, thread;
  // How many barriers the thread has passed.
  unsigned interval;
  bool writes;
};

char global_memory[1 << 20];
unsigned long allocated;
std::map<char *, std::vector<Access>> accesses;
Access current;
bool on_device, raced;

void record(void *pointer, bool writes) {
  char *address = (char *)pointer;
  bool is_global = global_memory <= address && address < global_memory + allocated;
  bool is_shared = __start_shared <= address && address < __stop_shared;
  if (!on_device || !(is_global || is_shared)) return;
  current.writes = writes;
  for (const Access &earlier : accesses[address]) {
    bool in_parallel = earlier.block == current.block
                           ? earlier.thread != current.thread && earlier.interval == current.interval
                           : is_global;
    raced |= in_parallel && (writes || earlier.writes);
  }
  accesses[address].push_back(current);
}

}  // namespace

void __syncthreads() { current.interval++; }

void *allocate(unsigned long bytes) {
  allocated += bytes;
  if (allocated > sizeof global_memory) abort();
  return global_memory + allocated - bytes;
}

void run_grid(dim3 grid, dim3 block, void (*thread)(void *), void *closure) {
  gridDim = grid, blockDim = block;
  accesses.clear();
  on_device = true;
  for (unsigned b = 0; b < grid.x * grid.y; b++) {
    for (unsigned t = 0; t < block.x * block.y; t++) {
      blockIdx = dim3(b % grid.x, b / grid.x, 0);
      threadIdx = dim3(t % block.x, t / block.x, 0);
      current = {b, t, 0, false};
      thread(closure);
    }
  }
  on_device = false;
}

// Each run has a process of its own, so that global variables start afresh.
void judge(int (*main)(int, char **)) {
  bool any = false;
  for (int argc = 1; argc <= 3; argc++) {
    if (fork() == 0) {
      main(argc, nullptr);
      _exit(raced);
    }
    int status;
    if (wait(&status) < 0 || !WIFEXITED(status) || WEXITSTATUS(status) > 1) abort();
    any |= WEXITSTATUS(status);
  }
  puts(any ? "racy" : "safe");
  fflush(stdout);
}

// Kernels share only `int`s.
extern "C" {
void __tsan_read4(void *address) { record(address, false); }
void __tsan_write4(void *address) { record(address, true); }
void __tsan_init() {}
void *__tsan_memcpy(void *to, const void *from, size_t size) { return memcpy(to, from, size); }
void *__tsan_memset(void *to, int byte, size_t size) { return memset(to, byte, size); }
void __tsan_vptr_read(void *) {}
void __tsan_vptr_update(void *, void *) {}
void __tsan_read1(void *) {}
void __tsan_write1(void *) {}
void __tsan_read8(void *) {}
void __tsan_write8(void *) {}
void __tsan_unaligned_read8(void *) {}
void __tsan_unaligned_write8(void *) {}
}
