#include "properties/abstraction/counter_search.hpp"

#include <algorithm>
#include <tuple>

namespace ringcheck::order {
namespace {

/// The counters that comparing one value with itself has visited, each once.
class CounterSearch final : detail::CounterObserver {
 public:
  template <class Value>
  CounterSearch(const Value& value, Fences fences) : fences_(fences) {
    detail::CounterAbstraction abstraction;
    abstraction.observer = this;
    const AbstractionScope scope{abstraction};
    if (std::is_neq(value.compare(value)) || failed_) fail();
  }

  [[noreturn]] static void fail() {
    throw NoProof{
        "a timestamp or fence is kept where it cannot be renamed; hold it by value, and let "
        "operator<=> compare the member itself"};
  }

  std::vector<CounterValue> values;
  std::vector<const std::uint64_t*> places;

 private:
  // These run inside the user's comparison, which may be noexcept, so they only note a failure.
  std::strong_ordering compare(Counter kind, const std::uint64_t& left,
                               const std::uint64_t& right) override {
    if (matters(kind, left | right) && std::ranges::count(places, &left) == 0) {
      failed_ |= &left != &right;  // They are copies, or a member and something else.
      values.push_back({kind, left});
      places.push_back(&left);
    }
    return left <=> right;
  }
  std::uint64_t increment(Counter kind, std::uint64_t value) override {
    return read(kind, value) + 1;
  }
  std::uint64_t read(Counter kind, std::uint64_t value) override {
    failed_ |= matters(kind, value);
    return value;
  }
  [[nodiscard]] bool matters(Counter kind, std::uint64_t value) const {
    return value != 0 && (kind == Counter::timestamp || fences_ == Fences::counted);
  }

  Fences fences_;
  bool failed_ = false;
};

template <class Value>
auto renamed_copy(const Value& original, Fences fences, const Rename& rename) {
  auto copy = original.clone();
  const CounterSearch theirs{original, fences};
  CounterSearch own{*copy, fences};
  // A counter in both is shared through a pointer, or is static, or lay on the stack.
  if (std::ranges::find_first_of(own.places, theirs.places) != own.places.end()) {
    CounterSearch::fail();
  }
  for (std::size_t at = 0; auto& [kind, value] : own.values) {
    // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): it is part of our own copy.
    *const_cast<std::uint64_t*>(own.places[at++]) = value = rename(kind, value);
  }
  return copy;
}

}  // namespace

std::vector<CounterValue> distinct(std::vector<CounterValue> counters) {
  std::ranges::sort(counters);
  counters.erase(std::ranges::unique(counters).begin(), counters.end());
  return counters;
}

std::vector<CounterValue> counters_in(const Process& process, Fences fences) {
  const AnyNode* const node = process.durable();
  return node != nullptr ? CounterSearch{*node, fences}.values : std::vector<CounterValue>{};
}

std::vector<CounterValue> counters_in(const AnyMessage& message, Fences fences) {
  return CounterSearch{message, fences}.values;
}

Process renamed(Process process, Fences fences, const Rename& rename) {
  detail::NodePtr& node = process.up() ? process.node : process.disk;
  if (node) node = renamed_copy(*node, fences, rename);
  return process;
}

MessagePtr renamed(const AnyMessage& message, Fences fences, const Rename& rename) {
  return renamed_copy(message, fences, rename);
}

}  // namespace ringcheck::order
