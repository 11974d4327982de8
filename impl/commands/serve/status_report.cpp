#include "impl/commands/serve/status_report.hpp"

#include <fmt/chrono.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "impl/commands/serve/health.hpp"
#include "model/support/text.hpp"

namespace ringcheck::run {
namespace {

using Json = nlohmann::ordered_json;

struct CounterInfo {
  std::string_view name;
  std::uint64_t LockStatus::Counters::* value;
  std::string_view help;
};

constexpr std::array<CounterInfo, 7> counter_infos{{
    {"entries", &LockStatus::Counters::entries, "Locks granted to this member."},
    {"losses", &LockStatus::Counters::losses, "Locks lost before they were released."},
    {"lapses", &LockStatus::Counters::lapses, "Times that this member fell out of its ring."},
    {"view_changes", &LockStatus::Counters::view_changes, "Changes of the ring."},
    {"frames_sent", &LockStatus::Counters::frames_sent, "Frames sent to other members."},
    {"frames_received", &LockStatus::Counters::frames_received, "Frames taken from them."},
    {"frames_refused", &LockStatus::Counters::frames_refused, "Malformed or foreign frames."},
}};

double in_seconds(std::chrono::nanoseconds time) {
  return std::chrono::duration<double>{time}.count();
}

std::vector<std::size_t> indices_of(const std::vector<NodeId>& nodes) {
  std::vector<std::size_t> indices(nodes.size());
  std::ranges::transform(nodes, indices.begin(), &NodeId::index);
  return indices;
}

std::string member_row(const LockStatus& status, const LockStatus::Member& member) {
  std::string heard = "never";
  if (member.last_heard) heard = fmt::format("{:.2f} s ago", in_seconds(*member.last_heard));
  if (member.node == status.node) heard = "this member";
  std::string role = member.in_ring ? "in the ring" : "outside";
  if (member.node == status.leader) role = "leader";
  std::string row = fmt::format(
      "{:4}  {:<11}  {:<12}  {}", member.node.index(), role, heard,
      member.problem.empty() && !member.reachable ? "does not answer" : printable(member.problem));
  return row.erase(row.find_last_not_of(' ') + 1);
}

std::int64_t unix_time_of(const CertificateStatus& certificate) {
  return certificate.expires.time_since_epoch().count();
}

void add_certificate_lines(const CertificateStatus& certificate, std::vector<std::string>& lines) {
  const auto left = certificate.expires -
                    std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now());
  const std::string date = fmt::format("{:%F %R} UTC", fmt::gmtime(unix_time_of(certificate)));
  const auto days = static_cast<std::uint64_t>(std::chrono::floor<std::chrono::days>(left).count());
  lines.push_back(left.count() < 0
                      ? fmt::format("Its certificate expired on {}.", date)
                      : fmt::format("Its certificate expires on {}, in {}.", date,
                                    days == 0 ? "under a day" : count_of(days, "day")));
  if (!certificate.problem.empty()) {
    lines.push_back("New connections will fail: " + printable(certificate.problem));
  }
  if (!certificate.refused_renewal.empty()) {
    lines.push_back("The changed TLS files are not in use: " +
                    printable(certificate.refused_renewal));
  }
}

std::string status_text(const LockStatus& status) {
  std::vector<std::string> lines{
      status.problem.empty()
          ? fmt::format("Node {} is serving, with {:.2f} s of its lease left.", status.node.index(),
                        in_seconds(status.lease_left))
          : fmt::format("Node {} cannot serve: {}", status.node.index(), printable(status.problem)),
      !status.majority
          ? "No majority is there."
          : fmt::format("A majority is there, and can spare {}.",
                        status.spare == 0 ? "no member" : count_of(status.spare, "member"))};
  if (status.certificate) add_certificate_lines(*status.certificate, lines);
  lines.emplace_back("\nnode  role         last heard");
  for (const LockStatus::Member& member : status.members)
    lines.push_back(member_row(status, member));

  lines.push_back(fmt::format("\n{} held, {} waiting", count_of(status.held, "lock"),
                              count_of(status.waiting, "request")));
  if (!status.locks.empty())
    lines.push_back(fmt::format("holder  {:<20}  waiting   lock", "fence"));
  for (const LockStatus::Entry& lock : status.locks) {
    lines.push_back(fmt::format(
        "{:>6}  {:<20}  {:<8}  {}", lock.holder ? std::to_string(lock.holder->index()) : "-",
        lock.holder ? std::to_string(lock.fence) : "-",
        lock.waiters.empty() ? "-" : fmt::to_string(fmt::join(indices_of(lock.waiters), ",")),
        lock.name.empty() ? "(the unnamed lock)" : printable(lock.name)));
  }

  if (!status.partial.empty())
    lines.push_back("This list may be partial: " + printable(status.partial));

  lines.emplace_back();
  for (const CounterInfo& counter : counter_infos) {
    lines.push_back(fmt::format("{:<16} {}", counter.name, status.counters.*counter.value));
  }
  return listed(lines, "\n");
}

std::string status_json(const LockStatus& status) {
  const auto node_or_null = [](std::optional<NodeId> node) {
    return node ? Json(node->index()) : Json();
  };
  const auto text_or_null = [](const std::string& text) {
    return text.empty() ? Json() : Json(text);
  };
  Json report{{"version", 1},
              {"node", status.node.index()},
              {"serving", status.problem.empty()},
              {"problem", text_or_null(status.problem)},
              {"leader", node_or_null(status.leader)},
              {"majority", status.majority},
              {"spare", status.spare},
              {"lease_left", in_seconds(status.lease_left)},
              {"members", Json::array()},
              {"held", status.held},
              {"waiting", status.waiting},
              {"locks", Json::array()},
              {"partial", text_or_null(status.partial)},
              {"certificate", Json()}};
  if (const auto& certificate = status.certificate) {
    report["certificate"] = {{"expires", unix_time_of(*certificate)},
                             {"problem", text_or_null(certificate->problem)},
                             {"refused_renewal", text_or_null(certificate->refused_renewal)}};
  }
  for (const LockStatus::Member& member : status.members) {
    report["members"].push_back(
        {{"node", member.node.index()},
         {"in_ring", member.in_ring},
         {"reachable", member.reachable},
         {"last_heard", member.last_heard ? Json(in_seconds(*member.last_heard)) : Json()},
         {"problem", text_or_null(member.problem)}});
  }
  for (const LockStatus::Entry& lock : status.locks) {
    report["locks"].push_back(
        {{"name", lock.name},
         {"holder", node_or_null(lock.holder)},
         {"fence", lock.holder ? Json(lock.fence) : Json()},
         {"fence_text", lock.holder ? Json(std::to_string(lock.fence)) : Json()},
         {"waiters", indices_of(lock.waiters)}});
  }
  for (const CounterInfo& counter : counter_infos) {
    report["counters"][std::string{counter.name}] = status.counters.*counter.value;
  }
  return report.dump(2, ' ', false, Json::error_handler_t::replace);
}

/// Such as "4.2s", "3min 5s" or "2d 4h".
std::string rough_time(std::chrono::nanoseconds time) {
  const auto seconds = std::chrono::floor<std::chrono::seconds>(time).count();
  if (seconds < 60) return fmt::format("{:.1f}s", in_seconds(time));
  if (seconds < 3600) return fmt::format("{}min {}s", seconds / 60, seconds % 60);
  if (seconds < 86400) return fmt::format("{}h {}min", seconds / 3600, seconds / 60 % 60);
  return fmt::format("{}d {}h", seconds / 86400, seconds / 3600 % 24);
}

std::string holder_text(const runtime::NameStatus& status) {
  if (!status.holder) return status.doubt.empty() ? "is free" : "may be held: " + status.doubt;
  const auto& [node, fence, age, kept_for, claimant] = *status.holder;
  const std::string value = claimant.value.empty() ? "" : " and value " + claimant.value;
  if (claimant.process.empty()) {
    return fmt::format("is held by node {}, with fence {}", node.index(), fence);
  }
  const std::string who = fmt::format("process {} on {}", claimant.process, claimant.host);
  if (kept_for.count() > 0) {
    return fmt::format("is kept for another {} after {} released it, with fence {}{}",
                       rough_time(kept_for), who, fence, value);
  }
  return fmt::format("has been held for {} by {}, with fence {}{}", rough_time(age), who, fence,
                     value);
}

/// Prometheus's text format, in which all samples of a metric follow its HELP and TYPE lines.
class Metrics {
 public:
  Metrics& begin(std::string_view name, std::string_view help) {
    name_ = fmt::format("ringcheck_{}", name);
    lines_.push_back(fmt::format("# HELP {0} {1}\n# TYPE {0} {2}", name_, help,
                                 name.ends_with("_total") ? "counter" : "gauge"));
    return *this;
  }
  void add(double value) { lines_.push_back(fmt::format("{} {}", name_, value)); }
  void add(double value, std::string_view label, std::string_view text) {
    std::string escaped;
    for (const char letter : text) {
      if (letter == '\\' || letter == '"') escaped += '\\';
      escaped += letter;
    }
    lines_.push_back(fmt::format(R"({}{{{}="{}"}} {})", name_, label, escaped, value));
  }
  void add(double value, NodeId member) { add(value, "member", std::to_string(member.index())); }
  [[nodiscard]] std::string text() const { return listed(lines_, "\n"); }

