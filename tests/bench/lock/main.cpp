// Three processes on loopback take and release a lock as fast as they can.
//
//   lock-bench [SECONDS|names [ROUNDS]]
//
// The contenders take turns within each round, and each row is that of its median round. The
// tables of names.hpp follow, or with "names" come alone.

#include <fmt/format.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/mman.h>
#include <algorithm>
#include <atomic>
#include <deque>

#include <ringcheck/coordinator.hpp>
#include <ringcheck/lock.hpp>
#include <ringcheck/ring.hpp>
#include <ringcheck/ring_on_demand.hpp>

#include "tests/bench/lock/names.hpp"
#include "tests/bench/lock/redis_lock.hpp"

namespace ringcheck::run {
namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;
constexpr std::size_t processes = 3;
using Ports = std::array<ReservedPort, processes>;

/// In memory that all the processes share.
struct Board {
  enum class Stage : std::uint8_t { warming, measuring, over };
  struct alignas(64) Row {
    std::atomic<bool> has_entered;
    std::atomic<std::size_t> entries;
    std::array<float, std::size_t{1} << 20> waits;  ///< The latest, in microseconds.
  };
  std::atomic<Stage> stage;
  alignas(64) std::atomic<std::size_t> holder;
  std::atomic<std::size_t> hand_offs;
  std::atomic<bool> overlapped;
  std::array<Row, processes> rows;
};

template <class Lockable>
int contend(Lockable&& lock, std::size_t id, Board& board) {
  Board::Row& row = board.rows[id];
  while (board.stage != Board::Stage::over) {
    const auto asked = Clock::now();
    lock.lock();
    const bool handed = board.holder.exchange(id) != id;
    row.has_entered = true;
    if (board.stage == Board::Stage::measuring) {
      row.waits[row.entries % row.waits.size()] =
          std::chrono::duration<float, std::micro>{Clock::now() - asked}.count();
      ++row.entries;
      if (handed) ++board.hand_offs;
    }
    if (board.holder != id) board.overlapped = true;
    lock.unlock();
  }
  while (true) ::pause();
}

/// The floor for any lock that passes a token over TCP: one byte, on blocking sockets.
class BareRing {
 public:
  BareRing(std::size_t id, const Ports& ports) : next_(::socket(AF_INET, SOCK_STREAM, 0)) {
    const int yes = 1;
    ::setsockopt(next_.get(), IPPROTO_TCP, TCP_NODELAY, &yes, sizeof yes);
    ::listen(ports[id].socket(), 1);
    sockaddr_in address{
        AF_INET, htons(ports[(id + 1) % processes].number()), {htonl(INADDR_LOOPBACK)}, {}};
    std::ignore = eventually([&] {
      return ::connect(next_.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) == 0;
    });
    previous_ = FileDescriptor{::accept(ports[id].socket(), nullptr, nullptr)};
    if (id == 0) unlock();
  }

  void lock() {
    if (::read(previous_.get(), &token_, 1) != 1) ::pause();
  }
  void unlock() {
    if (::send(next_.get(), &token_, 1, MSG_NOSIGNAL) != 1) ::pause();
  }

