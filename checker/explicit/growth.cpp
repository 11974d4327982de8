#include "checker/explicit/growth.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <bit>
#include <charconv>
#include <map>
#include <new>
#include <tuple>
#include <utility>

#include "properties/runs/scheduler.hpp"

namespace ringcheck::explorer {
namespace {

using Part = Growth::Part;
using Measure = Growth::Measure;

/// A finite space that is small enough to search is seldom this deep.
constexpr std::size_t suspicious_depth = 100;
constexpr std::size_t least_levels_per_period = 3;
constexpr std::size_t samples_per_period = 6'000;
constexpr std::size_t random_runs = 8;
constexpr std::size_t steps_per_period = 250;
/// A run ends at a list of this length, since one that doubles would soon fill the memory.
constexpr std::uint64_t longest_in_a_run = 20'000;
constexpr std::size_t periods = std::tuple_size_v<decltype(Growth::samples)>;

std::uint64_t largest_number(std::string_view text) {
  std::uint64_t largest = 0;
  for (const char *at = text.data(), *end = at + text.size(); at < end;) {
    std::uint64_t number = 0;
    at = std::max(std::from_chars(at, end, number).ptr, at + 1);
    largest = std::max(largest, number);
  }
  return largest;
}

/// Lists are shown as "[a b]", and records as "{a=1, b=2}". A word that is too long for a name is a
/// string, and counts as a list of its letters.
std::uint64_t longest_list(std::string_view text) {
  constexpr std::uint64_t longest_name = 40;
  std::uint64_t longest = 0;
  std::uint64_t word = 0;
  std::vector<std::uint64_t> open;
  char last = ' ';
  for (const char letter : text) {
    if (letter == '[') open.push_back(1);
    if (letter == ' ' && last != ',' && !open.empty()) ++open.back();
    if (letter == ']' && !open.empty()) {
      if (last != '[') longest = std::max(longest, open.back());
      open.pop_back();
    }
    word = letter == ' ' ? 0 : word + 1;
    if (word > longest_name) longest = std::max(longest, word);
    last = letter;
  }
  return longest;
}

/// The largest size of each part of the state, over a search or a run in three equal periods.
class Sizes {
 public:
  void add(const Process& process) {
    if (!process.up()) return;
    const auto show = [&] {
      return UserCall{"describe()", process.id}.run([&] { return process.node->shown(); });
    };
    const std::vector<detail::Shown> fields = show();
    for (std::size_t at = 0; at < fields.size(); ++at) {
      add(Part::field, fields[at].name.empty() ? "describe()" : fields[at].name, fields[at].text,
          [&] { return show().at(at).text; });
    }
  }

  void add(const ProtocolDescriptor& protocol, const AnyMessage& message) {
    const auto show = [&] { return UserCall{"describe()"}.run([&] { return message.text(); }); };
    add(Part::message, protocol.message_names.at(message.kind()), show(), show);
  }

  void add(NodeId to, const Inbox& inbox) {
    for (auto first = inbox.begin(); first != inbox.end();) {
      const NodeId from = first->from.node;
      const auto end = std::find_if(first, inbox.end(),
                                    [&](const Envelope& it) { return it.from.node != from; });
      raise({Part::link, fmt::format("{}->{}", from.index(), to.index()), Measure::length},
            static_cast<std::uint64_t>(end - first));
      first = end;
    }
  }

  void end_period(std::uint64_t steps) {
    for (auto& [key, series] : series_) series.sizes.at(ends_.size()) = series.largest;
    ends_.push_back(steps);
  }

  [[nodiscard]] std::uint64_t longest() const { return longest_; }

  /// Adds what keeps growing, unless `found` has that part already.
  void report(std::size_t nodes, bool in_random_run, std::vector<Growth>& found) const {
    if (ends_.size() < periods) return;
    // Ids, sets of nodes and counts of votes rise for a while too, but only to about `nodes`.
    const std::uint64_t ordinary = std::max<std::uint64_t>(16, 4 * nodes);
    for (const auto& [key, series] : series_) {
      const auto [first, second, third] = series.sizes;
      // What nears a limit rises by little, and by less each time.
      const bool grows = first < second && second < third && third > ordinary &&
                         third - first >= third / 4 && third - second >= (second - first) / 2;
      // A mask with a bit for each node doubles, until it has them all.
      const bool mask = key.measure == Measure::number && third / 2 >= second &&
                        std::cmp_less_equal(std::bit_width(third), nodes);
      const auto is_known = [&part = key](const Growth& it) {
        return it.part == part.part && it.name == part.name;
      };
      if (!grows || mask || std::ranges::any_of(found, is_known)) continue;
      found.push_back({key.part,
                       key.name,
                       key.measure,
                       {{{ends_[0], first}, {ends_[1], second}, {ends_[2], third}}},
                       in_random_run,
                       series.counter});
    }
  }

 private:
  struct Key {
    Part part;
    std::string name;
    Measure measure;
    auto operator<=>(const Key&) const = default;
  };
  struct Series {
    std::uint64_t largest = 0;
    std::array<std::uint64_t, periods> sizes{};
    bool counter = false;
  };