 private:
  std::string name_;
  std::vector<std::string> lines_;
};

Metrics serving_metric(bool serving) {
  Metrics out;
  out.begin("serving", "Whether this member can grant locks.").add(serving);
  return out;
}

std::string status_metrics(const LockStatus& status) {
  const auto number = [](auto value) { return static_cast<double>(value); };
  Metrics out = serving_metric(status.problem.empty());
  out.begin("is_leader", "Whether this member leads.").add(status.leader == status.node);
  out.begin("majority", "Whether a majority answers this member.").add(status.majority);
  out.begin("spare_members", "How many more members may fail.").add(number(status.spare));
  out.begin("lease_left_seconds", "What is left of this member's lease.")
      .add(in_seconds(status.lease_left));
  if (const auto& certificate = status.certificate) {
    out.begin("certificate_expiry_timestamp_seconds", "When this member's certificate expires.")
        .add(number(unix_time_of(*certificate)));
    out.begin("certificate_ok", "Whether the certificates in use and on disk would be accepted.")
        .add(is_sound(*certificate));
  }
  out.begin("member_in_ring", "Whether the member is in the ring.");
  for (const auto& member : status.members) out.add(member.in_ring, member.node);
  out.begin("member_reachable", "Whether the member answers.");
  for (const auto& member : status.members) out.add(member.reachable, member.node);
  out.begin("member_last_heard_seconds", "How long ago the member was heard.");
  for (const auto& member : status.members) {
    if (member.last_heard) out.add(in_seconds(*member.last_heard), member.node);
  }
  out.begin("locks_held", "Locks held in the cluster.").add(number(status.held));
  out.begin("requests_waiting", "Requests that wait in the cluster.").add(number(status.waiting));
  out.begin("locks_partial", "Whether some locks may be left out.").add(!status.partial.empty());
  out.begin("lock_holder", "The member that holds the lock.");
  for (const auto& lock : status.locks) {
    if (lock.holder) out.add(number(lock.holder->index()), "name", lock.name);
  }
  out.begin("lock_waiters", "Members that wait for the lock.");
  for (const auto& lock : status.locks) out.add(number(lock.waiters.size()), "name", lock.name);
  for (const CounterInfo& counter : counter_infos) {
    out.begin(fmt::format("{}_total", counter.name), counter.help)
        .add(number(status.counters.*counter.value));
  }
  return out.text();
}

}  // namespace

