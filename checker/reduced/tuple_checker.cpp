#include "checker/reduced/tuple_checker.hpp"

#include <algorithm>

#include "model/support/giving_up.hpp"

namespace ringcheck::reduced {
namespace {

std::uint64_t hash_of_locals(std::span<const Part> locals, Id history) {
  std::uint64_t hash = 1 + std::uint64_t{history};
  for (const Part local : locals) hash = explorer::mixed(hash, number_of(local));
  return hash;
}

}  // namespace

Id TupleChecker::TupleSet::find(const Tuple& tuple) const {
  return tuples_.find(hash_of_locals(tuple.locals, tuple.history), tuple);
}

Id TupleChecker::TupleSet::add(const Tuple& tuple) {
  return tuples_.add(hash_of_locals(tuple.locals, tuple.history), tuple);
}

TupleChecker::TupleChecker(Parts& parts, Symmetry& symmetry,
                           const std::vector<Property>& properties, const std::vector<bool>& open,
                           Work& work)
    : parts_(parts),
      symmetry_(symmetry),
      properties_(properties),
      open_(open),
      work_(work),
      reads_links_(properties.size()) {
  for (std::size_t index = 0; index < properties.size(); ++index) {
    if (!properties[index].tests_states()) continue;
    (properties[index].is_pairwise() ? pairwise_ : on_whole_tuples_).push_back(index);
  }
}

std::vector<Witness> TupleChecker::witnesses(const State& state) {
  const std::vector<Part>& locals = state.locals;
  std::vector<Witness> found;
  const auto is_open = [&](std::size_t property) -> bool { return open_[property]; };
  if (std::ranges::any_of(on_whole_tuples_, is_open)) {
    if (const Tuple tuple{locals, state.history}; harmless_tuples_.find(tuple) == unknown) {
      find_witnesses(tuple, false, found);
      if (found.empty()) harmless_tuples_.add(tuple);
    }
  }
  if (std::ranges::none_of(pairwise_, is_open)) return found;
  work_.add(locals.size() * locals.size() / 8);
  for (std::size_t other = 1; other < locals.size(); ++other) {
    for (std::size_t one = 0; one < other; ++one) {
      if (!is_harmless(locals[one], locals[other]))
        find_witnesses({{locals[one], locals[other]}}, true, found);
    }
  }
  return found;
}

void TupleChecker::forget() {
  orbit_of_pair_ = IdMap{65};
  harmless_tuples_ = {};
}

void TupleChecker::find_witnesses(const Tuple& tuple, bool pairwise, std::vector<Witness>& found) {
  for_each_image(tuple, [&](const Tuple& image, const auto& renaming) {
    for (const std::size_t property : pairwise ? pairwise_ : on_whole_tuples_) {
      if (std::ranges::count(found, property, &Witness::property) == 0 &&
          is_witness(property, image.locals, image.history)) {
        found.push_back({property, renaming()});
      }
    }
  });
}

// There are far fewer pairs than tuples, so each orbit of pairs is asked about once and remembered.
bool TupleChecker::is_harmless(Part one, Part other) {
  const auto key = [](Part left, Part right) {
    return IdMap::key(number_of(std::min(left, right)), number_of(std::max(left, right)));
  };
  if (const Id orbit = orbit_of_pair_.find(key(one, other)); orbit != unknown)
    return orbit_is_harmless_[orbit];
  bool harmless = true;
  for (std::vector<std::array<Part, 2>> pending{{one, other}}; !pending.empty();) {
    const std::array pair = pending.back();
    pending.pop_back();
    if (orbit_of_pair_.find(key(pair[0], pair[1])) != unknown) continue;
    work_.add(1 + symmetry_.generators().size() / 2);
    work_.before_allocating(orbit_of_pair_.growth());
    orbit_of_pair_.add(key(pair[0], pair[1]), static_cast<Id>(orbit_is_harmless_.size()));
    harmless = harmless && std::ranges::none_of(pairwise_, [&](std::size_t property) {
                 return is_witness(property, pair);
               });
    for (const Generator generator : symmetry_.generators())
      pending.push_back({symmetry_.image(generator, pair[0]), symmetry_.image(generator, pair[1])});
  }
  orbit_is_harmless_.push_back(harmless);
  return harmless;
}

bool TupleChecker::is_witness(std::size_t property, std::span<const Part> locals, Id history) {
  if (!open_[property] || reads_links_[property]) return false;
  const Property& test = properties_[property];
  work_.add();
  links_read_ = false;
  bool found = true;
  try {
    found = with_fences(Fences::counted, [&] {
      if (!test.is_pairwise())
        return test.is_witnessed_by(view_without_links(locals, history, nullptr));
      const AnyNode* const one = parts_.process(locals[0]).durable();
      const AnyNode* const other = parts_.process(locals[1]).durable();
      return one != nullptr && other != nullptr && test.why_false(*one, *other).has_value();
    });
  } catch (const UserCodeError&) {  // NOLINT(bugprone-empty-catch): it counts as found.
  }
  reads_links_[property] = links_read_;
  return found && !links_read_;
}

bool TupleChecker::within_bound(const State& state) {
  if (!parts_.table().protocol().state_bound) return true;
  const Tuple tuple{state.locals, state.history};
  if (const Id known = tested_against_bound_.find(tuple); known != unknown)
    return is_within_bound_[known];
  const bool within = bound_allows(tuple);
  // Nearer images come first, so it is the last swap that makes the difference.
  for_each_image(tuple, [&](const Tuple& image, const auto& renaming) {
    if (bound_allows(image) != within) throw Asymmetry{symmetry_.swap_of(renaming().back())};
  });
  tested_against_bound_.add(tuple);
  is_within_bound_.push_back(within);
  return within;
}

// A bound on links can be ignored where they are persistent, as they then hold each message once.
bool TupleChecker::bound_allows(const Tuple& tuple) {
  links_read_ = false;
  const bool within = with_fences(Fences::counted, [&] {
    return within_state_bound(parts_.table().protocol(),
                              view_without_links(tuple.locals, tuple.history, &no_messages_));
  });
  bound_reads_links_ |= links_read_;
  if (links_read_ && (!within || !parts_.system().persistent))
    throw NoProof{"within_bound() reads links, which the reduced search does not preserve"};
  return within;
}

void TupleChecker::for_each_image(const Tuple& tuple, const Visit& visit) {
  if (symmetry_.generators().empty()) return visit(tuple, [] { return Renaming{}; });
  TupleSet images;
  images.add(tuple);
  std::vector<std::pair<Id, Generator>> origins{{unknown, {}}};
  Tuple next;
  for (Id at = 0; at < origins.size(); ++at) {
    visit(images[at], [&] {
      Renaming renaming;
      for (Id back = at; back != 0; back = origins[back].first)
        renaming.insert(renaming.begin(), origins[back].second);
      return renaming;
    });
    for (const Generator generator : symmetry_.generators()) {
      work_.add(1 + tuple.locals.size() / 8);
      next = images[at];
      if (next.locals.size() == parts_.system().slots()) {
        symmetry_.rename_locals(generator, next.locals);
      } else {
        for (Part& local : next.locals) local = symmetry_.image(generator, local);
        std::ranges::sort(next.locals, {}, [&](Part it) { return parts_[it].node; });
      }
      if (images.find(next) != unknown) continue;
      images.add(next);
      origins.emplace_back(at, generator);
    }
  }
}

ClusterView TupleChecker::view_without_links(std::span<const Part> locals, Id history,
                                             const Inbox* shown) {
  view_.clear();
  for (const Part local : locals) {
    NodeView& view = view_.emplace_back(view_of(parts_.process(local), no_messages_));
    view.inbox = shown;
    view.links_read = &links_read_;
  }
  if (parts_.table().has_history()) view_.front().history = &parts_.table().histories()[history];
  return view_;
}

}  // namespace ringcheck::reduced
