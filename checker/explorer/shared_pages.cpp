#include "checker/explorer/shared_pages.hpp"

#include <algorithm>
#include <bit>

namespace ringcheck::explorer {
namespace {

/// The bits of a table that starts at a page's first piece.
std::uint64_t pieces_for(std::size_t bytes) {
  return ~std::uint64_t{0} >> (huge_page - bytes) / SharedPages::piece;
}

}  // namespace

void* SharedPages::take(std::size_t bytes) {
  const std::uint64_t pieces = pieces_for(bytes);
  const auto last = static_cast<std::size_t>(std::countl_zero(pieces));
  const std::scoped_lock lock{mutex_};
  for (std::size_t at = 0;; ++at) {
    Page& page = at < pages_.size() ? pages_[at] : pages_.emplace_back();
    for (std::size_t first = 0; first <= last; ++first) {
      if ((page.taken & pieces << first) != 0) continue;
      page.taken |= pieces << first;
      return &page.memory[first * piece];
    }
  }
}

void SharedPages::give_back(void* table, std::size_t bytes) {
  const std::size_t offset = reinterpret_cast<std::uintptr_t>(table) % huge_page;
  const std::byte* const start = static_cast<std::byte*>(table) - offset;
  const std::scoped_lock lock{mutex_};
  Page& page = *std::ranges::find(pages_, start, [](const Page& it) { return it.memory.data(); });
  page.taken &= ~(pieces_for(bytes) << offset / piece);
  if (std::ranges::all_of(pages_, [](const Page& it) { return it.taken == 0; })) pages_.clear();
}

}  // namespace ringcheck::explorer
