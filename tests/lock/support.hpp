#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include "tests/lock/programs.hpp"

// What the tests of the real lock share.

namespace ringcheck::run {

/// Runs `test` on all `cases` at once, since each spends its time waiting for leases.
template <class Case, class Test>
void side_by_side(const std::vector<Case>& cases, Test test) {
  std::vector<std::jthread> threads;
  threads.reserve(cases.size());
  for (const Case& each : cases) {
    threads.emplace_back([&] {
      SCOPED_TRACE(testing::PrintToString(each));
      test(each);
    });
  }
}

inline const std::vector<std::string> protocol_names{"ring", "ring-on-demand", "coordinator"};

/// A blocking connection to one of our own ports, or -1 if nothing listens there.
[[nodiscard]] inline FileDescriptor connect_to(const ReservedPort& port) {
  FileDescriptor socket{::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)};
  sockaddr_in address{AF_INET, htons(port.number()), {htonl(INADDR_LOOPBACK)}, {}};
  if (::connect(socket.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) != 0) {
    return FileDescriptor{};
  }
  return socket;
}

/// Makes NAME.pem and NAME.key in `folder`: an authority, or else a certificate that `authority`
/// has signed for `subject`, such as "IP:127.0.0.1". With no subject, that is an intermediate.
inline void make_certificate(const std::filesystem::path& folder, const std::string& name,
                             const std::string& authority = {}, const std::string& subject = {},
                             const std::string& extension = {}) {
  std::vector<std::string> words{"openssl", "req",         "-x509",   "-newkey",
                                 "ed25519", "-noenc",      "-subj",   "/CN=" + name,
                                 "-out",    name + ".pem", "-keyout", name + ".key"};
  if (!authority.empty()) {
    words.insert(words.end(), {"-CA", authority + ".pem", "-CAkey", authority + ".key"});
  }
  if (!subject.empty()) {
    words.insert(words.end(),
                 {"-addext", "subjectAltName=" + subject, "-addext", "basicConstraints=CA:FALSE"});
  }
  if (!extension.empty()) words.insert(words.end(), {"-addext", extension});
  Started openssl{folder, words};
  ASSERT_EQ(openssl.status(), 0) << openssl.output();
}

}  // namespace ringcheck::run
