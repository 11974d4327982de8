#pragma once

#include "checker/solver/certificate.hpp"
#include "properties/smt/z3/query.hpp"

// Searches for place invariants and ranking functions as linear programs. Each function has Z3
// find a certificate, checks it again without Z3, and adds its queries to
// `script`. Each throws `NoProof` or `Stopped`.

namespace ringcheck::smt {

inline constexpr std::string_view invariant_preface =
    "; Each variable is the weight of one state of a node, or of one message in flight. The\n"
    "; rows are all that the real handlers can do, with timestamps and fence numbers left out.\n"
    "; sat: there are never two, in a run of any length. unsat: there is no proof of this form.\n";

inline constexpr std::string_view ranking_preface =
    "; For each waiter, each place that the token can be in has a rank: the most entries that\n"
    "; others can still make before that waiter's. The other places have rank 0.\n"
    "; sat: the bound holds in a run of any length. unsat: there is no proof of this form.\n";

[[nodiscard]] Weights prove_at_most_one(const PetriNet& net, LabelId what, Solver& solver,
                                        Script& script);

/// Counts from the request. `tokens` are the weights that prove mutual exclusion.
void prove_overtaking(const PetriNet& net, const Weights& tokens, std::size_t nodes, unsigned bound,
                      Solver& solver, Script& script);

}  // namespace ringcheck::smt
