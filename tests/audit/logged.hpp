#pragma once

#include <fmt/format.h>
#include <zlib.h>

#include <ringcheck/coordinator.hpp>
#include <ringcheck/ring.hpp>
#include <ringcheck/ring_on_demand.hpp>

#include "model/support/files.hpp"
#include "tests/audit/simulated_logs.hpp"
#include "tests/audit/verdicts.hpp"

// A folder of logs that a test writes line by line, as a program in another language would.

namespace ringcheck::audit {

namespace fs = std::filesystem;

inline const std::vector<AnyModel>& shipped() {
  static const std::vector<AnyModel> models{Model<Ring>{"ring"},
                                            Model<RingOnDemand>{"ring-on-demand"},
                                            Model<Coordinator>{"coordinator"}};
  return models;
}

using Lines = std::vector<std::string>;

inline std::string line(std::string_view event, std::string_view fields = "") {
  return fmt::format(R"({{"event":"{}"{}{}}})", event, fields.empty() ? "" : ",", fields);
}
inline std::string enter(int fence) { return line("enter", fmt::format(R"("fence":{})", fence)); }
inline std::string send(int to, int id) {
  return line("send", fmt::format(R"("to":{},"id":{})", to, id));
}
inline std::string receive(int from, int id, int life = 1) {
  return line("receive", fmt::format(R"("from":{},"id":{},"life":{})", from, id, life));
}
inline std::string down(int node, int life = 1) {
  return line("down", fmt::format(R"("node":{},"life":{})", node, life));
}
inline std::string begin(int life, int generation = 0) {
  return line("begin", fmt::format(R"("life":{},"generation":{})", life, generation));
}
inline std::string request() { return line("request"); }
inline std::string release() { return line("release"); }
inline std::string enter(std::string_view name, int fence) {
  return line("enter", fmt::format(R"("name":"{}","fence":{})", name, fence));
}
inline std::string release(std::string_view name) {
  return line("release", fmt::format(R"("name":"{}")", name));
}
inline std::string lapse() { return line("end", R"("reason":"lapsed")"); }

class Logged : public testing::Test {
 protected:
  [[nodiscard]] fs::path file(std::size_t node) const {
    return log::file_of(folder_.path(), NodeId{node});
  }
  void rewrite(std::size_t node, const std::string& text) { write_output(file(node), text); }
  void replace(std::size_t node, std::string_view from, std::string_view to) {
    std::string text = text_of(file(node));
    rewrite(node, text.replace(text.find(from), from.size(), to));
  }

  /// Each node's own lines start at line 3.
  void write(const std::vector<Lines>& nodes, std::string_view more_header = "") {
    for (std::size_t node = 0; node < nodes.size(); ++node) {
      std::string text =
          line("open", fmt::format(R"("version":{},"protocol":"mine","node":{},"nodes":{}{})",
                                   version_, node, nodes.size(), more_header));
      text += '\n' + line("begin") + '\n';
      for (const std::string& it : nodes[node]) text += it + '\n';
      rewrite(node, text);
    }
  }
  void copy_sample() {
    fs::copy(RINGCHECK_SOURCE_DIR "/tests/formats/logs-v1", folder_.path(),
             fs::copy_options::overwrite_existing | fs::copy_options::recursive);
  }

  /// Adds to a file of the folder, as one more gzip member if the name ends with ".gz".
  void append(const std::string& name, const std::string& text) const {
    const fs::path path = folder_.path() / name;
    gzFile packed = gzopen(path.c_str(), name.ends_with(".gz") ? "ab" : "abT");
    gzwrite(packed, text.data(), static_cast<unsigned>(text.size()));
    ASSERT_EQ(gzclose(packed), Z_OK);
  }
  /// Removes a node's log, and returns its text.
  std::string take(std::size_t node) {
    std::string text = text_of(file(node));
    fs::remove(file(node));
    return text;
  }
  void clear() {
    for (const fs::path& path : fs::directory_iterator{folder_.path()}) fs::remove_all(path);
  }
  /// The older part of node 0's log has a violation, and the newer part passes by itself.
  void hide_violation_in(const std::string& name) {
    clear();
    write({{enter(1), release()}, {enter(2), release()}});
    const std::string older = take(0);
    append(name, older);
    rewrite(0, older.substr(0, older.find('\n') + 1) + begin(2) + '\n');
  }

  [[nodiscard]] Audit audit() const { return audit_logs(folder_.path(), shipped()); }
  Audit audit(const std::vector<Lines>& nodes, std::string_view more_header = "") {
    write(nodes, more_header);
    return audit();
  }
  [[nodiscard]] std::string refusal() const {
    try {
      return "accepted: " + audit_text(audit());
    } catch (const InputError& error) {
      return error.what();
    }
  }

  Scratch folder_;
  int version_ = 1;
};

}  // namespace ringcheck::audit
