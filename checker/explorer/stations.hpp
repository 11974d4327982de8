#pragma once

#include <cstddef>
#include <vector>

#include "checker/explorer/layout.hpp"
#include "checker/explorer/tables.hpp"

namespace ringcheck::explorer {

/// What the inner loops need of one node's tables and fields, side by side.
struct alignas(128) Station {
  const Local* locals;
  const Mailbox* mailboxes;
  Memo::View rows;
  Memo::View pushes;
  Field local;
  Field inbox;

  [[nodiscard]] const Local& local_in(const Word* key) const { return locals[local.get(key)]; }
};

/// By node. They last until the tables or the layout change.
[[nodiscard]] inline std::vector<Station> stations_of(const Tables& tables, const Layout& layout) {
  std::vector<Station> stations;
  stations.reserve(tables.sites().size());
  for (const Site& site : tables.sites()) {
    const std::size_t node = stations.size();
    stations.push_back({site.locals.data(), tables.mailroom().mailboxes(node).data(),
                        site.rows.view(), tables.mailroom().pushes(node).view(),
                        layout.fields()[local_field(node)], layout.fields()[inbox_field(node)]});
  }
  return stations;
}

}  // namespace ringcheck::explorer
