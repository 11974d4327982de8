#include "impl/commands/serve/member_socket.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <grp.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>
#include <system_error>

#include "impl/lock/client/channel.hpp"
#include "model/support/errors.hpp"
#include "model/support/files.hpp"
#include "model/support/text.hpp"

namespace ringcheck::run {
namespace {

/// The socket gets its name only when it is ready, or a client that waits through a restart could
/// find it with the wrong mode and give up.
constexpr const char* draft_name = "member.sock.new";

gid_t group_id(const std::string& name) {
  if (const group* const found = ::getgrnam(name.c_str())) return found->gr_gid;
  if (const auto number = whole_number(name, 0, INT32_MAX)) return static_cast<gid_t>(*number);
  throw InputError(fmt::format("--allow-group: there is no group '{}'; give its name or number",
                               clipped(name, 60)));
}

}  // namespace

MemberSocket::MemberSocket(const std::filesystem::path& state_dir, const std::string& group) {
  const gid_t allowed = group.empty() ? ::getegid() : group_id(group);
  try {
    make_synced_folder(state_dir);
    folder_ = FileDescriptor{::open(state_dir.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
    require_success(folder_.get() >= 0, "cannot open it");
    if (::flock(folder_.get(), LOCK_EX | LOCK_NB) != 0) {
      throw InputError(fmt::format(
          "{}: a member serves from there already; stop it, or give this one a folder of its own",
          state_dir.string()));
    }
    ::unlinkat(folder_.get(), draft_name, 0);
    socket_ = runtime::unix_socket();
    const sockaddr_un address = runtime::address_in(folder_, draft_name);
    require_success(
        ::bind(socket_.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0,
        "cannot make a socket there");
    // Nobody can connect before `listen`, so there is no moment at which the mode is too wide.
    require_success(::fchownat(folder_.get(), draft_name, static_cast<uid_t>(-1), allowed, 0) == 0,
                    "cannot give its socket to a group that this user is not in");
    require_success(
        ::fchmodat(folder_.get(), draft_name, group.empty() ? 0600 : 0660, 0) == 0 &&
            ::listen(socket_.get(), SOMAXCONN) == 0 &&
            ::renameat(folder_.get(), draft_name, folder_.get(), runtime::member_socket) == 0,
        "cannot listen there");
  } catch (const std::system_error& error) {
    throw InputError(
        fmt::format("{}: {}; {}", state_dir.string(), error.what(),
                    advice_for(error.code(), "name a local folder that you may write to")));
  }
}

MemberSocket::~MemberSocket() { ::unlinkat(folder_.get(), runtime::member_socket, 0); }

}  // namespace ringcheck::run
