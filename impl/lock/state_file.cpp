#include "impl/lock/state_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>

#include "model/support/files.hpp"

namespace ringcheck::runtime {

namespace fs = std::filesystem;
using File = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

StateFile::StateFile(const fs::path& folder, NodeId node)
    : path_(folder / fmt::format("node-{}.state", node.index())), node_(node) {
  if (folder.empty()) {
    throw InputError("the lock has no state folder; name one that outlasts a restart");
  }
  try {
    path_ = fs::absolute(path_);
    make_synced_folder(path_.parent_path());
    const fs::path lock_path = fs::path{path_}.replace_extension("lock");
    lock_file_ = PrivateDescriptor{
        [&] { return ::open(lock_path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666); }};
  } catch (const std::system_error& error) {
    throw InputError(fmt::format("{}: cannot keep the lock's state there: {}; {}", folder.string(),
                                 error.code().message(),
                                 advice_for(error.code(), "name a folder that you may write to")));
  }
  if (::flock(lock_file_.get(), LOCK_EX | LOCK_NB) != 0) {
    throw InputError(
        fmt::format("{}: node {} is running already; stop it, or give this member another id",
                    path_.string(), node.index()));
  }
}

StoredState StateFile::read() const {
  const File file{std::fopen(path_.c_str(), "re"), std::fclose};
  if (!file && errno == ENOENT) return {};
  std::string text(max_state_bytes + 1, '\0');
  if (file) text.resize(std::fread(text.data(), 1, text.size(), file.get()));
  if (!file || std::ferror(file.get()) != 0) {
    throw InputError(fmt::format("{}: cannot read it: {}; mend that, and keep the file",
                                 path_.string(), std::generic_category().message(errno)));
  }
  return parse_state(text, node_, path_.string());
}

void StateFile::write(const StoredState& state) const {
  write_atomically(path_, state_text(state, node_));
}

}  // namespace ringcheck::runtime
