#pragma once

#include <algorithm>
#include <optional>
#include <utility>
#include <variant>
#include <vector>

#include <ringcheck/protocol.hpp>

/// Suzuki and Kasami's broadcast algorithm (1985).
class SuzukiKasami {
 public:
  using NodeId = ringcheck::NodeId;

  struct Request {
    unsigned number = 0;
    auto operator<=>(const Request&) const = default;
    RINGCHECK_FIELDS(number)
  };
  struct Token {
    static constexpr bool carries_token = true;
    std::vector<unsigned> served{};  // By node: its last request that was served.
    std::vector<NodeId> queue{};
    ringcheck::Fence fence{};
    auto operator<=>(const Token&) const = default;
    RINGCHECK_FIELDS(served, queue, fence)
  };
  using Message = std::variant<Request, Token>;
  using Out = ringcheck::Effects<Message>;

  explicit SuzukiKasami(const ringcheck::Setup& setup)
      : self_(setup.self), others_(setup.others()), asked_(setup.nodes) {
    if (setup.first()) token_ = Token{.served = asked_};
  }

  void request(Out& out) {
    if (token_) return enter(out);
    out.send(others_, Request{++asked_[self_.index()]});
  }

  void receive(NodeId from, const Request& request, Out& out) {
    asked_[from.index()] = std::max(asked_[from.index()], request.number);
    if (token_ && !inside_ && unserved(from)) pass_token(from, out);
  }

  void receive(NodeId /*from*/, const Token& token, Out& out) {
    token_ = token;
    enter(out);
  }

  void release(Out& out) {
    inside_ = false;
    token_->served[self_.index()] = asked_[self_.index()];
    std::vector<NodeId>& queue = token_->queue;
    for (const NodeId node : others_) {
      if (unserved(node) && std::ranges::count(queue, node) == 0) queue.push_back(node);
    }
    if (queue.empty()) return;
    const NodeId next = queue.front();
    queue.erase(queue.begin());
    pass_token(next, out);
  }

  bool holds_token() const { return token_.has_value(); }
  static ringcheck::Claims claims(std::size_t nodes) {
    return {.messages_per_request = static_cast<unsigned>(nodes)};
  }
  auto operator<=>(const SuzukiKasami&) const = default;

 private:
  bool unserved(NodeId node) const { return asked_[node.index()] > token_->served[node.index()]; }
  void pass_token(NodeId to, Out& out) { out.send(to, *std::exchange(token_, std::nullopt)); }
  void enter(Out& out) {
    inside_ = true;
    token_->fence = token_->fence.next();
    out.enter(token_->fence);
  }

  NodeId self_;
  ringcheck::NodeSet others_;
  std::vector<unsigned> asked_;  // By node: its highest request that this one has heard of.
  std::optional<Token> token_;
  bool inside_ = false;
  RINGCHECK_FIELDS(asked_, token_)
};
