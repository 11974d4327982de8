# Copies the reduced search, whose files are `sources`, into a namespace of its own, and plants faults in it. The file
# `copy` includes all of it.
cmake_minimum_required(VERSION 3.25)
include("${CMAKE_CURRENT_LIST_DIR}/../planting.cmake")

set(all [[
#include "tests/reduced/planted.hpp"
static bool fault(std::string_view name) { return ringcheck::planted_fault == name; }
]])
foreach(source IN LISTS sources)
  file(READ "${source}" text)
  plant(DeadMessages::revise [[if (fault("wrong guesses stand")) return false;]])
  plant(DeadMessages::successors_of [[if (fault("a restart revives no message")) crashes = Crashes::ignored;]])
  plant(DeadMessages::does_nothing [[
    if (fault("images need not ignore a dead message") && parts_[local].up)
      return parts_.run(parts_.row(local, parts_[message].input())).does_nothing();]])
  plant(Symmetry::match_parts [[
    if (fault("images may conflict") && image(generator, one) != Part::none && image(generator, other) != Part::none)
      return;]])
  plant(TupleChecker::for_each_image [[
    if (fault("tests are taken to be symmetric")) return visit(tuple, [] { return Renaming{}; });]])
  plant(TupleChecker::is_harmless [[
    if (fault("pairwise tests are taken to be symmetric"))
      return std::ranges::none_of(pairwise_, [&](std::size_t it) { return is_witness(it, std::array{one, other}); });]])
  plant(TupleChecker::view_without_links [[
    if (fault("reading links goes unnoticed")) {
      view_.clear();
      for (const Part local : locals) view_.push_back(view_of(parts_.process(local), no_messages_));
      return view_;
    }]])
  plant(StateStore::stands_for [[
    if (fault("any larger set subsumes") && subsumes_) return messages.size() >= others.size();]])
  plant(Stepper::reduce [[if (fault("a node that has moved sends nothing new")) changed = {};]])
  plant(with_persistent_links [[
    if (fault("persistent links cover crashes")) system.faults.crashes = system.faults.restarts = 0;]])

  write_planted(reduced planted ReducedEngine PlantedEngine)
endforeach()

require_all_planted()
file(WRITE "${copy}" "${all}" [[
ringcheck::Engine ringcheck::planted_engine(bool covering) {
  return PlantedEngine{.techniques = {.covering = covering}};
}
]])
