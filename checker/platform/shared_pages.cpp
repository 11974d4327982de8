#include "checker/platform/shared_pages.hpp"

#include <algorithm>
#include <bit>

namespace ringcheck::explorer {
namespace {

/// The mask of the pieces that a table takes if it starts a page.
std::uint64_t pieces_for(std::size_t bytes) {
  return ~std::uint64_t{0} >> ((huge_page - bytes) / SharedPages::piece);
}

}  // namespace

void* SharedPages::take(std::size_t bytes) {
  const std::uint64_t pieces = pieces_for(bytes);
  const auto last = static_cast<std::size_t>(std::countl_zero(pieces));
  const std::scoped_lock lock{mutex_};
  for (auto page = pages_.begin();; ++page) {
    if (page == pages_.end()) page = pages_.emplace(page);
    for (std::size_t first = 0; first <= last; ++first) {
      if ((page->taken & (pieces << first)) != 0) continue;
      page->taken |= pieces << first;
      return &page->memory[first * piece];
    }
  }
}

void SharedPages::give_back(void* table, std::size_t bytes) {
  const std::size_t offset = reinterpret_cast<std::uintptr_t>(table) % huge_page;
  const std::byte* const start = static_cast<std::byte*>(table) - offset;
  const std::scoped_lock lock{mutex_};
  const auto page =
      std::ranges::find(pages_, start, [](const Page& it) { return it.memory.data(); });
  page->taken &= ~(pieces_for(bytes) << (offset / piece));
  const auto empty = std::ranges::count(pages_, std::uint64_t{0}, &Page::taken);
  if (empty == std::ssize(pages_)) {
    pages_.clear();
  } else if (empty > 1) {
    pages_.erase(page);
  }
}

}  // namespace ringcheck::explorer
