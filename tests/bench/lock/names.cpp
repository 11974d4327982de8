#include "tests/bench/lock/names.hpp"

#include <fmt/format.h>
#include <sys/mman.h>
#include <algorithm>
#include <atomic>
#include <deque>

#include <ringcheck/coordinator.hpp>
#include <ringcheck/lock.hpp>

#include "model/support/cutoff.hpp"
#include "tests/bench/lock/redis_lock.hpp"

namespace ringcheck::run {
namespace {

using Stopwatch = std::chrono::steady_clock;
constexpr std::size_t clients = 3;
constexpr std::size_t names_each = 33'334;
constexpr std::size_t names_held = 10'000;

double seconds_since(Stopwatch::time_point start) {
  return std::chrono::duration<double>{Stopwatch::now() - start}.count();
}

void insist(bool holds, const char* otherwise) {
  if (!holds) throw std::runtime_error(otherwise);
}

struct Footprint {
  std::ptrdiff_t threads = 0;
  std::ptrdiff_t descriptors = 0;
  std::ptrdiff_t bytes = 0;

  static Footprint now() {
    const auto entries = [](const char* folder) {
      return std::distance(std::filesystem::directory_iterator{folder}, {});
    };
    // This comes first, as its first call opens a file that stays open.
    const auto resident = static_cast<std::ptrdiff_t>(resident_bytes());
    return {entries("/proc/self/task"), entries("/proc/self/fd"), resident};
  }
};

/// In memory that all the processes share.
struct Race {
  std::atomic<std::size_t> ready;
  std::atomic<bool> started;
  std::atomic<std::size_t> finished;
  std::atomic<std::size_t> reported;
  std::array<Footprint, clients + 1> growth;
};

/// Each client has the same number of names, so that one which is fast cannot make up for the rest.
int race(Race& shared, std::size_t id, bool is_client,
         const std::function<void(const std::string&)>& take_and_release) {
  const Footprint before = Footprint::now();
  ++shared.ready;
  std::ignore = eventually([&] { return shared.started.load(); });
  for (std::size_t name = 0; is_client && name < names_each; ++name) {
    take_and_release(fmt::format("name-{}-{}", id, name));
  }
  if (is_client) ++shared.finished;
  std::ignore = eventually([&] { return shared.finished == clients; });
  const Footprint after = Footprint::now();
  shared.growth.at(id) = {after.threads - before.threads, after.descriptors - before.descriptors,
                          after.bytes - before.bytes};
  ++shared.reported;
  while (true) ::pause();
}

struct Members {
  explicit Members(std::size_t size) : ports(size) {}

  [[nodiscard]] Lock join(std::size_t id) const {
    TcpOptions tcp{.id = id};
    for (const ReservedPort& port : ports) tcp.peers.push_back(port.address());
    return {Model<Coordinator>{"coordinator"}, tcp_transport(tcp), {.state_dir = folder.path()}};
  }

