#include <ringcheck/lock_repair.hpp>

#include <fmt/format.h>
#include <algorithm>

#include <ringcheck/transport.hpp>

#include "impl/lock/state_file.hpp"
#include "model/support/errors.hpp"

namespace ringcheck {
namespace {

template <class Change>
void change_state(const std::filesystem::path& state_dir, std::size_t id, Change change) try {
  if (id >= max_nodes) {
    throw InputError(fmt::format("there is no node {}; use an id below {}", id, max_nodes));
  }
  const runtime::StateFile file{state_dir, NodeId{id}};
  runtime::StoredState state = file.read();
  change(state);
  file.write(state);
} catch (const InputError& error) {
  throw LockError(error.what());
}

}  // namespace

void found_cluster(const std::filesystem::path& state_dir, std::size_t id) {
  change_state(state_dir, id,
               [](runtime::StoredState& state) { state.found_at_next_start = true; });
}

void set_fence_floor(const std::filesystem::path& state_dir, std::size_t id, std::uint64_t floor) {
  change_state(state_dir, id, [floor](runtime::StoredState& state) {
    state.floor = std::max(state.floor, runtime::FenceLayout{}.base_above(floor));
  });
}

}  // namespace ringcheck
