#include "impl/lock/membership/absence.hpp"

namespace ringcheck::runtime {

// The vote may have been cast at the very end of the round. The lease and the round are measured on
// other clocks than the voter's, so the margin applies to their sum.
Duration absence_limit(Duration lease, Duration round) { return with_margin(lease + round); }

}  // namespace ringcheck::runtime