 private:
  FileDescriptor next_;
  FileDescriptor previous_;
  char token_ = 0;
};

struct Result {
  double hand_offs = 0;  ///< A second. An entry by the last holder is none.
  double p50 = 0;
  double p99 = 0;
  double fairness = 0;  ///< The fewest entries of a process, over the most.
  double cpu = 0;       ///< Microseconds for each hand-off, in all processes.
  double idle = 0;      ///< The share of a core that all use while nobody asks.
};

struct Contender {
  std::string name;
  std::optional<AnyModel> protocol{};
  bool redis = false;
  std::vector<Result> results{};
};

Seconds cpu_time(const std::vector<pid_t>& pids) {
  Seconds total{};
  for (const pid_t pid : pids) {
    clockid_t clock{};
    timespec time{};
    if (::clock_getcpuclockid(pid, &clock) != 0 || ::clock_gettime(clock, &time) != 0) {
      throw std::runtime_error("a process has gone");
    }
    total += std::chrono::seconds{time.tv_sec} + std::chrono::nanoseconds{time.tv_nsec};
  }
  return total;
}

Result summary(const Board& board, Seconds elapsed, Seconds cpu) {
  if (board.overlapped) throw std::runtime_error("two processes were inside at once");
  std::vector<float> waits;
  std::vector<double> entries;
  for (const Board::Row& row : board.rows) {
    entries.push_back(static_cast<double>(row.entries));
    std::copy_n(row.waits.begin(), std::min(row.entries.load(), row.waits.size()),
                std::back_inserter(waits));
  }
  std::ranges::sort(waits);
  const auto hand_offs = static_cast<double>(board.hand_offs);
  return {.hand_offs = hand_offs / elapsed.count(),
          .p50 = waits.at(waits.size() / 2),
          .p99 = waits.at(waits.size() * 99 / 100),
          .fairness = std::ranges::min(entries) / std::ranges::max(entries),
          .cpu = cpu.count() * 1e6 / hand_offs};
}

Result measure(const Contender& contender, Seconds length) {
  void* const memory =
      ::mmap(nullptr, sizeof(Board), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc{};
  Board& board = *new (memory) Board{};
  const Ports ports;
  const ScratchFolder folder;
  std::optional<RedisServer> redis;
  std::vector<pid_t> pids;
  if (contender.redis) pids.push_back(redis.emplace().pid());

  std::deque<ChildProcess> children;
  for (std::size_t id = 0; id < processes; ++id) {
    children.emplace_back([&] {
      if (contender.redis) return contend(RedisLock{id, redis->port}, id, board);
      if (!contender.protocol) return contend(BareRing{id, ports}, id, board);
      TcpOptions tcp{.id = id};
      for (const ReservedPort& port : ports) tcp.peers.push_back(port.address());
      return contend(Lock{*contender.protocol, tcp_transport(tcp), {.state_dir = folder.path()}},
                     id, board);
    });
    pids.push_back(children.back().pid());
  }
  const auto entered = [](const Board::Row& row) { return row.has_entered.load(); };
  if (!eventually([&] { return std::ranges::all_of(board.rows, entered); })) {
    throw std::runtime_error(contender.name + ": a process never enters");
  }

  const auto watch = [&](Board::Stage stage) {
    const auto start = Clock::now();
    const Seconds used = cpu_time(pids);
    board.stage = stage;
    std::this_thread::sleep_for(length);
    board.stage = Board::Stage::over;
    return std::pair<Seconds, Seconds>{Clock::now() - start, cpu_time(pids) - used};
  };
  const auto [elapsed, cpu] = watch(Board::Stage::measuring);
  std::this_thread::sleep_for(std::chrono::milliseconds{200});
  Result result = summary(board, elapsed, cpu);
  if (contender.protocol) {
    // A circulating token takes most of a second to slow down.
    std::this_thread::sleep_for(std::chrono::seconds{1});
    const auto [rested, idle] = watch(Board::Stage::over);
    result.idle = idle / rested;
  }
  children.clear();
  ::munmap(memory, sizeof(Board));
  return result;
}

void print_table(std::vector<Contender>& contenders) {
  const auto median = [](Contender& it) {
    std::ranges::sort(it.results, {}, &Result::hand_offs);
    return it.results.at(it.results.size() / 2);
  };
  const Result bare = median(contenders.front());
  fmt::print(
      "| Lock, 3 processes | Hand-offs/s | Of bare | p50 wait | p99 wait | Fewest/most entries | "
      "CPU/hand-off | Idle CPU |\n|---|--:|--:|--:|--:|--:|--:|--:|\n");
  for (Contender& contender : contenders) {
    const Result it = median(contender);
    fmt::print(
        "| {:17} | {:11.0f} | {:7.2f} | {:5.0f} us | {:5.0f} us | {:19.2f} | {:9.1f} us | {:>8} "
        "|\n",
        contender.name, it.hand_offs, it.hand_offs / bare.hand_offs, it.p50, it.p99, it.fairness,
        it.cpu, contender.protocol ? fmt::format("{:.2f}%", 100 * it.idle) : "");
  }
}

}  // namespace
}  // namespace ringcheck::run

int main(int argc, char** argv) try {
  using namespace ringcheck;
  const std::string first = argc > 1 ? argv[1] : "2";
  const int rounds = argc > 2 ? std::stoi(argv[2]) : 3;
  if (first == "names") {
    run::measure_names(rounds);
    return 0;
  }
  const run::Seconds length{std::stod(first)};
  std::vector<run::Contender> contenders{{"bare socket ring"},
                                         {"Redis SET NX PX", {}, true},
                                         {"ring", Model<Ring>{"ring"}},
                                         {"ring-on-demand", Model<RingOnDemand>{"ring-on-demand"}},
                                         {"coordinator", Model<Coordinator>{"coordinator"}}};
  for (int round = 0; round < rounds; ++round) {
    for (run::Contender& it : contenders) it.results.push_back(run::measure(it, length));
  }
  run::print_table(contenders);
  run::measure_names(rounds);
} catch (const std::exception& error) {
  fmt::print(stderr, "lock-bench: {}\n", error.what());
  return 1;
}
