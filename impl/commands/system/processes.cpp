#include "impl/commands/system/processes.hpp"

#include <fmt/format.h>
#include <sys/prctl.h>
#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <optional>
#include <sstream>

#include "model/support/text.hpp"

namespace ringcheck::run {
namespace {

/// What /proc/PID/status says. It has a number for each namespace, from that of /proc inwards.
struct ProcStatus {
  explicit ProcStatus(const std::filesystem::path& folder) {
    std::ifstream file{folder / "status"};
    for (std::string key, value; std::getline(file, key, ':') && std::getline(file, value);) {
      if (key == "Name") name = trimmed(value);
      if (key == "State") zombie = trimmed(value).starts_with('Z');
      if (key == "NSpid") ids = numbers_in(std::istringstream{value});
      if (key == "NSpgid") groups = numbers_in(std::istringstream{value});
    }
  }

  static std::vector<pid_t> numbers_in(std::istringstream text) {
    return {std::istream_iterator<pid_t>{text}, {}};
  }

  std::string name;
  bool zombie = false;
  std::vector<pid_t> ids;
  std::vector<pid_t> groups;
};

/// Their folders in /proc.
std::vector<std::filesystem::path> children_of(const std::filesystem::path& parent) {
  std::vector<std::filesystem::path> children;
  std::error_code gone;
  for (std::filesystem::directory_iterator thread{parent / "task", gone}, end; thread != end;
       thread.increment(gone)) {
    std::ifstream list{thread->path() / "children"};
    for (std::string child; list >> child;) children.emplace_back("/proc/" + child);
  }
  return children;
}

}  // namespace

// It follows the lists of children, as a scan of all processes could outlast the rest of a lease.
std::vector<Process> descendants(std::span<const Process> skipped) {
  const std::size_t depth = ProcStatus{"/proc/self"}.ids.size();
  std::vector<Process> found;
  for (std::vector<std::filesystem::path> parents{"/proc/self"}; depth > 0 && !parents.empty();) {
    const std::vector<std::filesystem::path> children = children_of(parents.back());
    parents.pop_back();
    for (const std::filesystem::path& child : children) {
      const ProcStatus status{child};
      if (status.ids.size() < depth || status.groups.size() < depth) continue;  // It is gone.
      const pid_t id = status.ids[depth - 1];
      if (id <= 0 || std::ranges::count(skipped, id, &Process::id) > 0) continue;
      found.push_back({id, status.groups[depth - 1], status.name, status.zombie});
      parents.push_back(child);
    }
  }
  return found;
}

std::string names_of(std::span<const Process> processes) {
  constexpr std::size_t most_named = 20;
  std::vector<std::string> names;
  for (const Process& process : processes.first(std::min(processes.size(), most_named))) {
    names.push_back(fmt::format("{} ({})", process.name, process.id));
  }
  if (names.size() == processes.size()) return listed(names);
  return fmt::format("{} and {} more", listed(names), processes.size() - names.size());
}

void set_process_title(const std::string& title) {
  ::prctl(PR_SET_NAME, title.c_str());
  // The kernel shows the memory of the arguments, which lie one after the other from the first.
  std::ostringstream arguments;
  arguments << std::ifstream{"/proc/self/cmdline"}.rdbuf();
  const std::size_t room = arguments.view().size();
  std::fill_n(program_invocation_name, room, '\0');
  if (room > 0) title.copy(program_invocation_name, room - 1);
}

}  // namespace ringcheck::run