  template <class Show>
  void add(Part part, const std::string& name, const std::string& text, const Show& show) {
    raise({part, name, Measure::length}, longest_list(text));
    const std::uint64_t number = largest_number(text);
    if (Series* const series = raise({part, name, Measure::number}, number)) {
      auto no_counters = detail::CounterAbstraction::ignoring_all();
      const AbstractionScope scope{no_counters};
      series->counter = largest_number(show()) < number;
    }
  }

  /// Returns the series if `size` is its largest so far.
  Series* raise(const Key& key, std::uint64_t size) {
    if (size == 0) return nullptr;
    if (key.measure == Measure::length) longest_ = std::max(longest_, size);
    Series& series = series_[key];
    if (size <= series.largest) return nullptr;
    series.largest = size;
    return &series;
  }

  std::map<Key, Series> series_;
  std::vector<std::uint64_t> ends_;
  std::uint64_t longest_ = 0;
};

/// Visits at most `most` ids from `begin` up to `end`, evenly spaced and with the newest among
/// them.
template <class Visit>
void sample_ids(Id begin, Id end, std::size_t most, const Cutoff& cutoff, const Visit& visit) {
  const std::size_t count = end - begin;
  for (std::size_t back = 0; back < count && !cutoff.reached(); back += count / most + 1)
    visit(static_cast<Id>(end - 1 - back));
}

Sizes sizes_in_tables(const TransitionTable& tables, const std::vector<TableHistory::Mark>& marks,
                      const Cutoff& cutoff) {
  Sizes sizes;
  if (marks.back().depth < periods * least_levels_per_period) return sizes;
  const ChannelTable& channels = tables.channels();
  const std::size_t most = samples_per_period / tables.nodes().size();
  const TableHistory::Mark* last = nullptr;
  for (std::size_t period = 1; period <= periods; ++period) {
    const TableHistory::Mark& mark = *std::ranges::lower_bound(
        marks, marks.back().depth * period / periods, {}, &TableHistory::Mark::depth);
    const auto sample_field = [&](std::size_t field, const auto& visit) {
      sample_ids(last != nullptr ? last->largest[field] + 1 : 0, mark.largest[field] + 1, most,
                 cutoff, visit);
    };
    for (std::size_t node = 0; node < tables.nodes().size(); ++node) {
      sample_field(local_field(node),
                   [&](Id id) { sizes.add(tables.nodes()[node].states[id].process); });
      sample_field(inbox_field(node),
                   [&](Id id) { sizes.add(NodeId{node}, channels.inbox(node, id)); });
    }
    sample_ids(last != nullptr ? last->envelopes : 0, mark.envelopes, most, cutoff,
               [&](Id id) { sizes.add(tables.protocol(), *channels.envelope(id).message); });
    sizes.end_period(mark.depth);
    last = &mark;
  }
  return sizes;
}

Sizes sizes_in_a_run(World world, Random& random, const Cutoff& cutoff) {
  Sizes sizes;
  Scheduler scheduler{random, world.system(), {periods * steps_per_period}};
  for (std::size_t step = 1; step <= periods * steps_per_period; ++step) {
    if (cutoff.reached() || sizes.longest() > longest_in_a_run) break;
    const std::optional<Event> event = scheduler.advance(world);
    if (!event || event->breach) break;
    sizes.add(world.process(event->step.node));
    for (const Outgoing& send : event->reaction.sends) {
      sizes.add(world.protocol(), *send.message);
      sizes.add(send.to, world.inbox(send.to));
    }
    if (step % steps_per_period == 0) sizes.end_period(step);
  }
  return sizes;
}

}  // namespace

void TableHistory::record(std::size_t depth, const TransitionTable& tables) {
  // A narrow search can have millions of levels, so the marks thin out.
  if (!marks_.empty() && depth <= marks_.back().depth + marks_.back().depth / 128) return;
  marks_.push_back({depth, tables.largest(), tables.channels().envelope_count()});
}

bool needs_explaining(const Exploration& search) {
  return search.ending > Ending::violation || search.ending == Ending::work ||
         (search.ending == Ending::depth && search.depth_reached >= suspicious_depth);
}

std::optional<std::vector<Growth>> find_growth(const TransitionTable& tables,
                                               const TableHistory& history, const World& start,
                                               Cutoff cutoff) {
  const std::size_t nodes = start.nodes().size();
  std::vector<Growth> found;
  bool finished = false;
  try {
    sizes_in_tables(tables, history.marks(), cutoff).report(nodes, false, found);
    Random random{1};
    for (std::size_t run = 0; run < random_runs; ++run)
      sizes_in_a_run(start, random, cutoff).report(nodes, true, found);
    finished = !cutoff.reached();
    // NOLINTBEGIN(bugprone-empty-catch): a failure to explain must not cost the search its
    // verdicts.
  } catch (const UserCodeError&) {
  } catch (const AbstractionObserved&) {
  } catch (const std::bad_alloc&) {
  }
  // NOLINTEND(bugprone-empty-catch)
  if (found.empty() && !finished) return std::nullopt;
  std::ranges::stable_sort(found, {}, &Growth::part);
  return found;
}

}  // namespace ringcheck::explorer
