#include "impl/commands/crew.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/mman.h>
#include <unistd.h>
#include <cerrno>
#include <climits>
#include <system_error>

#include "impl/commands/filter.hpp"
#include "impl/lock/state_file.hpp"

namespace ringcheck::run {
namespace {

static_assert(sizeof(Report) <= PIPE_BUF && std::is_trivially_copyable_v<Report>);

class Severable final : public Filter {
 public:
  Severable(std::unique_ptr<Transport> inner, const std::atomic<bool>& cut_off)
      : Filter(std::move(inner)), cut_off_(cut_off) {}

  void send(NodeId to, std::string_view frame) override {
    if (!cut_off_) Filter::send(to, frame);
  }

 private:
  bool receive(NodeId from, std::string_view frame) override {
    return cut_off_ || Filter::receive(from, frame);
  }

  const std::atomic<bool>& cut_off_;
};

}  // namespace

Crew::Crew(const ClusterPlan& plan, std::uint64_t last_fence, const BlockedSignals& interrupts)
    : plan_(plan), interrupts_(interrupts), network_(plan.slots()), seats_(plan.slots()) {
  std::array<int, 2> ends{};
  void* const shared =
      ::mmap(nullptr, sizeof(Steering), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (shared == MAP_FAILED || ::pipe2(ends.data(), O_CLOEXEC) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot set the members up");
  }
  steering_.reset(new (shared) Steering);
  reports_in_ = FileDescriptor{ends[0]};
  reports_out_ = FileDescriptor{ends[1]};

  // The state of the run that wrote `last_fence` is gone, but the fence shows its generation.
  constexpr runtime::FenceLayout layout;
  const runtime::Generation generation{
      static_cast<std::uint32_t>(last_fence >> (layout.epoch_bits + layout.count_bits))};
  for (std::size_t node = 0; node < seats_.size(); ++node) {
    if (plan.medium == Medium::tcp) seats_[node].port.emplace();
    if (last_fence == 0) continue;
    runtime::StateFile{state_dir_.path(), NodeId{node}}.write({.generation = generation});
  }
}

Crew::~Crew() {
  // Nobody may be left waiting for room in the pipe.
  reports_in_ = FileDescriptor{};
  for (Seat& seat : seats_) {
    seat.thread.request_stop();
    if (!seat.process) continue;
    seat.process->signal(SIGTERM);
    seat.process->signal(SIGCONT);
  }
  for (Seat& seat : seats_) {
    if (seat.process) seat.process->wait(std::chrono::seconds{2});
  }
}

void Crew::Unmap::operator()(Steering* steering) const { ::munmap(steering, sizeof(Steering)); }

std::optional<Report> Crew::next_report() {
  pollfd interest{reports_in_.get(), POLLIN, 0};
  if (::poll(&interest, 1, 20) > 0) {
    if (Report report; ::read(reports_in_.get(), &report, sizeof report) > 0) return report;
  }
  for (std::size_t node = 0; node < seats_.size(); ++node) {
    std::optional<Child>& process = seats_[node].process;
    if (const auto status = process ? process->wait({}) : std::nullopt) {
      process.reset();
      return Report::saying(Report::Kind::died, node,
                            fmt::format("has ended, with status {}", *status));
    }
  }
  return std::nullopt;
}

void Crew::start(std::size_t node) {
  const auto member = [this, node](const std::stop_token& stop) {
    const Reporter report = [this](const Report& it) {
      std::ignore = ::write(reports_out_.get(), &it, sizeof it);
    };
    work(
        plan_.workload, node, state_dir_.path(), [&] { return connect(node); }, *steering_, report,
        stop);
  };
  Seat& seat = seats_[node];
  if (plan_.medium == Medium::memory) {
    seat.thread = {};  // Its last life has to end first.
    seat.cut_off = false;
    seat.thread = std::jthread{member};
    return;
  }
  seat.process.emplace([&] {
    reports_in_ = FileDescriptor{};
    const std::jthread working{member};
    while (!interrupts_.arrive(std::chrono::hours{1})) {
    }
    return 0;
  });
}

void Crew::kill(std::size_t node) {
  Seat& seat = seats_[node];
  seat.process.reset();
  seat.cut_off = true;
  // It is not joined yet, since it may be waiting for room in the pipe.
  seat.thread.request_stop();
}

void Crew::pause(std::size_t node, bool paused) {
  Seat& seat = seats_[node];
  seat.cut_off = paused;
  if (seat.process) seat.process->signal(paused ? SIGSTOP : SIGCONT);
}

std::string Crew::body_of(std::size_t node) const {
  const std::optional<Child>& process = seats_[node].process;
  return process ? fmt::format("process {}", process->pid()) : "a thread";
}

std::unique_ptr<Transport> Crew::connect(std::size_t node) {
  if (plan_.medium == Medium::memory) {
    return std::make_unique<Severable>(network_.transport(node), seats_[node].cut_off);
  }
  if (plan_.medium == Medium::redis) {
    RedisOptions options = plan_.redis;
    options.id = node;
    options.nodes = seats_.size();
    return redis_transport(options);
  }
  TcpOptions options{.id = node};
  for (const Seat& seat : seats_) options.peers.push_back(seat.port->address());
  return tcp_transport(options);
}

}  // namespace ringcheck::run
