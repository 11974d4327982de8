#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <ringcheck/protocol.hpp>

// The state machine of the named locks. The head of the ring lends out each name, and numbers all
// entries from one counter. It has no view change of its own, but follows that of the protocol
// that runs beside it. docs/internals/leases.md gives the rules, which the code cites as "name rule
// N".

namespace ringcheck::runtime {

/// The longest name, in bytes, and the most that one node may hold or want at once. Together they
/// keep a node's report within what a transport queues.
inline constexpr std::size_t max_name_bytes = 200;
inline constexpr std::size_t max_names = 20'000;

/// One statement about one name.
struct NameMessage {
  /// The numbers are part of the frame format.
  enum class Kind : std::uint8_t {
    // To the head.
    request,
    withdraw,  ///< Deny my request, unless it has been granted.
    release,
    hold,      ///< I have held this since an earlier epoch.
    reported,  ///< That was all that I hold. It has no name.
    // From the head. Each request gets exactly one of these.
    grant,
    deny,
  };
  Kind kind{};
  Epoch epoch{};
  std::string name{};
  Fence fence{};  ///< Of a grant.

  auto operator<=>(const NameMessage&) const = default;
  RINGCHECK_FIELDS(kind, epoch, name, fence)
};

/// What the application wants of a name.
enum class Wish : std::uint8_t { none, if_free, wait };

/// One node's part in all named locks. It is a plain value, and its handlers read nothing but
/// their arguments. A name that nobody holds or wants is in no node's state.
class Names {
 public:
  struct Effects {
    std::vector<std::pair<Peer, NameMessage>> sends;  ///< Never to this node.
    std::vector<std::string> released;
    std::vector<std::pair<std::string, Fence>> entered;
    std::vector<std::string> refused;  ///< Wanted `if_free`, and held by another.
  };

  /// Call it for each epoch in which the node is seen to be active. Requires: `self` is in `ring`.
  void follow(Peer self, Epoch epoch, const std::vector<Peer>& ring, Effects& out);
  /// Its incarnation is over. What it held is lost, and its requests are kept for the next.
  void lapse();
  /// The application will not be told of these entries, so they are requests again after `lapse`.
  void take_back(const Effects& effects);

  /// Does nothing while the name is held or wanted here.
  void request(const std::string& name, Wish wish, Effects& out);
  /// Releases the name if it is held, and withdraws the request if it is wanted.
  void give_up(const std::string& name, Effects& out);
  void receive(Peer from, const NameMessage& message, Effects& out);

  [[nodiscard]] Phase phase(const std::string& name) const;
  [[nodiscard]] bool holds_any() const;
  /// How many names it keeps anything about, as a client and as the head.
  [[nodiscard]] std::size_t size() const { return own_.size() + loans_.size(); }

  auto operator<=>(const Names&) const = default;

 private:
  using Kind = NameMessage::Kind;

  /// What the head has been told of one of this node's names.
  enum class Stage : std::uint8_t {
    requested,
    tried,      ///< Requested and withdrawn in one go, for the present `Wish::if_free`.
    withdrawn,  ///< For a wish that is over. The answer is still to come.
    inside,
  };
  struct Own {
    Wish wish{};
    Stage stage{};
    auto operator<=>(const Own&) const = default;
    RINGCHECK_FIELDS(wish, stage)
  };
  struct Loan {
    Peer holder;
    std::vector<Peer> queue{};  ///< In order of arrival.
    auto operator<=>(const Loan&) const = default;
    RINGCHECK_FIELDS(holder, queue)
  };

  /// It sends and takes nothing until the next `follow`, and keeps what it holds.
  void suspend();
  void report(Effects& out);
  void ask(const std::string& name, Own& own, Effects& out);
  void tell_head(Kind kind, const std::string& name, Effects& out);
  void on_answer(const NameMessage& answer, Effects& out);

  void on_client_message(Peer from, const NameMessage& message, Effects& out);
  void serve(Peer from, const NameMessage& message, Effects& out);
  void grant(Peer to, const std::string& name, Effects& out);
  void deliver_to_self(Effects& out);

  Peer self_;
  Epoch epoch_{};
  std::optional<Peer> head_;  ///< Set while it follows an epoch.
  std::map<std::string, Own> own_;

  // At the head.
  NodeSet missing_;                                     ///< Who has yet to report.
  std::vector<std::pair<Peer, NameMessage>> deferred_;  ///< What has come meanwhile.
  std::map<std::string, Loan> loans_;
  Fence last_fence_;
  RINGCHECK_FIELDS(epoch_, head_, own_, missing_, deferred_, loans_, last_fence_)
};

}  // namespace ringcheck::runtime
