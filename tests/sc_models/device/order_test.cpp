// Every initiator of the device and the host, before a memory that keeps no order.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <numeric>

#include "sc_models/device/device.h"
#include "sc_models/device/host_link.h"
#include "tb/platform/platform.h"
#include "tb/platform/simulation_context.h"
#include "tb/platform/thread_host.h"
#include "tb/reference/reference.h"
#include "tests/support/devices.h"
#include "tests/support/kernels.h"
#include "tests/support/protocol/watch.h"
#include "tests/support/tensors.h"
#include "tests/support/unordered_memory.h"

namespace systole {
namespace {

using testing::Each;
using Software = std::function<void(Driver& driver, Bus& bus)>;

struct UnorderedBoard : sc_core::sc_module {
  using SC_CURRENT_USER_MODULE = UnorderedBoard;

  UnorderedBoard(const sc_core::sc_module_name& name, const DeviceConfig& config, uint32_t seed,
                 const LinkProbe* probe, Software to_run)
      : sc_module(name),
        software(std::move(to_run)),
        link("link", config.host),
        memory("memory", seed),
        device("device", config, {.probe = probe}),
        links(probe) {
    host.registers.bind(device.registers);
    links.connect(host.memory, link.socket);
    links.connect(link.memory, memory.host_socket);
    links.connect(device.memory, memory.socket);
    device.interrupt.bind(interrupt);
    host.interrupt.bind(interrupt);
    SC_THREAD(run);
  }

  void run() {
    Driver driver(host, {.memory = Buffer{0, 2 << 20}});
    software(driver, host);
    has_ended = true;
  }

  Software software;
  bool has_ended = false;
  sc_core::sc_signal<bool> interrupt{"interrupt"};
  ThreadHost host{"host"};
  HostLink link;
  test::UnorderedMemory<> memory;
  Device device;
  Links links;
};

class Unordered : public testing::TestWithParam<const char*> {
 protected:
  /// Runs it with a few seeds, and on our own memory.
  static void run(const Software& software) {
    const DeviceConfig config = test::device_with(
        test::array_of(4, 4) + "sram.kib=4 dma.burst_bytes=256 l2.ways=1 " + GetParam());
    for (uint32_t seed = 1; seed <= 3; ++seed) {
      SCOPED_TRACE(seed);
      const SimulationContext context;
      const test::ProtocolWatch watch;
      const UnorderedBoard board("board", config, seed, watch.probe(), software);
      SimulationContext::run(sc_core::sc_time(1, sc_core::SC_SEC));
      EXPECT_TRUE(board.has_ended);
      EXPECT_THAT(watch.violations(), testing::IsEmpty());
    }
    SCOPED_TRACE("our own memory");
    Platform platform(config);
    software(platform.driver(), platform.bus());
  }

  /// The words that a kernel leaves in a buffer of zeros.
  static std::vector<uint32_t> words_after(Driver& driver, const std::string& body, uint32_t blocks,
                                           uint32_t threads, size_t words) {
    const Buffer out = test::upload(driver, std::vector<uint32_t>(words));
    driver.launch(test::kernel_with(body), {{blocks}, {threads}, {out}});
    return test::words_in(driver, out);
  }
};

INSTANTIATE_TEST_SUITE_P(Chips, Unordered,
                         testing::Values("", "cores=3", "l2.kib=1", "cores=3 l2.kib=1"));

/// Random accesses of a thread to a few words of its own, and what they must leave.
struct PrivateAccesses {
  static constexpr uint32_t kThreads = 96, kPlaces = 3, kSteps = 60;

  /// Each place has a word every `stride` for each thread. A last one gets a hash of what was read.
  PrivateAccesses(Random& random, uint32_t stride) : words((kPlaces + 1) * kThreads * stride) {
    const uint32_t place_bytes = 4 * kThreads * stride;
    body = fmt::format(
        ".local .b32 l; mad.lo.u32 %r1, %ctaid.x, 32, %tid.x; mad.wide.u32 %rd1, %r1, {}, %out;",
        4 * stride);
    std::array<uint32_t, kPlaces + 2> values{};  // Then the hash, and the local word.
    std::string hashing;
    for (uint32_t step = 1; step <= kSteps; ++step) {
      const uint32_t place = random.between(0, kPlaces);
      uint32_t& value = values[place < kPlaces ? place : kPlaces + 1];
      const std::string at =
          place < kPlaces ? fmt::format("[%rd1+{}]", place * place_bytes) : "[l]";
      if (random.one_in(2)) {
        body += fmt::format("st.u32 {}, {};", at, value = step);
        continue;
      }
      hashing += fmt::format("mad.lo.u32 %r0, %r0, 31, %r{};", step + 1);
      values[kPlaces] = values[kPlaces] * 31 + value;
      if (place < kPlaces && random.one_in(4)) {
        body += fmt::format("atom.add.u32 %r{}, {}, 100;", step + 1, at);
        value += 100;
      } else {
        body += fmt::format("ld.u32 %r{}, {};", step + 1, at);
      }
    }
    body += hashing + fmt::format("st.u32 [%rd1+{}], %r0;", kPlaces * place_bytes);
    for (size_t i = 0; i < words.size(); i += stride) words[i] = values[4 * i / place_bytes];
  }

