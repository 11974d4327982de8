#include "model/log/writer.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>
#include <cerrno>
#include <chrono>
#include <exception>
#include <nlohmann/json.hpp>
#include <system_error>

#include "model/support/descriptor.hpp"
#include "model/support/errors.hpp"

namespace ringcheck::log {
namespace {

namespace fs = std::filesystem;
using detail::InputKind;

[[noreturn]] void throw_unwritable(const fs::path& path, const std::system_error& error) {
  if (error.code() == std::errc::operation_would_block) {
    throw InputError(fmt::format(
        "{}: another running node writes this log; give each cluster a log folder of its own",
        path.string()));
  }
  std::throw_with_nested(
      InputError(fmt::format("{}: cannot write the log: {}; name a log folder that has room and "
                             "that you may write to",
                             path.string(), error.code().message())));
}

/// The effects of a line that was never finished never left, so nothing is lost with it. Returns
/// the size of what is left.
std::uint64_t drop_unfinished_line(int descriptor) {
  const off_t size = ::lseek(descriptor, 0, SEEK_END);
  off_t end = size;
  for (char last = 0; end > 0; --end) {
    require_success(::pread(descriptor, &last, 1, end - 1) == 1);
    if (last == '\n') break;
  }
  if (end != size) require_success(::ftruncate(descriptor, end) == 0);
  return static_cast<std::uint64_t>(end);
}

std::string json_string(const std::string& text) { return nlohmann::json(text).dump(); }

unsigned number(Incarnation life) { return static_cast<unsigned>(life); }

std::string life_fields(const Begin& begin) {
  return fmt::format(R"(,"life":{},"generation":{})", number(begin.setup.self.incarnation),
                     begin.generation);
}

/// Turns one record into lines, all with the same time.
class Lines {
 public:
  explicit Lines(const std::vector<std::string>& message_names) : message_names_(message_names) {}

  void add(std::string_view event, std::string_view fields = {}) {
    text_ += fmt::format("{{\"event\":\"{}\"{},\"time_us\":{}}}\n", event, fields, time_.count());
  }

  void operator()(const Begin& begin) {
    auto founders = nlohmann::json::array();
    for (const Peer peer : begin.setup.founders) {
      founders.push_back({peer.node.index(), number(peer.incarnation)});
    }
    add("begin", fmt::format(R"({},"founders":{})", life_fields(begin), founders.dump()));
  }

  void operator()(const StepRecord& step) {
    add_input(step.input, step.received);
    for (unsigned entry = 0; entry < step.reaction.entries; ++entry) {
      add("enter", step.fence ? fmt::format(R"(,"fence":{})", *step.fence) : "");
    }
    MessageId id = step.first_sent;
    for (const detail::Outgoing& send : step.reaction.sends) {
      const std::string life =
          send.incarnation ? fmt::format(R"(,"life":{})", number(*send.incarnation)) : "";
      add("send",
          fmt::format(R"(,"to":{}{},"id":{},"type":{},"body":{})", send.to.index(), life, id++,
                      json_string(message_names_[send.message->kind()]), body_text(*send.message)));
    }
  }

  void operator()(const NamesRecord& names) {
    const auto add_message = [this](std::string_view event, std::string_view peer,
                                    const NamesRecord::Message& it) {
      add(event, fmt::format(R"(,"{}":{},"life":{},"id":{},"named":true)", peer,
                             it.peer.node.index(), number(it.peer.incarnation), it.id));
    };
    if (names.received) add_message("receive", "from", *names.received);
    for (const std::string& name : names.released)
      add("release", R"(,"name":)" + json_string(name));
    for (const auto& [name, fence] : names.entered) {
      add("enter", fmt::format(R"(,"name":{},"fence":{})", json_string(name), fence));
    }
    for (const NamesRecord::Message& message : names.sent) add_message("send", "to", message);
  }

