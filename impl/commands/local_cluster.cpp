#include "impl/commands/local_cluster.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/mman.h>
#include <unistd.h>
#include <cerrno>
#include <climits>
#include <system_error>

#include <ringcheck/lock_repair.hpp>

#include "impl/commands/transport_decorator.hpp"
#include "model/support/interrupts.hpp"

namespace ringcheck::run {
namespace {

static_assert(sizeof(MemberEvent) <= PIPE_BUF && std::is_trivially_copyable_v<MemberEvent>);

class DisconnectableTransport final : public TransportDecorator {
 public:
  DisconnectableTransport(std::unique_ptr<Transport> inner, const std::atomic<bool>& cut_off)
      : TransportDecorator(std::move(inner)), cut_off_(cut_off) {}

  void send(NodeId to, std::string_view frame) override {
    if (!cut_off_) TransportDecorator::send(to, frame);
  }

 private:
  bool receive(NodeId from, std::string_view frame) override {
    return cut_off_ || TransportDecorator::receive(from, frame);
  }

  const std::atomic<bool>& cut_off_;
};

}  // namespace

LocalCluster::LocalCluster(const ClusterPlan& plan, std::uint64_t last_fence)
    : plan_(plan), network_(plan.slots()), members_(plan.slots()) {
  std::array<int, 2> ends{};
  void* const shared = ::mmap(nullptr, sizeof(ScenarioControl), PROT_READ | PROT_WRITE,
                              MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  require_success(shared != MAP_FAILED && ::pipe2(ends.data(), O_CLOEXEC) == 0,
                  "cannot set the members up");
  control_.reset(new (shared) ScenarioControl);
  events_in_ = FileDescriptor{ends[0]};
  events_out_ = FileDescriptor{ends[1]};

  for (std::size_t node = 0; node < members_.size(); ++node) {
    if (plan.transport == TransportKind::tcp) members_[node].port.emplace();
    // The run that wrote `last_fence` may have had a wall clock that was ahead.
    if (last_fence != 0) set_fence_floor(state_dir_.path(), node, last_fence);
  }
  if (plan.spares > 0) found_cluster(state_dir_.path(), 0);
}

LocalCluster::~LocalCluster() {
  // Nobody may be left waiting for room in the pipe.
  events_in_ = FileDescriptor{};
  for (MemberHandle& member : members_) {
    member.thread.request_stop();
    if (!member.process) continue;
    member.process->signal(SIGTERM);
    member.process->signal(SIGCONT);
  }
  for (MemberHandle& member : members_) {
    if (member.process) member.process->wait(std::chrono::seconds{2});
  }
}

void LocalCluster::Unmap::operator()(ScenarioControl* control) const {
  ::munmap(control, sizeof(ScenarioControl));
}

std::optional<MemberEvent> LocalCluster::next_event() {
  pollfd interest{events_in_.get(), POLLIN, 0};
  if (::poll(&interest, 1, 20) > 0) {
    if (MemberEvent report; ::read(events_in_.get(), &report, sizeof report) > 0) return report;
  }
  for (std::size_t node = 0; node < members_.size(); ++node) {
    std::optional<ChildProcess>& process = members_[node].process;
    if (const auto status = process ? process->wait({}) : std::nullopt) {
      process.reset();
      return MemberEvent::with_text(MemberEvent::Kind::died, node,
                                    fmt::format("has ended, with status {}", *status));
    }
  }
  return std::nullopt;
}

void LocalCluster::start(std::size_t node) {
  const auto body = [this, node](const std::stop_token& stop) {
    const EventSink report = [this](const MemberEvent& it) {
      std::ignore = ::write(events_out_.get(), &it, sizeof it);
    };
    Workload workload = plan_.workload;
    workload.lock.state_dir = state_dir_.path();
    run_member(workload, node, [&] { return connect(node); }, *control_, report, stop);
  };
  MemberHandle& member = members_[node];
  if (plan_.transport == TransportKind::memory) {
    member.thread = {};  // Its last thread has to end first.
    member.cut_off = false;
    member.thread = std::jthread{body};
    return;
  }
  member.process.emplace([&] {
    events_in_ = FileDescriptor{};
    const std::jthread working{body};
    while (!Interrupts::raised(std::chrono::milliseconds{100})) {
    }
    return 0;
  });
}

void LocalCluster::kill(std::size_t node) {
  MemberHandle& member = members_[node];
  member.process.reset();
  member.cut_off = true;
  // It is not joined yet, since it may be waiting for room in the pipe.
  member.thread.request_stop();
}

void LocalCluster::pause(std::size_t node, bool paused) {
  MemberHandle& member = members_[node];
  member.cut_off = paused;
  if (member.process) member.process->signal(paused ? SIGSTOP : SIGCONT);
}

std::string LocalCluster::process_or_thread(std::size_t node) const {
  const std::optional<ChildProcess>& process = members_[node].process;
  return process ? fmt::format("process {}", process->pid()) : "a thread";
}

std::unique_ptr<Transport> LocalCluster::connect(std::size_t node) {
  if (plan_.transport == TransportKind::memory) {
    return std::make_unique<DisconnectableTransport>(network_.transport(node),
                                                     members_[node].cut_off);
  }
  if (plan_.transport == TransportKind::redis) {
    RedisOptions options = plan_.redis;
    options.id = node;
    options.nodes = members_.size();
    return redis_transport(options);
  }
  TcpOptions options{.id = node};
  for (const MemberHandle& member : members_) options.peers.push_back(member.port->address());
  return tcp_transport(options);
}

}  // namespace ringcheck::run
