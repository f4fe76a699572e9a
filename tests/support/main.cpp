#include <gmock/gmock.h>

/// SystemC 2.3.4 does not free the processes that were spawned in a kernel that is destroyed, nor
/// unwind a thread that a test leaves blocked.
// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" const char* __lsan_default_suppressions() {
  return "leak:sc_simcontext::create_thread_process\nleak:sc_simcontext::create_method_process\n"
         "leak:ScriptedLink::block";
}

int main(int argc, char** argv) {
  testing::InitGoogleMock(&argc, argv);
  return RUN_ALL_TESTS();
}
