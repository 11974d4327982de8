#pragma once

#include <cstddef>
#include <cstdint>
#include <list>
#include <mutex>

#include "checker/platform/pages.hpp"

// An allocator that packs tables of middling size into huge pages.

namespace ringcheck::explorer {

/// Lets tables smaller than a huge page share one. Any thread may call it.
class SharedPages {
 public:
  /// A table takes a run of whole pieces. A page has one for each bit of a word.
  static constexpr std::size_t piece = huge_page / 64;

  /// Requires: `bytes` is from 1 to `huge_page`. Throws `std::bad_alloc`.
  [[nodiscard]] void* take(std::size_t bytes);
  /// Empty pages go back to the kernel, except one spare while any table is left.
  void give_back(void* table, std::size_t bytes);

 private:
  struct Page {
    PageArray<std::byte> memory{huge_page};
    std::uint64_t taken = 0;
  };

  std::mutex mutex_;
  std::list<Page> pages_;
};

}  // namespace ringcheck::explorer
