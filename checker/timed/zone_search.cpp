#include "checker/timed/zone_search.hpp"

#include <algorithm>

namespace ringcheck::timed {
namespace {

constexpr std::size_t most_messages = 128;
constexpr std::size_t most_instants = 64;
/// A bound can creep up by the tiny difference of two constants at a time. After this many joins it
/// jumps instead.
constexpr std::uint16_t joins_before_widening = 40;

}  // namespace

ZoneSearch::ZoneSearch(Tables& tables, Relevance& relevance, Method method,
                       std::optional<std::size_t> depth, OnWitness on_witness)
    : tables_(tables),
      relevance_(relevance),
      stepper_(tables, &relevance),
      method_(method),
      depth_limit_(depth),
      on_witness_(std::move(on_witness)),
      slots_(tables.system().slots()),
      thresholds_(tables.bounds().begin(), tables.bounds().end()) {}

void ZoneSearch::add_start(const std::vector<NewPart>& parts, const Faults& used) {
  next_ = {{}, used};
  origins_.clear();
  for (const NewPart& it : parts) {
    next_.parts.push_back(it.part);
    origins_.push_back({it.part, 0, &it.sources});
  }
  // Each start has the arrival with its number, even if another includes it.
  arrival_ = static_cast<std::uint32_t>(arrivals_.size());
  arrivals_.push_back({arrival_, {}});
  arrive({}, Zone{});
}

std::size_t ZoneSearch::index_of(Variable variable, std::size_t first_message) {
  if (variable.owner == Variable::present) return 0;
  const std::size_t place = variable.place(first_message);
  const std::size_t index = relevance_.layout(state_->parts[place]).places[variable.index];
  return index == Zone::unknown ? index : firsts_[place] + index;
}

/// Calls `visit(leaf, zone)` for each way through the diagram that the zone allows, but for those
/// to `nothing`.
template <class Visit>
void ZoneSearch::walk(Diagram diagram, const Zone& zone, std::size_t first_message,
                      const Visit& visit, std::size_t depth) {
  if (diagram == Diagram::nothing) return;
  if (Decisions::is_leaf(diagram)) {
    const Leaf& leaf = tables_.decisions().leaf(diagram);
    if (leaf.kind == Leaf::Kind::refusal) throw NoProof{leaf.note};
    return visit(diagram, zone);
  }
  const Branch& branch = tables_.decisions().branch(diagram);
  const std::size_t later = index_of(branch.later, first_message);
  const std::size_t earlier = index_of(branch.earlier, first_message);
  const auto go = [&](Diagram next, std::size_t a, std::size_t b, Bound bound) {
    if (a == Zone::unknown || b == Zone::unknown || bound >= zone.at(a, b))
      return walk(next, zone, first_message, visit, depth);
    if (next == Diagram::nothing || !zone.allows(a, b, bound)) return;
    if (depth == narrowed_.size()) narrowed_.emplace_back();
    (narrowed_[depth] = zone).constrain(a, b, bound);
    work_ += zone.size() * zone.size();
    walk(next, narrowed_[depth], first_message, visit, depth + 1);
  };
  go(branch.yes, later, earlier, branch.if_yes);
  go(branch.no, earlier, later, branch.if_no);
}

bool ZoneSearch::advance() {
  if (queue_.empty()) return false;
  const Pending pending = std::move(queue_.front());
  queue_.pop_front();
  Stored& stored = pending.own ? *pending.own : pending.state->second[pending.index];
  stored.queued = false;
  if (stored.covered) return true;
  state_ = &pending.state->first;
  arrival_ = stored.arrival;
  next_depth_ = pending.depth + 1;
  (zone_ = stored.zone).close();
  work_ += 500 + zone_.size() * zone_.size() * zone_.size();
  firsts_.assign(1, 1);
  for (const PartId part : state_->parts)
    firsts_.push_back(firsts_.back() + relevance_.layout(part).kept.size());

  if (!check()) return true;
  if (pending.depth == depth_limit_) return stopped_at_depth_ = true;
  stepper_.list_moves(*state_, moves_);
  for (Move move : moves_) {
    if (move.kind != StepKind::deliver && is_on_link(move.kind)) follow(move, zone_);
    walk(move.row, zone_, move.place, [&](Diagram leaf, const Zone& zone) {
      move.leaf = leaf;
      follow(move, zone);
    });
  }
  return true;
}

bool ZoneSearch::check() {
  const std::vector<Diagram> tests = tables_.tests(*state_);
  for (std::size_t property = 0; property + 1 < tests.size(); ++property) {
    walk(tests[property], zone_, slots_, [&](Diagram leaf, const Zone& /*zone*/) {
      on_witness_(property, tables_.decisions().leaf(leaf), [&] {
        Path path = path_to_current();
        path.test = tests[property];
        path.witness = leaf;
        return path;
      });
    });
  }
  bool cut = std::ranges::any_of(std::span{state_->parts}.first(slots_),
                                 [&](PartId it) { return tables_[it].cut; });
  walk(tests.back(), zone_, slots_, [&](Diagram leaf, const Zone& /*zone*/) {
    // A bound that depends on times cuts only a part of the zone, so the search goes on from it.
    cut |= leaf == tests.back();
  });
  cut_states_ += cut ? 1 : 0;
  return !cut;
}

void ZoneSearch::follow(const Move& move, const Zone& zone) {
  const Leaf& leaf = tables_.decisions().leaf(move.leaf);
  const auto path_through = [&] {
    Path path = path_to_current();
    path.moves.push_back(move);
    return path;
  };
  if (on_step && (move.kind != StepKind::deliver || stepper_.position_of(*state_, move.place) > 0))
    on_step(move.kind, path_through);
  if (leaf.kind == Leaf::Kind::step) relevance_.note_taken(move.leaf);
  if (leaf.idle && (move.kind != StepKind::deliver || stepper_.lets_messages_lie())) return;
  if (!leaf.note.empty()) on_witness_(std::nullopt, leaf, path_through);
  stepper_.take(*state_, move, next_, origins_);
  arrive(move, zone);
}

void ZoneSearch::arrive(const Move& move, const Zone& zone) {
  instants_.assign(1, 0);
  reaches_.assign(1, {relevance_.horizon(), true});
  std::vector<std::pair<std::size_t, std::int64_t>> shifts;
  for (const Origin& origin : origins_) {
    const Relevance::Layout& layout = relevance_.layout(origin.part);
    for (std::size_t index = 0; index < layout.kept.size(); ++index) {
      const Source* const source =
          origin.sources != nullptr ? &(*origin.sources)[layout.kept[index]] : nullptr;
      if (source != nullptr && source->shift != 0)
        shifts.emplace_back(instants_.size(), source->shift);
      instants_.push_back(source != nullptr ? index_of(source->moment, move.place)
                                            : firsts_[origin.place] + index);
      reaches_.push_back(layout.reaches[index]);
    }
  }
  if (instants_.size() > most_instants || origins_.size() > slots_ + most_messages)
    throw NoProof{
        "a state has over 128 messages or 64 instants; bound the model, or limit its delay"};
  work_ += 200 + 20 * origins_.size() + 4 * instants_.size() * instants_.size();
  next_zone_.select(zone, instants_);
  const Scale& scale = tables_.decisions().scale();
  for (const auto& [instant, shift] : shifts)
    next_zone_.move(instant, scale.longest(shift), scale.longest(-shift));
  if (let_time_pass()) store(move);
}

/// Returns false if no run can be in the state at all.
bool ZoneSearch::let_time_pass() {
  // Beyond the bound a state is checked, but not even time goes on.
  if (std::ranges::any_of(std::span{next_.parts}.first(slots_),
                          [&](PartId it) { return tables_[it].cut; }))
    return true;
  if (tables_.protocol().state_bound) {
    const Diagram beyond = tables_.tests(next_).back();
    if (Decisions::is_leaf(beyond) && beyond != Diagram::nothing) return true;
  }
  next_zone_.let_time_pass();
  if (!tables_.system().timing->delay) return true;
  std::size_t first = 1;
  for (const PartId part : next_.parts) {
    const Relevance::Layout& layout = relevance_.layout(part);
    for (const Branch& limit : tables_[part].limits) {
      const std::size_t since = first + layout.places[limit.later.index];
      if (!next_zone_.allows(0, since, limit.if_no)) return false;
      next_zone_.constrain(0, since, limit.if_no);
    }
    first += layout.kept.size();
  }
  return true;
}

ZoneSearch::Order ZoneSearch::order_of(const Zone& zone) const {
  Order order;
  std::size_t bit = 0;
  for (std::size_t a = 0; a < zone.size() && method_ != Method::hull; ++a) {
    for (std::size_t b = 0; b < zone.size(); ++b) {
      if (a == b) continue;
      if (zone.at(a, b) <= at_most(0)) order[bit] = true;
      if (zone.at(a, b) <= below(0)) order[bit + 1] = true;
      bit = (bit + 2) % order.size();
    }
  }
  return order;
}

void ZoneSearch::store(const Move& move) {
  auto& state = *visited_.try_emplace(next_).first;
  std::vector<Stored>& zones = state.second;
  work_ += 4 * zones.size();
  // The orders rule out most inclusions without a look at the bounds.
  const auto includes = [](const Stored& wide, const Order& order, const Zone& zone) {
    return (wide.order & order) == wide.order && !wide.covered && wide.zone.includes(zone);
  };
  Order order = order_of(next_zone_);
  if (std::ranges::any_of(zones, [&](const Stored& it) { return includes(it, order, next_zone_); }))
    return;

  next_zone_.extrapolate(reaches_);
  order = order_of(next_zone_);
  auto home = std::ranges::find_if(zones, [&](const Stored& it) {
    return method_ != Method::all_zones && !it.covered && it.order == order;
  });
  if (home != zones.end()) {
    const bool widens = home->joins == joins_before_widening;
    home->joins = std::min<std::uint16_t>(home->joins + 1, joins_before_widening);
    home->zone.join(next_zone_, widens ? std::span{thresholds_} : std::span<Bound>{});
  } else {
    home = std::ranges::find(zones, true, &Stored::covered);
    if (home == zones.end()) home = zones.emplace(zones.end());
    *home = {order, next_zone_, 0, 0, home->queued};
    ++zones_;
  }
  // With a limit on depth, a zone must not give way to one that is deeper.
  for (Stored& other : depth_limit_ ? std::span<Stored>{} : std::span{zones}) {
    if (&other == &*home || other.covered || !includes(*home, other.order, other.zone)) continue;
    other.covered = true;
    --zones_;
  }

  if (state_ != nullptr) arrivals_.push_back({arrival_, move});
  home->arrival = static_cast<std::uint32_t>(arrivals_.size() - 1);
  Pending pending{&state, static_cast<std::uint32_t>(home - zones.begin()), next_depth_};
  if (method_ == Method::widening_zones)
    pending.own = std::make_unique<Stored>(Stored{order, next_zone_, home->arrival});
  if (pending.own || !std::exchange(home->queued, true)) queue_.push_back(std::move(pending));
}

Path ZoneSearch::path_to_current() const {
  Path path{arrival_};
  for (; arrivals_[path.start].before != path.start; path.start = arrivals_[path.start].before)
    path.moves.push_back(arrivals_[path.start].move);
  std::ranges::reverse(path.moves);
  return path;
}

}  // namespace ringcheck::timed