  std::vector<ReservedPort> ports;
  ScratchFolder folder;
};

/// Returns the leader.
NodeId await_whole_ring(Lock& lock) {
  insist(eventually([&] {
           return std::ranges::all_of(lock.status().members, &LockStatus::Member::in_ring);
         }),
         "the ring never forms");
  return lock.status().leader.value();
}

struct Entrant {
  std::string name;
  /// 0 for Redis. If there is one more than there are clients, the leader takes no names itself.
  std::size_t members = 0;
  std::vector<double> rates{};
  Footprint growth{};  ///< The most of any process in any round.
};

void run_race(Entrant& entrant) {
  void* const memory =
      ::mmap(nullptr, sizeof(Race), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  insist(memory != MAP_FAILED, "there is no shared memory");
  Race& shared = *new (memory) Race{};
  const Members members{entrant.members};
  std::optional<RedisServer> redis;
  if (entrant.members == 0) redis.emplace();

  std::deque<ChildProcess> children;
  for (std::size_t id = 0; id < std::max(clients, entrant.members); ++id) {
    children.emplace_back([&] {
      if (redis) {
        RedisLock lock{id, redis->port};
        return race(shared, id, true, [&](const std::string& name) {
          lock.lock(name.c_str());
          lock.unlock(name.c_str());
        });
      }
      Lock lock = members.join(id);
      const bool leads = await_whole_ring(lock) == NodeId{id};
      return race(shared, id, entrant.members == clients || !leads,
                  [&](const std::string& name) { lock.named(name).acquire().release(); });
    });
  }
  insist(eventually([&] { return shared.ready == children.size(); }), "a client never starts");
  const auto start = Stopwatch::now();
  shared.started = true;
  insist(eventually([&] { return shared.finished == clients; }), "a client never finishes");
  entrant.rates.push_back(clients * names_each / seconds_since(start));
  insist(eventually([&] { return shared.reported == children.size(); }), "a member has gone");
  for (const Footprint& it : shared.growth) {
    entrant.growth = {std::max(entrant.growth.threads, it.threads),
                      std::max(entrant.growth.descriptors, it.descriptors),
                      std::max(entrant.growth.bytes, it.bytes)};
  }
  children.clear();
  ::munmap(memory, sizeof(Race));
}

void outlive_the_leader() {
  const Members members{3};
  std::optional<ChildProcess> leader{std::in_place, [&]() -> int {
                                       const Lock lock = members.join(0);
                                       while (true) ::pause();
                                     }};
  Lock holder = members.join(1);
  Lock rival = members.join(2);
  insist(await_whole_ring(holder) == NodeId{0}, "member 0 does not lead");
  std::vector<Guard> guards;
  std::vector<LockRequest> requests;
  for (std::size_t name = 0; name < names_held; ++name) {
    guards.push_back(holder.named(std::to_string(name)).acquire());
    requests.push_back(rival.named(std::to_string(name)).request([] {}));
  }

  leader.reset();
  const auto death = Stopwatch::now();
  insist(rival.named("free").try_acquire_for(ample).has_value(), "service does not return");
  const double pause = seconds_since(death);
  insist(std::ranges::all_of(guards, &Guard::valid), "a name is lost with the leader");
  insist(std::ranges::none_of(requests, [](LockRequest& it) { return it.take().has_value(); }),
         "a name has two holders");
  for (Guard& guard : guards) guard.release();
  for (std::size_t name = 0; name < names_held; ++name) {
    std::optional<Guard> next;
    insist(eventually([&] { return (next = requests[name].take()).has_value(); }) &&
               next->fence() > guards[name].fence(),
           "a waiter is forgotten, or its fence does not rise");
  }
  fmt::print(
      "\nAll {} names that were held outlived the leader, and then went to their waiters. A free "
      "name was granted {:.2f} leases after its death.\n",
      names_held, pause);
}

}  // namespace

void measure_names(int rounds) {
  std::vector<Entrant> entrants{
      {"Redis SET NX PX"}, {"3 members", clients}, {"4 members, the leader idle", clients + 1}};
  for (int round = 0; round < rounds; ++round) {
    for (Entrant& entrant : entrants) run_race(entrant);
  }
  const auto median = [](Entrant& it) {
    std::ranges::sort(it.rates);
    return it.rates.at(it.rates.size() / 2);
  };
  fmt::print(
      "\n| 100,000 free names, 3 clients | Names/s | Of Redis | More threads | More descriptors | "
      "More memory |\n|---|--:|--:|--:|--:|--:|\n");
  for (Entrant& it : entrants) {
    fmt::print("| {:29} | {:7.0f} | {:8.2f} | {}\n", it.name, median(it),
               median(it) / median(entrants.front()),
               it.members == 0 ? "| | |"
                               : fmt::format("{:12} | {:16} | {:8.2f} MB |", it.growth.threads,
                                             it.growth.descriptors,
                                             static_cast<double>(it.growth.bytes) / 1e6));
  }
  outlive_the_leader();
}

}  // namespace ringcheck::run
