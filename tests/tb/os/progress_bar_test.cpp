#include <gmock/gmock.h>
#include <pty.h>

#include "tb/os/progress_bar.h"
#include "tb/os/scratch.h"

namespace systole {
namespace {

/// What a bar writes to `stream` over pieces of work that take these times, each at an even pace.
void show_steady_work(std::FILE* stream, const std::vector<int>& pieces_seconds) {
  ProgressBar::Clock::time_point now;
  {
    ProgressBar bar(stream, [&] { return now; });
    for (const int seconds : pieces_seconds) {
      for (int done = 0; done <= seconds; ++done, now += std::chrono::seconds(1))
        bar.show("work", static_cast<double>(done) / seconds);
    }
  }
  std::fflush(stream);
}

std::string log_of_steady_work(const std::vector<int>& pieces_seconds) {
  const ScratchFolder folder;
  std::FILE* log = std::fopen((folder.path() / "log").c_str(), "w");
  show_steady_work(log, pieces_seconds);
  std::fclose(log);
  return read_bytes(folder.path() / "log");
}

TEST(ProgressBar, ALogGetsTheTimeLeftEverMoreRarely) {
  EXPECT_EQ(log_of_steady_work({9}), "");
  EXPECT_EQ(log_of_steady_work({1000}),
            "systole: 1%, about 16 min left: work\n"
            "systole: 2%, about 16 min left: work\n"
            "systole: 4%, about 16 min left: work\n"
            "systole: 8%, about 15 min left: work\n"
            "systole: 16%, about 14 min left: work\n"
            "systole: 32%, about 11 min left: work\n"
            "systole: 62%, about 6 min left: work\n"
            "systole: 92%, about 80 s left: work\n");
}

TEST(ProgressBar, EachPieceOfWorkHasItsOwnPace) {
  EXPECT_EQ(log_of_steady_work({7, 10}), "systole: 20%, about 8 s left: work\n");
}

TEST(ProgressBar, ATerminalGetsOneLineThatIsWiped) {
  int reader = 0;
  int writer = 0;
  ASSERT_EQ(openpty(&reader, &writer, nullptr, nullptr, nullptr), 0);
  std::FILE* terminal = fdopen(writer, "w");
  show_steady_work(terminal, {2});
  std::fclose(terminal);
  std::string shown;
  for (char letter = 0; read(reader, &letter, 1) == 1;) shown += letter;
  close(reader);
  EXPECT_EQ(shown,
            "\r\033[K[##########..........] 50%, about 1 s left: work"
            "\r\033[K[####################] 100%: work\r\033[K");
}

}  // namespace
}  // namespace systole