  void operator()(const End& end) {
    add("end", fmt::format(R"(,"reason":{})", json_string(end.reason)));
  }

  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  void add_input(const detail::Input& input, MessageId id) {
    const std::size_t node = input.peer.node.index();
    const unsigned life = number(input.peer.incarnation);
    switch (input.kind) {
      case InputKind::start:
        return add("start");
      case InputKind::request:
        return add("request");
      case InputKind::release:
        return add("release");
      case InputKind::timer:
        return add("timer");
      case InputKind::message:
        return add("receive", fmt::format(R"(,"from":{},"life":{},"id":{})", node, life, id));
      case InputKind::peer_down:
        return add("down", fmt::format(R"(,"node":{},"life":{})", node, life));
      case InputKind::action:
        throw std::logic_error("a lock runs no actions");
    }
  }

  const std::vector<std::string>& message_names_;
  std::chrono::microseconds time_ = std::chrono::duration_cast<std::chrono::microseconds>(
      std::chrono::system_clock::now().time_since_epoch());
  std::string text_;
};

struct ToJson {
  using json = nlohmann::json;
  json operator()(std::monostate /*null*/) const { return nullptr; }
  json operator()(const auto& scalar) const { return scalar; }
  json operator()(const detail::Value::List& list) const {
    json array = json::array();
    for (const detail::Value& item : list) array.push_back(std::visit(*this, item.data));
    return array;
  }
  json operator()(const detail::Value::Record& record) const {
    json object = json::object();
    for (const detail::NamedValue& field : record)
      object[field.name] = std::visit(*this, field.value.data);
    return object;
  }
};

}  // namespace

fs::path file_of(const fs::path& folder, NodeId node) {
  return folder / fmt::format("node-{}.jsonl", node.index());
}

std::string body_text(const detail::AnyMessage& message) {
  return std::visit(ToJson{}, message.encoded().data)
      .dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

Writer::Writer(const fs::path& folder, const detail::ProtocolDescriptor& protocol, NodeId node,
               std::size_t nodes, std::uint64_t limit)
    : path_(file_of(folder, node)),
      message_names_(protocol.message_names),
      open_fields_(fmt::format(R"(,"version":{},"protocol":{},"node":{},"nodes":{})",
                               format_version, json_string(protocol.name), node.index(), nodes)),
      file_limit_(limit == 0 ? UINT64_MAX : limit / rotated_files) {
  if (limit != 0 && limit < least_limit) {
    throw InputError(
        fmt::format("a log cannot stay within {} bytes; allow it {} or more", limit, least_limit));
  }
  try {
    fs::create_directories(folder);
    path_ = fs::absolute(path_);  // A daemon changes its folder.
    open_file();
  } catch (const std::system_error& error) {
    throw_unwritable(path_, error);
  }
}

void Writer::write(const Record& record) {
  Lines lines{message_names_};
  std::visit(lines, record);
  try {
    if (size_ + lines.text().size() > file_limit_) rotate();
    append(lines.text());
  } catch (const std::system_error& error) {
    throw_unwritable(path_, error);
  }
  if (std::holds_alternative<End>(record)) running_life_.clear();
  if (const auto* begin = std::get_if<Begin>(&record)) running_life_ = life_fields(*begin);
}

void Writer::open_file() {
  file_ = PrivateDescriptor{
      [&] { return ::open(path_.c_str(), O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0666); }};
  require_success(::flock(file_.get(), LOCK_EX | LOCK_NB) == 0);
  size_ = drop_unfinished_line(file_.get());
  // This also marks a file whose first line a crash kept from being written.
  const bool continued = size_ == 0 && (!running_life_.empty() || fs::exists(older(1)));
  Lines lines{message_names_};
  lines.add("open", open_fields_ + (continued ? R"(,"continued":true)" + running_life_ : ""));
  if (size_ > 0 && size_ + lines.text().size() > file_limit_) return rotate();
  append(lines.text());
}

void Writer::rotate() {
  for (unsigned place = rotated_files - 1; place > 0; --place) {
    const fs::path newer = place == 1 ? path_ : older(place - 1);
    require_success(::rename(newer.c_str(), older(place).c_str()) == 0 || errno == ENOENT);
  }
  open_file();
}

fs::path Writer::older(unsigned place) const { return fmt::format("{}.{}", path_.string(), place); }

void Writer::append(std::string_view lines) {
  size_ += lines.size();
  write_all(file_.get(), lines);
}

}  // namespace ringcheck::log
