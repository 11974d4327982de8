#include "properties/runs/recorded_runs.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>
#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <functional>
#include <memory>
#include <ringcheck/detail/show.hpp>
#include <set>
#include <system_error>
#include <utility>

#include "model/support/errors.hpp"
#include "properties/runs/scheduler.hpp"

namespace ringcheck {
namespace {

constexpr std::size_t short_runs = 12;
/// These reach code that runs late. A run shows shared state only if another has changed it first,
/// so there are several.
constexpr std::size_t long_runs = 8;
constexpr std::size_t longest_run = 3'000;
/// A long run ends once the sizes of its states add up to this, since steps get slow in large ones.
constexpr std::uint64_t most_work = 1'000 * longest_run;
constexpr std::size_t steps_between_sizes = 64;
constexpr std::chrono::milliseconds between_polls{20};
/// A step that takes longer ends its record. If it never returns, the watchdog names it when the
/// run is repeated.
constexpr unsigned polls_for_a_step = 25;

std::uint64_t hash_of_step(const Event& event, const World& after) {
  std::uint64_t hash = 1;
  const Step& step = event.step;
  detail::digest(hash, std::tuple{step.kind, step.node, step.peer, step.position, step.argument});
  if (const AnyNode* node = after.process(step.node).durable()) detail::digest(hash, node->hash());
  for (const Outgoing& send : event.reaction.sends)
    detail::digest(hash, std::pair{send.to, send.message->hash()});
  detail::digest(hash, std::pair{event.reaction.entries, bool{event.breach}});
  return hash;
}

std::string fields_in(const AnyNode& node) { return "{" + detail::joined(node.shown()) + "}"; }
std::string fields_in(const AnyMessage& message) { return message.text(); }

std::uint64_t length_of_run(std::uint64_t seed, const World& world) {
  return seed < short_runs ? 64 + 4 * world.nodes().size() : longest_run / (1 + seed - short_runs);
}

/// Takes the run with that seed, and calls `visit(event, after)` until that returns false.
void take_run(World world, std::uint64_t seed,
              const std::function<bool(const Event&, const World&)>& visit) {
  const std::uint64_t length = length_of_run(seed, world);
  Random random{seed};
  Scheduler scheduler{random, world.system(), {length}};
  for (std::uint64_t taken = 0; taken < length; ++taken) {
    const std::optional<Event> event = scheduler.advance(world);
    if (!event || event->breach.in_hook || !visit(*event, world) || event->breach) return;
  }
}

/// The record of one run, in memory that a parent and its child share.
struct SharedRecord {
  std::atomic<std::size_t> steps{0};
  std::array<std::uint64_t, longest_run> hashes;
};

std::shared_ptr<SharedRecord> make_shared_record() {
  void* const memory = ::mmap(nullptr, sizeof(SharedRecord), PROT_READ | PROT_WRITE,
                              MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc{};
  return {new (memory) SharedRecord, [](SharedRecord* it) { ::munmap(it, sizeof *it); }};
}

void write_record(const World& start, std::uint64_t seed, SharedRecord& record) {
  std::uint64_t work = 0;
  std::size_t node_size = 0;
  take_run(start, seed, [&](const Event& event, const World& after) {
    const std::size_t step = record.steps;
    record.hashes.at(step) = hash_of_step(event, after);
    record.steps = step + 1;
    if (seed < short_runs) return true;
    const Process& process = after.process(event.step.node);
    if (step % steps_between_sizes == 0 && process.up())
      node_size = fields_in(*process.node).size();
    work += node_size;
    for (const NodeId node : after.nodes()) work += 16 * (1 + after.inbox(node).size());
    return work < most_work;
  });
}

/// Only a new process is a fresh start for a `static`, so a child takes the run. If it fails, the
/// record is short, and the same failure is reported when the run is repeated.
/// Returns false if the child stalled, or the cutoff came first.
bool record(const World& start, std::uint64_t seed, const Cutoff& cutoff,
            std::vector<std::uint64_t>& hashes) {
  const std::shared_ptr<SharedRecord> shared = make_shared_record();
  std::array<int, 2> ends{};  // Nothing is written to it. It closes when the child ends.
  const pid_t child = ::pipe2(ends.data(), O_CLOEXEC) == 0 ? ::fork() : -1;
  if (child < 0) throw std::system_error{errno, std::generic_category(), "cannot start a process"};
  if (child == 0) {
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    ::prctl(PR_SET_DUMPABLE, 0);
    for (const int output : {STDOUT_FILENO, STDERR_FILENO}) ::close(output);
    try {
      write_record(start, seed, *shared);
    } catch (...) {  // NOLINT(bugprone-empty-catch): it must not unwind into the parent's code.
    }
    ::_exit(0);
  }
  ::close(ends[1]);
  bool ended = false;
  std::size_t steps = 0;
  for (unsigned polls = 0; !ended && polls < polls_for_a_step && !cutoff.reached(); ++polls) {
    pollfd pipe{ends[0], POLLIN, 0};
    ended = ::poll(&pipe, 1, between_polls.count()) > 0;
    if (const std::size_t now = shared->steps; std::exchange(steps, now) != now) polls = 0;
  }
  ::close(ends[0]);
  ::kill(child, SIGKILL);
  ::waitpid(child, nullptr, 0);
  hashes.assign(shared->hashes.data(), shared->hashes.data() + steps);
  return ended;
}

/// Nodes or messages, one for each set that compares equal.
template <class Pointer>
class Representatives {
 public:
  void add(const Pointer& value, std::string_view what) {
    const auto [known, is_new] = values_.insert(value);
    if (!is_new) require_same_fields(fields_in(**known), fields_in(*value), what);
  }

 private:
  struct Less {
    bool operator()(const Pointer& left, const Pointer& right) const {
      return std::is_lt(left->compare(*right));
    }
  };
  std::set<Pointer, Less> values_;
};

}  // namespace

RecordedRuns::RecordedRuns(const ProtocolDescriptor& protocol, const System& system,
                           const Cutoff& cutoff)
    : protocol_(protocol), system_(system), cutoff_(cutoff) {
  const World start{protocol, system};
  for (std::uint64_t seed = 0; seed < short_runs + long_runs; ++seed) {
    if (!record(start, seed, cutoff, records_.emplace_back())) break;
  }
  repeat_first(records_.size());
}

void RecordedRuns::repeat() const { repeat_first(std::min(short_runs, records_.size())); }

void RecordedRuns::repeat_first(std::size_t runs) const {
  if (cutoff_.reached()) return;
  const World start{protocol_, system_};
  std::vector<Representatives<detail::NodePtr>> states(start.nodes().size());
  Representatives<MessagePtr> messages;
  const auto compare_values = [&](const Event& event, const World& after) {
    if (const Process& process = after.process(event.step.node); process.up())
      states[event.step.node.index()].add(process.node, "states");
    for (const Outgoing& send : event.reaction.sends) messages.add(send.message, "messages");
  };
  for (std::uint64_t seed = 0; seed < runs; ++seed) {
    std::size_t taken = 0;
    take_run(start, seed, [&](const Event& event, const World& after) {
      if (taken == records_[seed].size() || cutoff_.reached()) return false;
      if (records_[seed][taken++] != hash_of_step(event, after)) {
        const std::string what = "does not do what it did when the run had a fresh start";
        throw UnsoundProtocol(fmt::format(
            "in step {} of a random run, {}. So copies of a node share state through a pointer, "
            "or it reads a static, a global, a clock or a random number; hold all of it in the "
            "node, by value",
            taken,
            event.input ? UserCall{{}, event.step.node, nullptr, &*event.input}.describe(what)
                        : "the protocol " + what));
      }
      if (seed >= short_runs) return true;  // Keeping and printing its values would cost too much.
      if (taken == 1) {
        for (const Event& opening : after.opening()) compare_values(opening, after);
      }
      compare_values(event, after);
      return true;
    });
  }
}

}  // namespace ringcheck
