#include <fmt/format.h>
#include <ringcheck/detail/assert.hpp>

namespace ringcheck::detail {

void fail_assertion(const char* condition, const char* file, int line) {
  throw AssertionError(fmt::format("{}:{}: the assertion `{}` failed", file, line, condition));
}

}  // namespace ringcheck::detail
