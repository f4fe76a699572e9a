#include "sw/io/memory_trace.h"

#include <vector>

#include "tests/support/errors.h"
#include "tests/support/files.h"
#include "tests/support/utf16.h"

namespace systole {
namespace {

using test::refuses;
using test::utf16;
using namespace std::string_literals;

std::vector<TraceRequest> read_trace(const std::string& bytes) {
  const ScratchFolder folder;
  MemoryTrace trace(folder.write("a.trace", bytes), {.capacity_bytes = 1 << 20, .last_cycle = 999});
  std::vector<TraceRequest> requests;
  while (const auto request = trace.next()) requests.push_back(*request);
  return requests;
}

TEST(MemoryTrace, IsReadAsPeopleSaveIt) {
  const std::vector<TraceRequest> expected{{0xAC0, false, 7}, {0x40, true, 0}};
  for (const std::string& bytes : {
           "0xAC0 READ 7\n0x40 WRITE 0\n"s,
           "\uFEFF0xac0 read 7\r\n0X0040 Write 00"s,
           "0xAC0 READ 7.0\n0x40 WRITE 0e+00\n"s,
           "0xAC0\tR\t7\n0x40\tw\t0\r"s,
           "# by hand\n\n  0xAC0   READ 7  # caf\xE9\n \n0x40\u00A0WRITE 0\n\x1A"s,
           "Address,Operation,Cycle\n\"0xAC0\",\"READ\",7\n,,\n0x40; WRITE; 0;\n"s,
           "ac0 P_MEM_RD 7\n40 P_MEM_WR 0\n"s,
           "AC0 P_FETCH 7\r\r\n40 BOFF 0\r\r\n"s,
       }) {
    EXPECT_EQ(read_trace(bytes), expected) << bytes;
  }
}

TEST(MemoryTrace, RamulatorsLinesHaveNoCycle) {
  const std::vector<TraceRequest> expected{{0xAC0, false, 0}, {0x100, true, 0}};
  for (const char* bytes : {"0xac0 R\n0x100 W", "ac0 R\n100 W", "LD 0xac0\nST 256"}) {
    EXPECT_EQ(read_trace(bytes), expected) << bytes;
  }
  EXPECT_THAT([] { read_trace("3 2752\n"); }, refuses("line 1: the operation must be"));
  EXPECT_THAT([] { read_trace("LD ac0\n"); }, refuses("line 1: the address must be decimal"));
  EXPECT_THAT([] { read_trace("LD 64 3\n"); }, refuses("line 1: a line must be"));
}

TEST(MemoryTrace, DecimalAddressesAreNotTakenForHexadecimal) {
  EXPECT_THAT([] { read_trace("0 R 0\n64 R 1\n128 R 2"); }, refuses("line 2: ", "look decimal"));
  EXPECT_EQ(read_trace("64 R 0\n6a R 1").at(0).address, 0x40);

  const ScratchFolder folder;
  MemoryTrace trace(folder.write("a.trace", "100 R 0\nc0 R 0"), {1 << 20, 999});
  EXPECT_EQ(trace.next(), (TraceRequest{0x100, false, 0}));
  EXPECT_TRUE(trace.may_be_decimal());
  trace.next();
  EXPECT_FALSE(trace.may_be_decimal());
}

TEST(MemoryTrace, OtherEncodingsAndLineEndsAreNamed) {
  for (const std::endian order : {std::endian::little, std::endian::big}) {
    const std::string bytes = utf16(u"\uFEFF# a trace\n0x40 READ 0\n", order);
    EXPECT_THAT([&] { read_trace(bytes); }, refuses("line 1: ", "iconv -f UTF-16"));
  }
  EXPECT_THAT([] { read_trace("0x0 R 0 # one\r0x40 R 0\r"); }, refuses("line 1: ", "convert CR"));
}

TEST(MemoryTrace, HasOneHeadingAtMost) {
  EXPECT_THAT([] { read_trace("address op cycle\naddress oops\n0x40 READ 0\n"); },
              test::refuses("line 2"));
}

TEST(MemoryTrace, AnAddressStandsForItsLine) {
  EXPECT_EQ(read_trace("0xFFFFF READ 999"), (std::vector<TraceRequest>{{0xFFFC0, false, 999}}));
}

TEST(MemoryTrace, AWrongLineGetsItsFileLineAndCause) {
  for (const auto& [line, cause] : std::vector<std::pair<std::string, std::string>>{
           {"0x40 READ", "every request has a cycle, or none"},
           {"0x40 READ 1,000", "ADDRESS READ|WRITE [CYCLE]"},
           {"64 READ 0", "look decimal"},
           {"0x READ 0", "hexadecimal"},
           {"0x-40 READ 0", "hexadecimal"},
           {"0x4G READ 0", "hexadecimal"},
           {"address op cycle", "READ or WRITE"},
           {"0x100000 READ 0", "beyond the memory, which holds 1 MiB"},
           {"0x10000000000000040 READ 0", "beyond the memory"},
           {"0x40 FETCH 0", "READ or WRITE, not 'FETCH'"},
           {"0x40 READ -1", "0 to 999"},
           {"0x40 READ 1.000", "0 to 999"},
           {"0x40 READ -1.0", "0 to 999"},
           {"0x40 READ 1000", "0 to 999"},
           {"0x40 READ 18446744073709551617", "0 to 999"},
           {"0x40 READ 0\0"s, "must be UTF-8 text"},
           {std::string(1 << 20, '0'), "longer than 64 KiB"}}) {
    const std::string bytes = "0x0 READ 0\r\n\r\n" + line + "\r\n0x0 READ 0\r\n";
    EXPECT_THAT([&] { read_trace(bytes); }, refuses("a.trace: line 3: ", cause));
  }
}

TEST(MemoryTrace, WithoutARequestIsRefused) {
  for (const char* bytes : {"", "\uFEFF", "\n# nothing\n"}) {
    EXPECT_THAT([&] { read_trace(bytes); }, refuses("a.trace: the trace is empty"));
  }
}

TEST(MemoryTrace, ALineMayBeAsLongAsTheLimit) {
  const std::string line = std::string((64 << 10) - 8, ' ') + "0x40 R 1";
  EXPECT_EQ(read_trace(line + '\n' + line), std::vector<TraceRequest>(2, {0x40, false, 1}));
  EXPECT_THAT([&] { read_trace(line + "0\n"); }, refuses("line 1: ", "longer than 64 KiB"));
}

}  // namespace
}  // namespace systole
