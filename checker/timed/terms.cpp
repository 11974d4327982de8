#include "checker/timed/terms.hpp"

namespace ringcheck::timed {
namespace {

constexpr std::size_t most_variables_in_a_part = 200;

/// Takes the comparison of two equal copies for a visit to each time in them.
class TimeVisitor final : public detail::TimeObserver {
 public:
  /// If set, the left copy is rewritten.
  const Rewrite* rewrite = nullptr;
  std::vector<std::int64_t> words;
  bool confused = false;

  std::strong_ordering order(TimeKind kind, const std::int64_t& left,
                             const std::int64_t& right) override {
    confused |= &left == &right;
    if (rewrite != nullptr && !confused) const_cast<std::int64_t&>(left) = (*rewrite)(kind, right);
    words.push_back(left);
    return std::strong_ordering::equal;
  }
  std::int64_t add(std::int64_t /*word*/, std::int64_t /*length*/) override { return confuse(); }
  std::int64_t subtract(std::int64_t /*later*/, std::int64_t /*earlier*/) override {
    return confuse();
  }
  bool less(TimeKind /*kind*/, std::int64_t /*left*/, std::int64_t /*right*/) override {
    return confuse();
  }
  bool equal(TimeKind /*kind*/, std::int64_t /*left*/, std::int64_t /*right*/) override {
    return confuse();
  }
  void read(std::int64_t /*word*/) override { confuse(); }

 private:
  bool confuse() {
    confused = true;
    return false;
  }
};

template <class Pointer>
Pointer rewritten_copy(const Pointer& value, const Rewrite& rewrite) {
  if (!value) return value;
  const Pointer copy = value->clone();
  const Pointer other = value->clone();
  const auto visit = [&](TimeVisitor& visitor) {
    const TimeScope scope{&visitor};
    return std::is_eq(copy->compare(*other)) && !visitor.confused;
  };
  TimeVisitor writer;
  writer.rewrite = &rewrite;
  TimeVisitor reader;
  // The second visit shows that the first one wrote to members, and not to copies of them.
  if (visit(writer) && (writer.words.empty() || (visit(reader) && reader.words == writer.words)))
    return copy;
  throw NoProof{
      "it finds instants through operator<=>; use the default one for each class that "
      "holds some, and hold them by value"};
}

}  // namespace

std::int64_t Terms::word_for(const Term& term) {
  if (!term.plus && !term.minus) return term.offset;
  const auto [place, is_new] = words_.try_emplace(term, first_symbolic_word + std::ssize(terms_));
  if (is_new) terms_.push_back(term);
  return place->second;
}

std::int64_t Terms::renamed(TimeKind kind, std::int64_t word, std::uint8_t owner,
                            std::vector<Source>& sources) {
  Term term = (*this)[word];
  // With `next += period` the offset would grow for ever, so the old one moves into the variable.
  const bool grows =
      kind == TimeKind::instant && term.offset != 0 && term.offset != term.stored_offset;
  const std::int64_t shift = grows ? term.stored_offset : 0;
  term.stored_offset = term.offset -= shift;
  for (std::optional<Reading>* const reading : {&term.plus, &term.minus}) {
    if (!*reading) continue;
    if (sources.size() == most_variables_in_a_part)
      throw NoProof{"a node or a message holds over 200 instants"};
    const Variable fresh{owner, static_cast<std::uint8_t>(sources.size())};
    sources.push_back({std::exchange((*reading)->moment, fresh), shift});
    (*reading)->past &= shift <= 0;
  }
  return word_for(term);
}

Process rewritten(Process process, const Rewrite& rewrite) {
  process.node = rewritten_copy(process.node, rewrite);
  process.disk = rewritten_copy(process.disk, rewrite);
  return process;
}

Envelope rewritten(Envelope envelope, const Rewrite& rewrite) {
  envelope.message = rewritten_copy(envelope.message, rewrite);
  return envelope;
}

}  // namespace ringcheck::timed
