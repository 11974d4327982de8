#include "properties/runs/catalogue.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <array>
#include <ringcheck/detail/assert.hpp>

#include "model/support/errors.hpp"
#include "model/support/text.hpp"

namespace ringcheck {
namespace {

Property::Reason without_pairs(const ProtocolDescriptor& /*protocol*/, const System& system) {
  return system.slots() < 2 ? "one node makes no pair" : Property::Reason{};
}

Property::Reason never_a_pair(const ProtocolDescriptor& /*protocol*/, const System& /*system*/) {
  return "one node of its role makes no pair";
}

Property property_of(const detail::Condition& own, const std::string& protocol) {
  using enum Property::Kind;
  // By `Condition::Kind`.
  constexpr std::array<std::pair<Property::Kind, std::string_view>, 6> kinds{{
      {invariant, "must be true in every state"},
      {invariant, "must be true of every two nodes"},
      {step_invariant, "must be true of every step"},
      {reachable, "must be true in some state"},
      {leads_to, "must come true in every fair run"},
      {leads_to, "its goal must follow its premise in every fair run"},
  }};
  const auto& [kind, meaning] = kinds.at(static_cast<std::size_t>(own.kind));
  return {.name = own.name,
          .meaning = fmt::format("{} of {}", meaning, protocol),
          .kind = kind,
          .inapplicable = own.has_no_pair ? never_a_pair
                          : own.of_pair   ? without_pairs
                                          : nullptr,
          .needs = own.monitor ? std::vector{event_for(*own.monitor)} : std::vector<Situation>{},
          .own = &own};
}

}  // namespace

std::vector<Property> properties_of(const ProtocolDescriptor& protocol) {
  std::vector<Property> all;
  if (protocol.has_lock) all = lock_properties(protocol.most_inside);
  for (const detail::Condition& own : protocol.conditions)
    all.push_back(property_of(own, protocol.name));
  all.push_back({.name = std::string{property::handler_contract},
                 .meaning = "handlers do not throw, crash, enter unasked or send to nobody",
                 .kind = Property::Kind::contract});
  return all;
}

std::vector<std::string> property_names(const ProtocolDescriptor& protocol) {
  std::vector<std::string> names;
  for (const Property& it : properties_of(protocol)) {
    if (it.kind != Property::Kind::contract) names.push_back(it.name);
  }
  return names;
}

Property property_named(std::string_view name, const ProtocolDescriptor& protocol) {
  const std::vector<Property> all = properties_of(protocol);
  const auto found = std::ranges::find(all, name, &Property::name);
  RINGCHECK_ASSERT(found != all.end());
  return *found;
}

std::vector<Property> properties_for(
    EngineId engine, const ProtocolDescriptor& protocol, const Task& task,
    const std::function<Property::Reason(const Property&)>& why_unsupported, EngineResult& result) {
  std::vector<Property> all = properties_of(protocol);
  const bool starvation = std::ranges::any_of(all, [&](const Property& it) {
    return it.kind == Property::Kind::starvation && task.asks_for(it) && !why_unsupported(it);
  });
  std::erase_if(all, [&](const Property& it) {
    const bool wanted = task.asks_for(it) || (starvation && it.implies_starvation);
    if (!wanted || it.why_inapplicable(protocol, task.system)) return true;
    const bool lacks_time =
        protocol.timing && engine != EngineId::zones && engine != EngineId::simulation;
    const Property::Reason reason = lacks_time ? "it does not cover clocks" : why_unsupported(it);
    if (reason) result.evidence.push_back({it.name, engine, Finding::unsupported, *reason});
    return reason.has_value();
  });
  return all;
}

void require_well_formed(const ProtocolDescriptor& protocol) {
  const auto refuse = [&](const std::string& what) {
    throw InputError(printable(fmt::format("{} has {}", protocol.name, what)));
  };
  // A second one of a name would hide the first, or be hidden by it.
  const auto require_distinct = [&](const auto& items, std::string_view what) {
    for (const auto& item : items) {
      if (std::ranges::count_if(items, [&](const auto& it) { return it.name == item.name; }) > 1)
        refuse(fmt::format("two {} named '{}'; rename one", what, item.name));
    }
  };
  for (const std::string& mistake : protocol.mistakes) refuse(mistake);
  for (const detail::Role& role : protocol.roles) {
    if (role.nodes.empty())
      refuse(fmt::format("no node of the class {0}; call role<{0}>(name, count)", role.name));
  }
  require_distinct(protocol.roles, "roles");
  const std::vector<Property> properties = properties_of(protocol);
  require_distinct(properties, "properties");
  if (protocol.actions.size() > max_actions)
    refuse(fmt::format("over {} actions; give some an argument instead", max_actions));
  require_distinct(protocol.actions, "actions");
  if (std::cmp_greater(std::ranges::count(properties, Property::Kind::leads_to, &Property::kind),
                       max_leads_to)) {
    refuse(fmt::format("over {} properties of liveness; share them among models", max_leads_to));
  }
  const bool has_deadlines = std::ranges::any_of(
      protocol.actions, [](const detail::Action& it) { return it.deadline != nullptr; });
  if (!protocol.timing && (has_deadlines || !protocol.outdated.empty()))
    refuse("deadline() or outdated() but no clocks; call timed()");
  if (protocol.timing && protocol.has_lock)
    refuse(
        "clocks, which a lock cannot have; make request() and release() actions with other names");
  if (protocol.timing && std::ranges::any_of(properties, &Property::is_liveness))
    refuse("clocks and a property of liveness; state by when it comes true, as an invariant");
  if (protocol.history.monitors.size() > max_monitors)
    refuse(fmt::format("over {} monitors; share them among models", max_monitors));
  if (protocol.lists_of_initial_states > 1)
    refuse("more than one initial_states(); give one list, of every combination to try");
  if (protocol.most_inside == 0) refuse("at_most_inside(0); let at least one node in");
  if (protocol.most_inside > 1 && !protocol.has_lock)
    refuse("at_most_inside() but no request() and release(); add them, or leave it out");
}

}  // namespace ringcheck