  std::string body;
  std::vector<uint32_t> words;
};

TEST_P(Unordered, AThreadSeesItsOwnAccessesInOrder) {
  Random random(1);
  run([&](Driver& driver, Bus& /*bus*/) {
    for (const uint32_t stride : {1, 4}) {
      const PrivateAccesses accesses(random, stride);
      EXPECT_EQ(words_after(driver, accesses.body, 3, 32, accesses.words.size()), accesses.words);
    }
  });
}

TEST_P(Unordered, ABarrierOrdersTheAccessesOfABlock) {
  // In each round a thread writes its word, and reads that of the other warp's thread.
  std::string body = R"(mad.wide.u32 %rd1, %ctaid.x, 256, %out;  xor.b32 %r1, %thread, 32;
      mad.wide.u32 %rd2, %thread, 4, %rd1;  mad.wide.u32 %rd3, %r1, 4, %rd1;)";
  std::string sum;
  for (uint32_t round = 1; round <= 10; ++round) {
    body += fmt::format("st.global.u32 [%rd2], {}; bar.sync 0; ld.global.u32 %r{}, [%rd3];", round,
                        round + 1);
    body += "bar.sync 0;";
    sum += fmt::format("mad.lo.u32 %r0, %r{}, {}, %r0;", round + 1, round);
  }
  run([&](Driver& driver, Bus& /*bus*/) {
    EXPECT_THAT(words_after(driver, body + sum + "st.global.u32 [%rd2], %r0;", 4, 64, 256),
                Each(385));
  });
}

TEST_P(Unordered, WhatIsReadAfterAFlagIsNoOlderThanTheFlag) {
  // Block 0 counts in the data and then in the flag. The others count what they see go backwards.
  for (const char* reads :
       {"ld.acquire.gpu.u32 %r1, [%out];  ld.relaxed.gpu.u32 %r2, [%out+2048];",
        "atom.acquire.gpu.add.u32 %r1, [%out], 0;  ld.relaxed.gpu.u32 %r2, [%out+2048];",
        "ld.volatile.u32 %r1, [%out];  membar.gl;  ld.volatile.u32 %r2, [%out+2048];",
        "ld.volatile.u32 %r1, [%out];  ld.volatile.u32 %r2, [%out];",
        "ld.relaxed.gpu.u32 %r1, [%out];  ld.relaxed.gpu.u32 %r2, [%out];"}) {
    SCOPED_TRACE(reads);
    const std::string body = fmt::format(R"(
        setp.ne.u32 %p1, %ctaid.x, 0;  @%p1 bra read;
        write: add.u32 %r1, %r1, 1;  st.relaxed.gpu.u32 [%out+2048], %r1;
        st.release.gpu.u32 [%out], %r1;  setp.lt.u32 %p1, %r1, 40;  @%p1 bra write;  exit;
        read: {}  setp.lt.u32 %p1, %r2, %r1;  @%p1 red.add.u32 [%out+256], 1;
        setp.lt.u32 %p1, %r1, 40;  @%p1 bra read;)",
                                         reads);
    run([&](Driver& driver, Bus& /*bus*/) {
      EXPECT_EQ(words_after(driver, body, 6, 1, 513)[64], 0);
    });
  }
}

TEST_P(Unordered, ALockGuardsPlainAccessesAndNoAtomicIsLost) {
  run([](Driver& driver, Bus& /*bus*/) {
    const std::vector<uint32_t> words = words_after(driver, R"(
        spin: atom.global.cas.b32 %r1, [%out], 0, 1;  setp.ne.u32 %p1, %r1, 0;  @%p1 bra spin;
        ld.global.u32 %r2, [%out+256];  add.u32 %r2, %r2, 1;  st.global.u32 [%out+256], %r2;
        membar.gl;  st.volatile.global.u32 [%out], 0;  red.global.add.u32 [%out+4], 1;)",
                                                    20, 1, 65);
    EXPECT_THAT((std::array{words[1], words[64]}), Each(20));
  });
}

