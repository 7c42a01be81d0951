//===- CountAllocations.cpp - The heap allocations of each run ------------===//

#include "Model.h"

static size_t allocations = 0;

// These take the place of glibc's, for the whole process.
// NOLINTBEGIN
extern "C" {
void *__libc_malloc(size_t);
void *__libc_calloc(size_t, size_t);
void *__libc_realloc(void *, size_t);
void *__libc_memalign(size_t, size_t);

void *malloc(size_t size) noexcept {
  return ++allocations, __libc_malloc(size);
}
void *calloc(size_t count, size_t size) noexcept {
  return ++allocations, __libc_calloc(count, size);
}
void *realloc(void *old, size_t size) noexcept {
  return ++allocations, __libc_realloc(old, size);
}
void *aligned_alloc(size_t alignment, size_t size) noexcept {
  return ++allocations, __libc_memalign(alignment, size);
}
void *memalign(size_t alignment, size_t size) noexcept {
  return aligned_alloc(alignment, size);
}
int posix_memalign(void **result, size_t alignment, size_t size) noexcept {
  return (*result = aligned_alloc(alignment, size)) ? 0 : ENOMEM;
}
}
// NOLINTEND

int main(int, char **argv) {
  llvm::ExitOnError check;
  for (bool managesOutputs : {true, false}) {
    smem::StaticRuntime runtime(compileModel(argv[1], managesOutputs));
    for (int64_t batch : {4, 4, 2, 16, 16, 4}) {
      Inputs inputs(batch, 2);
      std::array<smem::NamedTensor, 2> named = {
          {{"w2", inputs.tensors[2]}, {"w1", inputs.tensors[1]}}};
      size_t before = allocations;
      check(runtime.run(inputs.tensors[0], named));
      bool isRight = inputs.areAnswered(runtime);
      check(runtime.releaseOutputs());
      size_t count = allocations - before;
      llvm::outs() << (managesOutputs ? "managed" : "unmanaged") << " batch "
                   << batch << ": " << (isRight ? "right, " : "wrong, ")
                   << count << " allocations\n";
    }
    check(runtime.checkForLeaks());
  }
}
