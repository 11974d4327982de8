#include "impl/commands/job/messages.hpp"

#include <fmt/format.h>
#include <cstring>

#include "impl/commands/system/system.hpp"
#include "model/support/text.hpp"

namespace ringcheck::run {
namespace {

std::string complaint_of(std::string_view text) {
  return fmt::format("ringcheck lock: {}\n", printable(text));
}

}  // namespace

void complain(std::string_view text) { std::fputs(complaint_of(text).c_str(), stderr); }

Messages::~Messages() { std::fputs(unwritten_.c_str(), stderr); }

void Messages::say(std::string_view text) {
  unwritten_ += complaint_of(text);
  flush();
}

void Messages::say_sent(int signal, std::span<const Process> processes) {
  if (processes.empty()) return;
  say(fmt::format("sent SIG{} to {}", ::sigabbrev_np(signal), names_of(processes)));
}

void Messages::say_not_ended(std::span<const Process> processes) {
  if (processes.empty()) return;
  say(
      fmt::format("could not end {}, for lack of permission or because the kernel is busy. The "
                  "next holder waits only while the member keeps its lease; end them as root",
                  names_of(processes)));
}

void Messages::flush() {
  while (const std::size_t written = write_without_waiting(stderr, unwritten_)) {
    unwritten_.erase(0, written);
  }
}

}  // namespace ringcheck::run
