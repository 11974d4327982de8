#pragma once

#include <fcntl.h>
#include <unistd.h>
#include <chrono>
#include <filesystem>
#include <fstream>
#include <functional>
#include <optional>
#include <sstream>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "impl/commands/system/system.hpp"

// Other programs, for the lock's tests and its benchmark.

namespace ringcheck::run {

/// Far longer than anything takes, even on a loaded machine.
inline constexpr std::chrono::seconds ample{60};

[[nodiscard]] inline bool eventually(const std::function<bool()>& holds) {
  const auto end = std::chrono::steady_clock::now() + ample;
  while (!holds()) {
    if (std::chrono::steady_clock::now() > end) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds{10});
  }
  return true;
}

[[nodiscard]] inline std::string text_of(const std::filesystem::path& path) {
  std::ostringstream text;
  text << std::ifstream{path}.rdbuf();
  return text.str();
}

/// A program that runs in `folder`, with both of its outputs kept. Its input stays open.
class Started {
 public:
  Started(const std::filesystem::path& folder, std::vector<std::string> words) {
    std::vector<char*> argv;
    argv.reserve(words.size() + 1);
    for (std::string& word : words) argv.push_back(word.data());
    argv.push_back(nullptr);
    const FileDescriptor output{::open(output_.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600)};
    int ends[2] = {-1, -1};
    if (::pipe2(ends, O_CLOEXEC) != 0) throw std::runtime_error("cannot make a pipe");
    const FileDescriptor its_input{ends[0]};
    input_ = FileDescriptor{ends[1]};
    child_.emplace([&] {
      ::dup2(its_input.get(), STDIN_FILENO);
      ::dup2(output.get(), STDOUT_FILENO);
      ::dup2(output.get(), STDERR_FILENO);
      if (::chdir(folder.c_str()) == 0) ::execvp(argv[0], argv.data());
      return 127;
    });
  }

  [[nodiscard]] std::string output() const { return text_of(output_); }
  [[nodiscard]] bool says(std::string_view text) const {
    return eventually([&] { return output().find(text) != std::string::npos; });
  }
  /// Ends its input and waits for it. -1 if it does not end.
  int status() {
    input_ = FileDescriptor{};
    return child_->wait(4 * ample).value_or(-1);
  }
  [[nodiscard]] const ChildProcess& process() const { return *child_; }

 private:
  ScratchFolder folder_;
  std::filesystem::path output_ = folder_.path() / "output";
  FileDescriptor input_;
  std::optional<ChildProcess> child_;
};

/// A server of our own on loopback, which keeps nothing unless it is asked to SAVE.
class RedisServer {
 public:
  explicit RedisServer(const std::vector<std::string>& settings = {}) { start(settings); }

  void start(std::vector<std::string> settings = {},
             std::string_view awaited = "Ready to accept connections") {
    settings.insert(settings.begin(), {"redis-server", "--bind", "127.0.0.1", "--port",
                                       std::to_string(port.number()), "--save", ""});
    server_.emplace(folder_.path(), settings);
    if (!server_->says(awaited)) {
      throw std::runtime_error("redis-server does not start: " + server_->output());
    }
  }
  /// What redis-cli prints for one command.
  [[nodiscard]] std::string ask(std::vector<std::string> words) const {
    words.insert(words.begin(), {"redis-cli", "-p", std::to_string(port.number())});
    Started client{folder_.path(), words};
    client.status();
    return client.output();
  }
  void kill() { server_.reset(); }
  [[nodiscard]] pid_t pid() const { return server_->process().pid(); }

  const ReservedPort port;

 private:
  ScratchFolder folder_;
  std::optional<Started> server_;
};

}  // namespace ringcheck::run
