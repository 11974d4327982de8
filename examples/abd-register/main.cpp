// The register of Attiya, Bar-Noy and Dolev (1995), with several writers. An operation asks a
// majority of the servers for their latest value, and then stores a value at a majority.

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <variant>

#include <ringcheck/checker.hpp>
#include <ringcheck/linearizability.hpp>

using ringcheck::NodeId;
using ringcheck::NodeSet;

// What the clients should see: one variable.

struct Read {
  auto operator<=>(const Read&) const = default;
};
struct Write {
  int value;
  auto operator<=>(const Write&) const = default;
  RINGCHECK_FIELDS(value)
};
struct Register {
  using Operation = std::variant<Read, Write>;
  int apply(const Read&) const { return value; }
  void apply(const Write& write) { value = write.value; }
  auto operator<=>(const Register&) const = default;

  int value = 0;
  RINGCHECK_FIELDS(value)
};
using History = ringcheck::Linearizable<Register>;

// The protocol. `call` counts a client's operations, so that it can tell a late answer.

/// Each client writes a value of its own, which therefore breaks a tie between two versions.
struct Versioned {
  int version = 0;
  int value = 0;
  auto operator<=>(const Versioned&) const = default;
  RINGCHECK_FIELDS(version, value)
};
struct Query {
  int call;
  auto operator<=>(const Query&) const = default;
  RINGCHECK_FIELDS(call)
};
struct Latest {
  int call;
  Versioned data;
  auto operator<=>(const Latest&) const = default;
  RINGCHECK_FIELDS(call, data)
};
struct Store {
  int call;
  Versioned data;
  auto operator<=>(const Store&) const = default;
  RINGCHECK_FIELDS(call, data)
};
struct Stored {
  int call;
  auto operator<=>(const Stored&) const = default;
  RINGCHECK_FIELDS(call)
};
using AbdMessage = std::variant<Query, Latest, Store, Stored>;
using Out = ringcheck::Effects<AbdMessage>;

struct Server {
  using Message = AbdMessage;
  explicit Server(const ringcheck::Setup&) {}

  void receive(NodeId from, const Query& m, Out& out) { out.send(from, Latest{m.call, data}); }
  void receive(NodeId from, const Store& m, Out& out) {
    data = std::max(data, m.data);
    out.send(from, Stored{m.call});
  }
  auto operator<=>(const Server&) const = default;

  Versioned data;
  RINGCHECK_FIELDS(data)
};

struct Config {
  int calls = 2;
  bool writes_back = true;
  auto operator<=>(const Config&) const = default;
};

enum class Stage { idle, querying, storing };
std::string to_string(Stage stage) {
  return std::array{"idle", "querying", "storing"}.at(static_cast<unsigned>(stage));
}

struct Client {
  using Message = AbdMessage;
  Client(const ringcheck::Setup& setup, Config settings)
      : servers(setup.roles[0]),
        own_value(static_cast<int>(setup.self.node.index() - servers.size()) + 1),
        config(settings) {}

  bool can_call() const { return stage == Stage::idle && calls < config.calls; }
  void read(Out& out) {
    ringcheck::emit(History::Call{Read{}});
    query(out);
  }
  void write(Out& out) {
    ringcheck::emit(History::Call{Write{own_value}});
    writing = true;
    query(out);
  }

  void receive(NodeId from, const Latest& m, Out& out) {
    if (stage != Stage::querying || m.call != calls) return;
    data = std::max(data, m.data);
    if (!completes_majority(from)) return;
    // The bug: a read returns a value that may be at one server only, where the next can miss it.
    if (!writing && !config.writes_back) return finish();
    if (writing) data = {data.version + 1, own_value};
    stage = Stage::storing;
    out.send(servers, Store{calls, data});
  }
  void receive(NodeId from, const Stored& m, Out&) {
    if (stage == Stage::storing && m.call == calls && completes_majority(from)) finish();
  }

  void query(Out& out) {
    stage = Stage::querying;
    out.send(servers, Query{++calls});
  }
  bool completes_majority(NodeId from) {
    heard.insert(from);
    if (2 * heard.size() <= servers.size()) return false;
    heard = {};
    return true;
  }
  void finish() {
    ringcheck::emit(writing ? History::Return{} : History::Return{data.value});
    stage = Stage::idle;
    writing = false;
    data = {};
  }
  auto operator<=>(const Client&) const = default;

  NodeSet servers;
  int own_value;
  Config config;
  int calls = 0;
  Stage stage = Stage::idle;
  bool writing = false;
  NodeSet heard;  // In this stage.
  Versioned data;
  RINGCHECK_FIELDS(calls, stage, writing, heard, data)
};

int main(int argc, char** argv) {
  const std::vector<ringcheck::Option> options{
      {.name = "servers", .help = "How many servers", .initial = 3, .least = 1},
      {.name = "clients", .help = "How many clients", .initial = 2, .least = 1},
      {.name = "calls", .help = "The most reads and writes by one client", .initial = 2},
      {.name = "bug", .help = "With 1, a read does not write its value back", .most = 1}};
  return ringcheck::checker_main(argc, argv, options, [](const ringcheck::OptionValues& values) {
    const Config config{.calls = values.at("calls"), .writes_back = values.at("bug") == 0};
    ringcheck::Model<ringcheck::Roles<Server, Client>> model{"abd-register", config};
    model.role<Server>("server", static_cast<std::size_t>(values.at("servers")));
    model.role<Client>("client", static_cast<std::size_t>(values.at("clients")));
    model.defaults({.engine = "reduced"});
    model.action("read", &Client::can_call, &Client::read);
    model.action("write", &Client::can_call, &Client::write);
    model.durable(&Server::data);
    model.durable(&Client::calls);
    model.monitor("linearizable", History{Register{}});
    return model;
  });
}
