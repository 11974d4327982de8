#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>
#include <vector>

// Memory for the explorer's large arrays and tables. It comes straight from the kernel, on huge
// pages, because a search is bound by misses in the cache and the TLB.

namespace ringcheck::explorer {

inline constexpr std::size_t huge_page = std::size_t{2} << 20;

/// Starts to fetch from main memory, but only into the second-level cache. On AMD's Zen, a burst of
/// fetches into the first level is little faster than none.
[[gnu::always_inline]] inline void prefetch_to_l2(const void* address) {
  __builtin_prefetch(address, 0, 2);
}

/// Zeroed memory straight from the kernel, on huge pages once it is large. A page costs nothing
/// until it is touched, and growing moves pages instead of copying them, so there is no doubled
/// peak.
class Pages {
 public:
  Pages() = default;
  Pages(const Pages&) = delete;
  Pages& operator=(const Pages&) = delete;
  ~Pages() { clear(); }

  /// Keeps the contents, perhaps at another address. Throws `std::bad_alloc`.
  void grow(std::size_t bytes);
  void clear();
  /// Has the kernel supply the `index`th huge page, if there is one. Threads that first touch a
  /// page at the same time each wait for a copy of it to be cleared.
  void prepare(std::size_t index) const;
  [[nodiscard]] void* data() const { return data_; }

 private:
  void* data_ = nullptr;
  std::size_t bytes_ = 0;
};

/// An array on `Pages`, whose elements start as all zeros.
template <class T>
class PageArray {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  PageArray() = default;
  explicit PageArray(std::size_t size) { grow(size); }

  void grow(std::size_t size) { pages_.grow(size * sizeof(T)); }
  void clear() { pages_.clear(); }
  void prepare(std::size_t page) const { pages_.prepare(page); }
  [[nodiscard]] T* data() const { return static_cast<T*>(pages_.data()); }
  T& operator[](std::size_t index) { return data()[index]; }
  const T& operator[](std::size_t index) const { return data()[index]; }

 private:
  Pages pages_;
};

[[nodiscard]] void* allocate_table(std::size_t bytes);
void free_table(void* table, std::size_t bytes);

/// Puts all but small tables on huge pages: touching small pages for the first time costs more than
/// filling them, and look-ups all over them miss the TLB.
template <class T>
struct TableAllocator {
  using value_type = T;
  TableAllocator() = default;
  template <class U>
  explicit TableAllocator(const TableAllocator<U>& /*other*/) {}
  [[nodiscard]] T* allocate(std::size_t size) {
    return static_cast<T*>(allocate_table(size * sizeof(T)));
  }
  void deallocate(T* table, std::size_t size) { free_table(table, size * sizeof(T)); }
  bool operator==(const TableAllocator&) const = default;
};
template <class T>
using Table = std::vector<T, TableAllocator<T>>;

}  // namespace ringcheck::explorer