std::optional<StatusFormat> status_format_named(std::string_view name) {
  if (name == "text") return StatusFormat::text;
  if (name == "json") return StatusFormat::json;
  if (name == "prometheus") return StatusFormat::prometheus;
  return std::nullopt;
}

std::string holder_report(const std::string& name, const runtime::NameStatus& status,
                          StatusFormat format) {
  const auto& holder = status.holder;
  if (format == StatusFormat::text) return fmt::format("'{}' {}", name, holder_text(status));
  Json report{{"version", 1}, {"name", name}, {"held", holder.has_value()}, {"problem", Json()}};
  if (!holder && !status.doubt.empty())
    report.update({{"held", Json()}, {"problem", status.doubt}});
  const runtime::NameStatus::Holder it = holder.value_or(runtime::NameStatus::Holder{});
  const auto process = whole_number(it.claimant.process, 0, UINT64_MAX);
  const Json details{{"host", it.claimant.host},   {"process", process ? Json(*process) : Json()},
                     {"age", in_seconds(it.age)},  {"kept_for", in_seconds(it.kept_for)},
                     {"value", it.claimant.value}, {"fence_text", std::to_string(it.fence)},
                     {"holder", it.node.index()}};
  for (const auto& detail : details.items())
    report[detail.key()] = holder ? detail.value() : Json();
  return report.dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::string metrics_of_absent_member() { return serving_metric(false).text(); }

std::string status_report(const LockStatus& status, StatusFormat format) {
  if (format == StatusFormat::text) return status_text(status);
  return format == StatusFormat::json ? status_json(status) : status_metrics(status);
}

}  // namespace ringcheck::run
