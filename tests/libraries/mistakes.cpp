// This file must not compile. Each mistake has to give the one error that its comment quotes, and
// libraries_test.py checks that there is no other.

#include <memory>

#include <ringcheck/linearizability.hpp>
#include <ringcheck/model.hpp>

struct Read {
  auto operator<=>(const Read&) const = default;
};
struct Unordered {};

template <class Result, class... Operations>
struct Sound {
  using Operation = std::variant<Operations...>;
  Result apply(const Read& /*read*/) { return {}; }
  void apply(const Unordered& /*operation*/) {}
  auto operator<=>(const Sound&) const = default;
};

struct Node {
  using Message = std::variant<Read>;
  explicit Node(const ringcheck::Setup& /*setup*/) {}
  void receive(ringcheck::NodeId /*from*/, const Read& /*read*/,
               ringcheck::Effects<Message>& /*out*/) {}
  auto operator<=>(const Node&) const = default;
};

template <class Object>
bool use() {
  using History = ringcheck::Linearizable<Object>;
  ringcheck::emit(typename History::Call{Read{}});
  ringcheck::emit(typename History::Return{0});
  ringcheck::Model<Node>{""}.monitor("linearizable", ringcheck::Linearizable{Object{}});
  return true;
}
const bool sound = use<Sound<int, Read>>();

// error: must be copyable
struct MoveOnly : Sound<int, Read> {
  std::unique_ptr<int> value;
  auto operator<=>(const MoveOnly&) const = default;
};
const bool move_only = use<MoveOnly>();

// error: a sequential class needs a public `auto operator<=>
struct NoOrder {
  using Operation = std::variant<Read>;
  int apply(const Read& /*read*/) { return 0; }
};
const bool no_order = use<NoOrder>();

// error: a sequential class needs a public `auto operator<=>
struct Derived : Sound<int, Read> {
  int value = 0;
};
const bool derived = use<Derived>();

// error: needs a public `using Operation = std::variant<...>;`
struct NoVariant : Sound<int, Read> {
  using Operation = Read;
  auto operator<=>(const NoVariant&) const = default;
};
const bool no_variant = use<NoVariant>();

// error: each operation needs `auto operator<=>
const bool unordered = use<Sound<int, Read, Unordered>>();

// error: needs a public `apply(const Operation&)`
const bool no_apply = use<Sound<int, Read, int>>();

// error: `apply` must return void, or a value
const bool unordered_result = use<Sound<Unordered, Read>>();

// error: `apply` must return void, or a value
const bool pointer_result = use<Sound<const char*, Read>>();

// error: each Return needs one
const ringcheck::Linearizable<Sound<int, Read>>::Return no_result{};
