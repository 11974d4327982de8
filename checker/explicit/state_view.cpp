#include "checker/explicit/state_view.hpp"

namespace ringcheck::explorer {

void read_view(const TransitionTable& tables, const Layout& layout, const Word* key,
               std::vector<NodeView>& view) {
  view.resize(tables.nodes().size());
  for (std::size_t node = 0; node < view.size(); ++node) {
    const NodeTable& table = tables.nodes()[node];
    const Id local = layout.fields()[local_field(node)].get(key);
    const Inbox& inbox = tables.channels().inbox(node, layout.fields()[inbox_field(node)].get(key));
    view[node] = view_of(table.states[local].process, inbox);
  }
  if (tables.has_history())
    view.front().history = &tables.histories()[layout.fields().back().get(key)];
}

void cut_beyond_state_bound(const TransitionTable& tables, const Layout& layout, Batch& batch) {
  std::vector<NodeView> view;
  const auto allowed = [&](std::size_t move) {
    read_view(tables, layout, &batch.keys[move * layout.words()], view);
    return within_state_bound(tables.protocol(), view);
  };
  // A cut move may violate a property, but does not exercise one. So the flags are gathered again.
  batch.flags = 0;
  for (const Origin& origin : batch.origins) {
    if (origin.missed) continue;
    for (std::size_t move = origin.moves_begin; move < origin.moves_end; ++move) {
      Label& label = batch.labels[move];
      if (!label.cut() && !with_fences(tables.fences(), [&] { return allowed(move); }))
        label = {label.kind(), label.row(), true};
      batch.flags |= label.cut() ? row_flag::cut : tables.rows()[label.row()].flags;
    }
  }
}

}  // namespace ringcheck::explorer
