#include "impl/lock/state_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
#include <cerrno>
#include <cstdio>
#include <fstream>
#include <memory>
#include <system_error>

#include "impl/lock/formats/bytes.hpp"
#include "model/support/files.hpp"

namespace ringcheck::runtime {
namespace {

namespace fs = std::filesystem;
using File = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

fs::path state_path(const fs::path& folder, NodeId node) {
  return folder / fmt::format("node-{}.state", node.index());
}

fs::path lock_path(const fs::path& folder, NodeId node) {
  return state_path(folder, node).replace_extension("lock");
}

StoredState read_state_file(const fs::path& path, NodeId node) {
  const File file{std::fopen(path.c_str(), "re"), std::fclose};
  if (!file && errno == ENOENT) return {};
  std::string text(max_state_bytes + 1, '\0');
  if (file) text.resize(std::fread(text.data(), 1, text.size(), file.get()));
  if (!file || std::ferror(file.get()) != 0) {
    throw InputError(fmt::format("{}: cannot read it: {}; mend that, and keep the file",
                                 path.string(), std::generic_category().message(errno)));
  }
  return parse_state(text, node, path.string());
}

bool is_running(const fs::path& folder, NodeId node) {
  const File file{std::fopen(lock_path(folder, node).c_str(), "re"), std::fclose};
  if (!file) return false;
  if (::flock(::fileno(file.get()), LOCK_SH | LOCK_NB) != 0) return true;
  ::flock(::fileno(file.get()), LOCK_UN);  // A child that another thread forks must not keep it.
  return false;
}

// Members on one machine may share a folder. A newcomer then finds the others running, or blank, or
// finds several of them. The state of one stopped member is what a changed id leaves behind.
void refuse_folder_of_another(const fs::path& folder, NodeId node) {
  if (fs::exists(state_path(folder, node)) || fs::exists(lock_path(folder, node))) return;
  const NodeSet others = nodes_with_state(folder);
  if (others.size() != 1) return;
  const NodeId owner = *others.begin();
  if (read_state_file(state_path(folder, owner), owner).incarnation == Incarnation::none ||
      is_running(folder, owner)) {
    return;
  }
  throw InputError(fmt::format(
      "{0}: this is the folder of node {1}, not of node {2}; start it as node {1}. To give this "
      "machine id {2}, stop the member that has that id, start this one with an empty folder and "
      "the same number of peers, and let it join before any other change",
      folder.string(), owner.index(), node.index()));
}

}  // namespace

NodeSet nodes_with_state(const fs::path& folder) {
  NodeSet found;
  for (const NodeId node : NodeSet::first(max_nodes)) {
    if (std::error_code unreadable; fs::exists(state_path(folder, node), unreadable)) {
      found.insert(node);
    }
  }
  return found;
}

StateFile::StateFile(const fs::path& folder, NodeId node) : node_(node) {
  if (folder.empty()) {
    throw InputError("the lock has no state folder; name one that outlasts a restart");
  }
  try {
    path_ = fs::absolute(state_path(folder, node));
    make_synced_folder(path_.parent_path());
    refuse_folder_of_another(folder, node);
    const fs::path lock = lock_path(folder, node);
    lock_file_ = PrivateDescriptor{
        [&] { return ::open(lock.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666); }};
  } catch (const std::system_error& error) {
    throw InputError(fmt::format("{}: cannot keep the lock's state there: {}; {}", folder.string(),
                                 error.code().message(),
                                 advice_for(error.code(), "name a folder that you may write to")));
  }
  if (::flock(lock_file_.get(), LOCK_EX | LOCK_NB) != 0) {
    throw InputError(fmt::format(
        "{}: node {} is running already; stop it first. Each member needs an id of its own",
        path_.string(), node.index()));
  }
}

StoredState StateFile::read() const { return read_state_file(path_, node_); }

void StateFile::write(const StoredState& state) const {
  write_atomically(path_, state_text(state, node_));
}

// Two processes exclude each other only if they lock the very same file, so that file stands for
// the folder. Its inode and its time of birth outlast a rename, a reboot and a new mount, which the
// number of its device does not. A file system that keeps no time of birth reports 0.
Place StateFile::place() const {
  struct statx file{};
  if (::statx(lock_file_.get(), "", AT_EMPTY_PATH, STATX_INO | STATX_BTIME, &file) != 0) {
    throw InputError(fmt::format("{}: cannot examine its lock file: {}; keep it on a local disk",
                                 path_.string(), std::generic_category().message(errno)));
  }
  std::string boot;
  std::ifstream{"/proc/sys/kernel/random/boot_id"} >> boot;
  return {fingerprint(
              fmt::format("{} {} {}", file.stx_ino, file.stx_btime.tv_sec, file.stx_btime.tv_nsec)),
          fingerprint(boot)};
}

}  // namespace ringcheck::runtime
