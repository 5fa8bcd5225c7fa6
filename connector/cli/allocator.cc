// Makes mimalloc the allocator of the whole process, librdkafka and Lua included. Linking it is not
// enough, since conda-forge builds it without these names.

#include <malloc.h>
#include <mimalloc.h>

#include <cstdlib>

// The sanitizers bring their own.
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's are reserved names.
extern "C" {
void* malloc(size_t size) noexcept { return mi_malloc(size); }
void* calloc(size_t count, size_t size) noexcept { return mi_calloc(count, size); }
void* realloc(void* block, size_t size) noexcept { return mi_realloc(block, size); }
void free(void* block) noexcept { mi_free(block); }
void* aligned_alloc(size_t alignment, size_t size) noexcept {
  return mi_aligned_alloc(alignment, size);
}
void* memalign(size_t alignment, size_t size) noexcept { return mi_memalign(alignment, size); }
int posix_memalign(void** block, size_t alignment, size_t size) noexcept {
  return mi_posix_memalign(block, alignment, size);
}
size_t malloc_usable_size(void* block) noexcept { return mi_usable_size(block); }
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

#endif
