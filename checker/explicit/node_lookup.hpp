#pragma once

#include <cstddef>
#include <vector>

#include "checker/storage/packing.hpp"
#include "checker/tables/transition_table.hpp"

// The pointers into one node's tables that the inner loops use, gathered into two cache lines.

namespace ringcheck::explorer {

struct alignas(128) NodeLookup {
  const LocalFacts* facts;
  const InboxFacts* inbox_facts;
  IdMap::View rows;
  IdMap::View pushes;
  Field local;
  Field inbox;
  const std::uint64_t* ignored;

  [[nodiscard]] const LocalFacts& local_in(const Word* key) const { return facts[local.get(key)]; }
};

/// By node. They last until the tables or the layout change.
[[nodiscard]] inline std::vector<NodeLookup> lookups_of(const TransitionTable& tables,
                                                        const Layout& layout) {
  std::vector<NodeLookup> lookups;
  lookups.reserve(tables.nodes().size());
  for (const NodeTable& table : tables.nodes()) {
    const std::size_t node = lookups.size();
    lookups.push_back({table.facts.data(), tables.channels().inbox_facts(node).data(),
                       table.rows.view(), tables.channels().pushes(node).view(),
                       layout.fields()[local_field(node)], layout.fields()[inbox_field(node)],
                       table.ignored.data()});
  }
  return lookups;
}

}  // namespace ringcheck::explorer
