#include "tests/lock/name_server.hpp"

#include <dlfcn.h>
#include <netdb.h>
#include <condition_variable>
#include <map>
#include <mutex>

#include "tests/lock/programs.hpp"

namespace ringcheck::run {
namespace {

struct Zone {
  struct Record {
    std::vector<std::string> addresses;
    bool hangs = false;
    std::size_t hanging = 0;
  };
  std::mutex mutex;
  std::condition_variable changed;
  std::map<std::string, Record> records;
};

/// Never destroyed, since a lookup may outlive its test.
Zone& zone() {
  static Zone* const only = new Zone;
  return *only;
}

std::vector<std::string> addresses_of(const std::string& name) {
  std::unique_lock held{zone().mutex};
  if (!zone().records.contains(name)) return {name};
  Zone::Record& record = zone().records[name];
  ++record.hanging;
  zone().changed.wait_for(held, ample, [&] { return !record.hangs; });
  --record.hanging;
  return record.addresses;
}

}  // namespace

HostName::HostName(std::vector<std::string> addresses) {
  const std::lock_guard held{zone().mutex};
  name_ = "host-" + std::to_string(zone().records.size()) + ".test";
  zone().records[name_] = {std::move(addresses)};
}

HostName::~HostName() {
  const std::lock_guard held{zone().mutex};
  zone().records[name_].addresses.clear();
  zone().records[name_].hangs = false;
  zone().changed.notify_all();
}

void HostName::move_to(std::vector<std::string> addresses) const {
  const std::lock_guard held{zone().mutex};
  zone().records[name_].addresses = std::move(addresses);
}

void HostName::hang() const {
  const std::lock_guard held{zone().mutex};
  zone().records[name_].hangs = true;
}

std::size_t HostName::hanging() const {
  const std::lock_guard held{zone().mutex};
  return zone().records[name_].hanging;
}

}  // namespace ringcheck::run

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" int getaddrinfo(const char* name, const char* service, const addrinfo* hints,
                           addrinfo** result) {
  static const auto real = reinterpret_cast<decltype(&getaddrinfo)>(dlsym(RTLD_NEXT, __func__));
  addrinfo numeric = *hints;
  numeric.ai_flags |= AI_NUMERICHOST;
  *result = nullptr;
  // glibc frees a list node by node, so its own answers can be chained.
  addrinfo** end = result;
  for (const std::string& address : ringcheck::run::addresses_of(name)) {
    if (real(address.c_str(), service, &numeric, end) == 0) end = &(*end)->ai_next;
  }
  return *result != nullptr ? 0 : EAI_NONAME;
}
