#include "impl/commands/repair.hpp"

#include <fmt/format.h>

#include <ringcheck/lock_repair.hpp>

#include "impl/commands/flags.hpp"
#include "impl/lock/state_file.hpp"
#include "model/support/errors.hpp"

namespace ringcheck::run {
namespace {

/// The flags that name a member which is stopped.
class StoppedMember {
 public:
  explicit StoppedMember(CLI::App& app) {
    add_state_dir(app, folder_, "The folder of a member that is stopped");
    id_flag_ =
        add_number(app, "--id", id_, 0, max_nodes - 1, "Its id, if the folder is new or shared");
  }
  StoppedMember(const StoppedMember&) = delete;
  StoppedMember& operator=(const StoppedMember&) = delete;

  [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }
  [[nodiscard]] std::size_t id() const {
    if (id_flag_->count() > 0) return id_;
    const NodeSet found = runtime::nodes_with_state(folder_);
    if (found.size() == 1) return (*found.begin()).index();
    throw InputError(fmt::format("{}: {}; check the path, or give the member's --id",
                                 folder_.string(),
                                 found.empty() ? "no member has run there" : "members share it"));
  }

 private:
  std::filesystem::path folder_;
  std::uint64_t id_ = 0;
  const CLI::Option* id_flag_ = nullptr;
};

}  // namespace

int found_command(int argc, const char* const* argv) {
  CLI::App app{"Lets a member go on at its next start without the members that are missing.",
               "ringcheck found"};
  StoppedMember member{app};  // NOLINT(misc-const-correctness): parsing the flags changes it.
  app.footer(
      "Make sure that the missing members are stopped: if they still serve, there will be two\n"
      "holders. A majority is needed all the same. Exit status: 0 done, 2 not.");
  return parse_and_run(app, argc, argv, [&] {
    found_cluster(member.folder(), member.id());
    fmt::print("Start node {} now. This once, it goes on with any majority.\n", member.id());
    return 0;
  });
}

int floor_command(int argc, const char* const* argv) {
  CLI::App app{"Raises the cluster's fences above a number.", "ringcheck floor"};
  std::uint64_t floor = 0;
  add_number(app, "FENCE", floor, 0, UINT64_MAX, "The highest fence that any resource has seen")
      ->required();
  StoppedMember member{app};  // NOLINT(misc-const-correctness): parsing the flags changes it.
  app.footer("Exit status: 0 done, 2 not.");
  return parse_and_run(app, argc, argv, [&] {
    set_fence_floor(member.folder(), member.id(), floor);
    fmt::print("Start node {} now. Once it serves, every fence is above {}.\n", member.id(), floor);
    return 0;
  });
}

}  // namespace ringcheck::run
