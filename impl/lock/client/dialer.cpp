#include "impl/lock/client/dialer.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>
#include <array>

#include "impl/lock/transport/credentials.hpp"
#include "impl/lock/transport/socket.hpp"
#include "impl/lock/transport/tls_end.hpp"
#include "model/support/text.hpp"

namespace ringcheck::runtime {
namespace {

/// Throws `LockError` if trying again would not help, and otherwise `Unavailable`.
MemberLink greeted(MemberLink link, Time deadline, int interrupt) try {
  const auto await = [&](std::string_view word) {
    const std::optional<Line> line = link.channel.await(deadline, interrupt);
    if (line) link.note(*line);
    if (line && line->word() == word) return *line;
    if (line) throw MalformedLine(fmt::format("it answers '{}'", clipped(line->word(), 100)));
    const TlsEnd* const tls = link.channel.tls();
    std::string why = link.channel.failure();
    if (tls != nullptr && !tls->failure().empty()) {
      const bool is_clear = why.find("certificate") != std::string::npos;
      throw MalformedLine(is_clear ? why : why + "; does the member use TLS?");
    }
    if (link.channel.open()) why = "the member does not answer; is it paused?";
    throw Unavailable(fmt::format("{}: {}", link.place, why));
  };
  const Claimant self = this_process();
  link.channel.queue(line_of("hello", client_protocol_version, self.host, self.process));
  link.renew();
  link.lease = without_margin(await("hello").time(2, longest_lease));
  await("renewed");
  return link;
} catch (const MalformedLine& error) {
  throw LockError(fmt::format("{}: {}", link.place, printable(error.what())));
}

}  // namespace

Claimant this_process() {
  std::array<char, max_host_bytes + 1> host{};
  ::gethostname(host.data(), max_host_bytes);
  return {printable(host.data()), std::to_string(::getpid())};
}

MemberDialer::MemberDialer(const ClientOptions& options)
    : insecure_(options.insecure),
      patience_(options.servers.size() > 1 ? std::chrono::seconds{1} : member_patience) {
  if (options.servers.empty() == options.state_dir.empty()) {
    throw LockError("a client needs servers or a state_dir; give one of the two");
  }
  state_dir_ = options.state_dir;
  for (const std::string& server : options.servers) servers_.push_back(parse_address(server));
  if (options.tls) tls_ = std::make_shared<Credentials>(*options.tls, std::nullopt);
}

MemberLink MemberDialer::dial(Time deadline, int interrupt) {
  if (servers_.empty()) return dial_folder(deadline, interrupt);
  if (std::vector<std::string> unheard; tls_) tls_->refresh(unheard);
  std::optional<MemberLink> best;
  std::vector<std::string> causes;
  std::size_t refusals = 0;
  const std::size_t first = next_;
  for (std::size_t at = first; at < first + servers_.size() && !(best && best->serving()); ++at) {
    if (at > first && lease_time() >= deadline) break;
    try {
      MemberLink link = dial_server(servers_[at % servers_.size()], deadline, interrupt);
      if (best && !link.serving()) continue;
      best = std::move(link);
      next_ = (at + 1) % servers_.size();
    } catch (const Unavailable& error) {
      causes.emplace_back(error.what());
    } catch (const LockError& error) {
      causes.emplace_back(error.what());
      ++refusals;
    }
  }
  if (!best || !best->serving()) patience_ = member_patience;
  if (best) return std::move(*best);
  if (refusals == servers_.size()) throw LockError(listed(causes, "; "));
  throw Unavailable("no member answers: " + listed(causes, "; "));
}

MemberLink MemberDialer::dial_folder(Time deadline, int interrupt) const try {
  const FileDescriptor folder{::open(state_dir_.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC)};
  require_success(folder.get() >= 0);
  PrivateDescriptor socket = unix_socket();
  const sockaddr_un address = address_in(folder, member_socket);
  require_success(
      ::connect(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0);
  return greeted({Channel{std::move(socket)}, state_dir_.string()}, deadline, interrupt);
} catch (const std::system_error& error) {
  if (error.code() == std::errc::permission_denied) {
    throw LockError(
        fmt::format("{}: this user may not ask the member there; run as its user, or start it "
                    "with --allow-group and let that group into the folder",
                    state_dir_.string()));
  }
  throw Unavailable(fmt::format(
      "{}: no member serves from there ({}); start 'ringcheck serve' with this --state-dir",
      state_dir_.string(), error.code().message()));
}

MemberLink MemberDialer::dial_server(const Address& server, Time deadline, int interrupt) const {
  const auto failure = [&](const std::system_error& error) {
    return fmt::format("{}: {}", server.text(), error.code().message());
  };
  std::vector<Endpoint> endpoints;
  try {
    endpoints = look_up(server);
  } catch (const std::system_error& error) {
    throw Unavailable(failure(error));
  }
  std::string cause;
  for (const Endpoint& endpoint : endpoints) {
    if (!tls_ && !insecure_ && !endpoint.address().is_loopback()) {
      throw LockError(fmt::format("{} {}", server.text(), beyond_loopback));
    }
    try {
      PrivateDescriptor socket = open_socket(endpoint);
      tune_for_lines(socket.get());
      const auto size = static_cast<socklen_t>(endpoint.size());
      require_success(::connect(socket.get(), endpoint.data(), size) == 0 || errno == EINPROGRESS);
      auto tls = tls_ ? std::make_shared<TlsEnd>(tls_->context(), server.host) : nullptr;
      return greeted(
          {Channel{std::move(socket), std::move(tls)}, server.text(), true, servers_.size() > 1},
          std::min(deadline, lease_time() + patience_), interrupt);
    } catch (const std::system_error& error) {
      cause = failure(error);
    } catch (const Unavailable& error) {
      cause = error.what();
    }
  }
  throw Unavailable(cause);
}

}  // namespace ringcheck::runtime
