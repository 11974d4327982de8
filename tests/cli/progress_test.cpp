#include <fstream>

#include "checker/cli/progress_line.hpp"
#include "tests/cli/scratch.hpp"

namespace ringcheck::cli_tests {
namespace {

using Progress = InScratchFolder;

enum class Screen : bool { log, terminal };

/// What a progress line prints if it lives until it has printed `awaited`, or for a minute.
std::string printed_until(const std::string& awaited, Screen screen, const std::string& news) {
  std::ostringstream out;
  std::ofstream errors{"errors"};
  {
    ProgressLine line{{out, errors, screen == Screen::terminal ? &errors : nullptr}, "ring", {}};
    for (int look = 0; look < 6'000 && contents("errors").find(awaited) == std::string::npos;
         ++look) {
      if (!news.empty()) line.update([&] { return news; });
      std::this_thread::sleep_for(std::chrono::milliseconds{10});
    }
  }
  EXPECT_EQ(out.str(), "");
  return contents("errors");
}

TEST_F(Progress, ALogGetsWholeLinesWithNoEscapes) {
  EXPECT_THAT(
      printed_until("depth 7", Screen::log, "depth 7"),
      testing::MatchesRegex("(ring: working.*\n)*(ring: depth 7, [0-9,]+ MiB, [0-9]+ s\n)+"));
}

TEST_F(Progress, AnEngineThatReportsNothingIsCoveredToo) {
  EXPECT_THAT(printed_until("\n", Screen::log, ""), testing::StartsWith("ring: working, "));
}

TEST_F(Progress, ATerminalGetsOneLineThatIsGoneAtTheEnd) {
  const std::string printed = printed_until("depth 7", Screen::terminal, "depth 7");
  EXPECT_THAT(printed, HasSubstr("\r\x1b[Kring: depth 7, "));
  EXPECT_THAT(printed, testing::EndsWith(" s\r\x1b[K"));
  EXPECT_THAT(printed, Not(HasSubstr("\n")));
}

TEST_F(Progress, ShortWorkLeavesALogEmpty) {
  std::ostringstream errors;
  {
    const ProgressLine line{{errors, errors}, "ring", std::chrono::hours{1}};
    std::this_thread::sleep_for(std::chrono::milliseconds{400});
  }
  EXPECT_EQ(errors.str(), "");
}

}  // namespace
}  // namespace ringcheck::cli_tests
