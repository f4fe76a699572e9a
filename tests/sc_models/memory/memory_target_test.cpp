#include "sc_models/memory/memory_target.h"

#include <gtest/gtest.h>

#include "tests/sc_models/memory/payloads.h"

namespace systole::test {
namespace {

using tlm::TLM_READ_COMMAND;
using tlm::TLM_WRITE_COMMAND;

/// A memory of eight bytes that holds 0 to 7.
class MemoryTarget : public testing::Test {
 protected:
  MemoryTarget() { memory.store.write(0, untouched); }

  tlm::tlm_response_status send(Access& access) {
    const tlm::tlm_response_status foreseen = check_request(access, untouched.size());
    const tlm::tlm_response_status status = memory.serve(access);
    EXPECT_EQ(foreseen, status);
    EXPECT_EQ(access.get_response_status(), status);
    return status;
  }

  Bytes contents() const {
    Bytes bytes(untouched.size());
    memory.store.read(0, bytes);
    return bytes;
  }

  const Bytes untouched = {0, 1, 2, 3, 4, 5, 6, 7};
  MemoryContents memory{untouched.size()};
};

BurstExtension& make_burst(Access& access, const std::vector<Span>& spans) {
  auto* burst = new BurstExtension;  // The payload deletes it.
  burst->spans = spans;
  access.set_extension(burst);
  access.set_data_length(spans.front().bytes);
  return *burst;
}

TEST_F(MemoryTarget, GathersAndScattersEverySpan) {
  Access read(TLM_READ_COMMAND, 4, Bytes(6, 9));
  const BurstExtension& burst = make_burst(read, {{0, 0, 2}, {-3, 3, 1}, {1, 4, 2}});
  EXPECT_EQ(send(read), tlm::TLM_OK_RESPONSE);
  EXPECT_TRUE(burst.served);
  EXPECT_EQ(read.data, (Bytes{4, 5, 9, 1, 5, 6}));

  Access write(TLM_WRITE_COMMAND, 1, {10, 11, 12});
  make_burst(write, {{0, 0, 1}, {5, 1, 2}});
  EXPECT_EQ(send(write), tlm::TLM_OK_RESPONSE);
  EXPECT_EQ(contents(), (Bytes{0, 10, 2, 3, 4, 5, 11, 12}));
}

TEST_F(MemoryTarget, TimingOnlyAndIgnoreMoveNothing) {
  Access write(TLM_WRITE_COMMAND, 0, {9, 9});
  BurstExtension& burst = make_burst(write, {{0, 0, 2}});
  burst.timing_only = true;
  EXPECT_EQ(send(write), tlm::TLM_OK_RESPONSE);
  EXPECT_TRUE(burst.served);

  Access ignore(tlm::TLM_IGNORE_COMMAND, 0, {9, 9});
  EXPECT_EQ(send(ignore), tlm::TLM_OK_RESPONSE);
  EXPECT_EQ(ignore.data, (Bytes{9, 9}));
  EXPECT_EQ(contents(), untouched);
}

TEST_F(MemoryTarget, RepeatsByteEnablesOnReadsAndWrites) {
  Bytes enables = {TLM_BYTE_ENABLED, TLM_BYTE_DISABLED};
  Access read(TLM_READ_COMMAND, 1, {9, 9, 9});
  Access write(TLM_WRITE_COMMAND, 1, {10, 11, 12});
  for (Access* access : {&read, &write}) {
    access->set_byte_enable_ptr(enables.data());
    access->set_byte_enable_length(2);
    EXPECT_EQ(send(*access), tlm::TLM_OK_RESPONSE);
  }
  EXPECT_EQ(read.data, (Bytes{1, 9, 3}));
  EXPECT_EQ(contents(), (Bytes{0, 10, 2, 12, 4, 5, 6, 7}));

  make_burst(write, {{0, 0, 3}});
  EXPECT_EQ(send(write), tlm::TLM_BYTE_ENABLE_ERROR_RESPONSE);
}

TEST_F(MemoryTarget, RefusesStreamingAndEmptyTransactions) {
  Access write(TLM_WRITE_COMMAND, 0, {9, 9});
  for (const unsigned width : {0, 1}) {
    write.set_streaming_width(width);
    EXPECT_EQ(send(write), tlm::TLM_BURST_ERROR_RESPONSE);
  }
  write.set_data_length(0);
  EXPECT_EQ(send(write), tlm::TLM_BURST_ERROR_RESPONSE);
  EXPECT_EQ(contents(), untouched);
}

TEST_F(MemoryTarget, RefusesAnAccessWholeIfAnyByteIsOutOfRange) {
  for (const uint64_t address : {uint64_t{7}, UINT64_MAX}) {
    Access write(TLM_WRITE_COMMAND, address, {9, 9});
    EXPECT_EQ(send(write), tlm::TLM_ADDRESS_ERROR_RESPONSE) << address;
  }
  for (const int64_t offset : {int64_t{4}, int64_t{-5}, INT64_MAX, INT64_MIN}) {
    Access write(TLM_WRITE_COMMAND, 4, {9, 9});
    const BurstExtension& burst = make_burst(write, {{0, 0, 1}, {offset, 1, 1}});
    EXPECT_EQ(send(write), tlm::TLM_ADDRESS_ERROR_RESPONSE) << offset;
    EXPECT_FALSE(burst.served);
  }
  EXPECT_EQ(contents(), untouched);
}

TEST_F(MemoryTarget, DebugTransportStopsAtTheEnd) {
  Access read(TLM_READ_COMMAND, 6, {9, 9, 9});
  EXPECT_EQ(memory.transport_dbg(read), 2);
  EXPECT_EQ(read.data, (Bytes{6, 7, 9}));
  read.set_address(UINT64_MAX);
  EXPECT_EQ(memory.transport_dbg(read), 0);
}

}  // namespace
}  // namespace systole::test