TEST_P(Unordered, EachOperationSeesWhatTheOneBeforeLeft) {
  const GemmShape shape{20, 24, 30};
  Random random(1);
  const ReferenceProblem problem{
      .shape = shape, .a = random.bytes(shape.m * shape.k), .b = random.bytes(shape.k * shape.n)};
  const std::vector<uint8_t> product = reference_output(problem);
  std::vector<uint32_t> expected(shape.m * shape.n);
  std::memcpy(expected.data(), product.data(), product.size());
  for (uint32_t& word : expected) word = 3 * word + 1;

  run([&](Driver& driver, Bus& /*bus*/) {
    Gemm gemm{.shape = shape,
              .a = test::upload(driver, problem.a),
              .b = test::upload(driver, problem.b),
              .d = driver.allocate(product.size())};
    driver.enqueue(gemm);
    gemm.c = gemm.d;
    driver.enqueue(gemm);
    driver.launch(
        test::kernel_with(
            "ld.global.u32 %r1, [%mine]; add.u32 %r1, %r1, 1; st.global.u32 [%mine], %r1;"),
        {{1}, {static_cast<uint32_t>(expected.size())}, {gemm.d}});
    driver.enqueue(gemm);
    EXPECT_EQ(test::words_in(driver, gemm.d), expected);
  });
}

TEST_P(Unordered, TheLastOfSeveralStoresStays) {
  run([](Driver& driver, Bus& bus) {
    const std::vector<uint8_t> bytes = Random(1).bytes(1024);
    const Buffer from = test::upload(driver, bytes);
    const Buffer to = driver.allocate(4 * 64);
    const size_t cores = driver.capabilities().cores;
    Ring ring(bus, driver.allocate(cores * 8 * kDescriptorBytes), cores);
    ring.push({Load{.address = from.address, .rows = 1, .cols = 1024}});
    std::vector<uint8_t> expected = test::download(driver, to);
    for (uint32_t store = 0; store < 16; ++store) {  // Each covers most of the one before.
      const Store rows{.address = to.address + store,
                       .pitch_bytes = 64,
                       .sums = 64 * store,
                       .rows = 4,
                       .cols = 16,
                       .raw = true};
      ring.push({rows, {1, 0, 0}});
      for (size_t i = 0; i < 64; ++i) expected[store + i / 16 * 64 + i % 16] = bytes[rows.sums + i];
    }
    for (size_t core = 0; core < cores; ++core) ring.push({Barrier{.last = true}}, core);
    ring.wait();
    EXPECT_EQ(test::download(driver, to), expected);
  });
}

TEST_P(Unordered, LookUpsKeepTheirPlaceInTheirQueue) {
  run([](Driver& driver, Bus& bus) {
    // Rows of one word. The SRAM gets 0 to 63, of which the first are indices too.
    std::vector<uint32_t> words(64);
    std::iota(words.begin(), words.end(), 0);
    words[0] = words[2] = 5;
    const Buffer from = test::upload(driver, words);
    const Buffer table = test::upload(driver, std::vector<uint32_t>(8, 99));
    const Buffer out = driver.allocate(4 * 4);
    const RowPattern indexed{.table_rows = 8};
    const auto store = [](uint64_t address, uint32_t first_word, uint32_t rows,
                          const RowPattern& pattern) {
      return Store{.address = address,
                   .pitch_bytes = 4,
                   .sums = 4 * first_word,
                   .rows = rows,
                   .cols = 1,
                   .pattern = pattern};
    };
    const size_t cores = driver.capabilities().cores;
    Ring ring(bus, driver.allocate(cores * 8 * kDescriptorBytes), cores);
    ring.push({Load{.address = from.address, .rows = 1, .cols = 256}});
    ring.push({store(table.address, 10, 7, {}), {1, 0, 0}});
    ring.push({store(table.address, 20, 4, indexed), {1, 0, 0}});  // To rows 5, 1, 5 and 3.
    ring.push({store(table.address, 30, 2, {}), {1, 0, 0}});
    ring.push({Load{.address = table.address,
                    .pitch_bytes = 4,
                    .local = 256,
                    .rows = 4,
                    .cols = 4,
                    .pattern = indexed},
               {0, 0, 3}});
    ring.push({store(out.address, 64, 4, {}), {2, 0, 0}});
    for (size_t core = 0; core < cores; ++core) ring.push({Barrier{.last = true}}, core);
    ring.wait();
    EXPECT_THAT(test::words_in(driver, table),
                testing::ElementsAre(30, 31, 12, 23, 14, 22, 16, 99));
    EXPECT_THAT(test::words_in(driver, out), testing::ElementsAre(22, 31, 22, 23));
  });
}

}  // namespace
}  // namespace systole
