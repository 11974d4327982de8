#include <ringcheck/transport.hpp>

namespace ringcheck {

std::unique_ptr<Transport> redis_transport(const RedisOptions& /*options*/) {
  throw LockError("this build has no Redis transport; install hiredis and build again, or use TCP");
}

}  // namespace ringcheck
