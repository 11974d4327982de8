#include "impl/lock/session/output.hpp"

#include <fmt/format.h>

namespace ringcheck::runtime {

void Output::clear() {
  lost = false;
  notices.clear();
  records.clear();
  frames.slices.clear();
  frames.buffer.clear();
  store.reset();
  granted.reset();
  names_granted.clear();
  names_refused.clear();
  inquiry.reset();
  refusal.clear();
  failure.clear();
}

std::string describe(const Notice& notice) {
  const auto generation = static_cast<std::uint32_t>(notice.generation);
  switch (notice.kind) {
    case Notice::Kind::new_cluster:
      return "starts a new cluster, as no member that answers has state";
    case Notice::Kind::started:
      return fmt::format("starts incarnation {}",
                         static_cast<std::uint32_t>(notice.self.incarnation));
    case Notice::Kind::leased:
      return "has a lease";
    case Notice::Kind::founding:
      return fmt::format("takes generation {} and waits for older leases to run out", generation);
    case Notice::Kind::founded:
      return fmt::format("founds the ring of generation {}", generation);
    case Notice::Kind::joined:
      return "joins the ring";
    case Notice::Kind::announced:
      return "leads, and announces a new ring";
    case Notice::Kind::frozen:
      return "freezes while the ring changes";
    case Notice::Kind::resumed:
      return "resumes in the new ring";
    case Notice::Kind::peer_down:
      return fmt::format("learns that node {} is down", notice.peer.node.index());
    case Notice::Kind::peer_joined:
      return fmt::format("learns that node {} is back", notice.peer.node.index());
    case Notice::Kind::expired:
      return "lapses, because its lease has run out";
    case Notice::Kind::superseded:
      return "lapses for a cold start";
    case Notice::Kind::overflowed:
      return "lapses, because the next fence would not fit";
    case Notice::Kind::outdated:
      return "lapses, because its id is running twice, or its state file is an older copy";
    case Notice::Kind::replaced:
      return "lapses, because a member with another folder has taken its id";
    case Notice::Kind::interrupted:
      return "lapses, because its disk is full";
    case Notice::Kind::closed:
      return "closes";
    case Notice::Kind::failed:
      break;
  }
  return "stops with an error";
}

}  // namespace ringcheck::runtime
