#pragma once

#include <unistd.h>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <random>
#include <string>
#include <system_error>
#include <vector>

#include "model/log/writer.hpp"
#include "properties/runs/monitor.hpp"

// Makes logs for the audit's tests from random runs, whose true verdicts are known.

namespace ringcheck::audit {

/// A new folder that is removed with this object.
class Scratch {
 public:
  Scratch() {
    std::string name = (std::filesystem::temp_directory_path() / "ringcheck-audit-XXXXXX").string();
    if (::mkdtemp(name.data()) == nullptr) throw std::system_error(errno, std::generic_category());
    path_ = name;
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }
  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

/// A random run of the plain world, which each node logs through the real writer. Its monitor sees
/// the true order of events, which the logs do not show.
class LoggedRun {
 public:
  LoggedRun(const std::filesystem::path& folder, const ProtocolDescriptor& protocol,
            const System& system, std::uint64_t seed)
      : monitor_(World{protocol, system, Fences::counted}), random_(seed) {
    for (const NodeId node : monitor_.world().nodes()) {
      writers_.push_back(std::make_unique<log::Writer>(folder, protocol, node, system.slots()));
    }
    for (const ringcheck::Event& event : monitor_.world().opening()) record(event);
  }

  /// Goes on until the logs have at least `lines` events, or nothing can happen.
  void run_to(std::size_t lines) {
    while (lines_ < lines) {
      const std::vector<Step> steps = monitor_.world().steps();
      if (steps.empty()) return;
      const Step& step = steps[random_() % steps.size()];
      // Otherwise every crash would come in the first few steps, and few would hit a holder.
      const bool inside = monitor_.world().process(step.node).phase == Phase::inside;
      if (step.kind == StepKind::crash && random_() % (inside ? 4 : 64) != 0) continue;
      record(monitor_.apply(step).value());
    }
  }

  [[nodiscard]] const Monitor& monitor() const { return monitor_; }

 private:
  void record(const ringcheck::Event& event) {
    if (!event.input) return;
    const World& world = monitor_.world();
    log::Writer& writer = *writers_[event.step.node.index()];
    if (event.input->kind == InputKind::start) {
      writer.write(log::Begin{world.system().setup(world.peer(event.step.node))});
    }
    log::StepRecord step{*event.input, 0, event.reaction, next_id_};
    if (const auto received = ids_.extract(event.input->message)) step.received = received.mapped();
    if (const std::optional<Fence>& fence = event.reaction.fence) {
      step.fence = static_cast<std::uint64_t>(fence->epoch()) << 32 | fence->count();
    }
    for (const Outgoing& send : event.reaction.sends) ids_[send.message] = next_id_++;
    writer.write(step);
    lines_ += 1 + event.reaction.entries + event.reaction.sends.size();
  }

  Monitor monitor_;
  std::mt19937_64 random_;
  std::vector<std::unique_ptr<log::Writer>> writers_;
  std::map<MessagePtr, log::MessageId> ids_;
  log::MessageId next_id_ = 1;
  std::size_t lines_ = 0;
};

}  // namespace ringcheck::audit
