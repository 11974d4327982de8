// What the memory system alone allows an exact search: one prefetched insert for each transition,
// into a table that has its final size from the start, with no protocol at all.

#include <array>
#include <bit>
#include <iostream>
#include <string>

#include "checker/platform/pages.hpp"
#include "checker/tables/id_map.hpp"

int main(int argc, char** argv) {
  using namespace ringcheck::explorer;
  if (argc != 3) {
    std::cerr << "usage: bare-inserts STATES TRANSITIONS\n";
    return 2;
  }
  const std::uint64_t states = std::stoull(argv[1]);
  const std::uint64_t transitions = std::stoull(argv[2]);
  const std::uint64_t slots = std::bit_ceil(states * 4 / 3);
  PageArray<std::uint64_t> table{slots};

  std::uint64_t stored = 0;
  std::array<std::uint64_t, 256> keys{};
  for (std::uint64_t done = 0; done < transitions; done += keys.size()) {
    // New keys come at the search's rate, and the rest repeat recent ones, as its duplicates do.
    const std::uint64_t newest = 1 + (done + keys.size()) * states / transitions;
    const std::uint64_t recent = newest - std::min(newest - 1, std::uint64_t{1} << 16);
    std::uint64_t fresh = stored + 1;
    for (std::size_t at = 0; at < keys.size(); ++at) {
      const std::uint64_t dice = mixed(0, done + at) & 0xffff;
      const std::uint64_t state =
          fresh < newest ? fresh++ : recent + (dice * (newest - recent) >> 16);
      keys[at] = mixed(0, mixed(0, state));
      prefetch_to_l2(&table[keys[at] & (slots - 1)]);
    }
    for (const std::uint64_t key : keys) {
      std::uint64_t at = key & (slots - 1);
      while (table[at] != 0 && table[at] != key) at = (at + 1) & (slots - 1);
      stored += table[at] == 0 ? 1U : 0U;
      table[at] = key;
    }
  }
  std::cout << stored << " states\n";
}
