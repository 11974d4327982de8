#include "checker/platform/pages.hpp"

#include <sys/mman.h>
#include <unistd.h>
#include <memory>
#include <new>

#include "checker/platform/shared_pages.hpp"

namespace ringcheck::explorer {
namespace {

#ifdef __SANITIZE_ADDRESS__
constexpr std::size_t small_table = huge_page;  // AddressSanitizer guards only what is on the heap.
#else
constexpr std::size_t small_table = SharedPages::piece;
#endif

constexpr std::size_t whole_pages(std::size_t bytes) {
  return (bytes + huge_page - 1) / huge_page * huge_page;
}

/// Unused address space that starts on a huge page.
void* map_aligned(std::size_t bytes) {
  std::size_t room = bytes + huge_page;
  void* const start = mmap(nullptr, room, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED) throw std::bad_alloc{};
  void* aligned = start;
  std::align(huge_page, bytes, aligned, room);
  if (aligned != start) munmap(start, bytes + huge_page - room);
  munmap(static_cast<std::byte*>(aligned) + bytes, room - bytes);
  return aligned;
}

SharedPages& shared_pages() {
  static SharedPages pages;
  return pages;
}

}  // namespace

void* allocate_table(std::size_t bytes) {
  if (bytes < small_table) return operator new(bytes);
  if (bytes < huge_page) return shared_pages().take(bytes);
  void* const table = map_aligned(whole_pages(bytes));
  madvise(table, whole_pages(bytes), MADV_HUGEPAGE);
  return table;
}

void free_table(void* table, std::size_t bytes) {
  if (bytes < small_table) return operator delete(table);
  if (bytes < huge_page) return shared_pages().give_back(table, bytes);
  munmap(table, whole_pages(bytes));
}

void Pages::grow(std::size_t bytes) {
  const bool large = bytes >= huge_page / 2;
  bytes = whole_pages(bytes);
  if (bytes > bytes_) {
    void* const place = map_aligned(bytes);
    if (data_ != nullptr &&
        mremap(data_, bytes_, bytes, MREMAP_MAYMOVE | MREMAP_FIXED, place) == MAP_FAILED) {
      munmap(place, bytes);
      throw std::bad_alloc{};
    }
    data_ = place;
    bytes_ = bytes;
  }
  if (large) madvise(data_, bytes_, MADV_HUGEPAGE);
}

void Pages::prepare(std::size_t index) const {
  if (index >= bytes_ / huge_page) return;
  madvise(static_cast<std::byte*>(data_) + index * huge_page, huge_page, MADV_POPULATE_WRITE);
}

void Pages::clear() {
  if (data_ != nullptr) munmap(data_, bytes_);
  data_ = nullptr;
  bytes_ = 0;
}

}  // namespace ringcheck::explorer
