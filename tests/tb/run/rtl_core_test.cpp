// The RTL core in the model core's place.

#include <gmock/gmock.h>

#include <algorithm>

#include "sc_models/compute/array_pins.h"
#include "sw/driver/ring.h"
#include "tb/platform/hang_watch.h"
#include "tests/support/cores.h"
#include "tests/support/devices.h"
#include "tests/support/errors.h"
#include "tests/support/networks.h"

namespace systole {
namespace {

using test::device_with;
using test::odd_core_with_l2;
using test::refuses;
using test::small_core;
using test::total_of;
using testing::HasSubstr;
using testing::ThrowsMessage;

// NOLINTNEXTLINE(readability-identifier-naming): a constant that cannot be constexpr.
const SimulationOptions kOnCore{Fidelity::core};

void expect_agreement(const RunResult& core, const RunResult& model) {
  EXPECT_EQ(mismatch_in(core), "");
  EXPECT_EQ(test::output_bytes(core), test::output_bytes(model));
  const auto cycles = static_cast<double>(total_of(core).cycles);
  EXPECT_NEAR(static_cast<double>(total_of(model).cycles), cycles, std::max(20.0, 0.03 * cycles));
  for (size_t i = 0; i < core.layers.size(); ++i) {
    const Counters& own = core.layers[i].counters;
    const Counters& expected = model.layers[i].counters;
    EXPECT_EQ(own.cycles, own.compute_cycles + test::stall_cycles(own));
    for (const auto work : {&Counters::macs, &Counters::vector_operations, &Counters::mapped_pes,
                            &Counters::store_bytes, &Counters::clipped_values}) {
      EXPECT_EQ(own.*work, expected.*work) << core.layers[i].layer.name;
    }
  }
  for (const auto work : {&Counters::load_bytes, &Counters::on_chip_bytes, &Counters::engine_bytes,
                          &Counters::descriptor_bytes}) {
    EXPECT_EQ(total_of(core).*work, total_of(model).*work);
  }
}

/// Returns the run on the core.
RunResult compare(RunRequest request) {
  const RunResult model = run(request);
  request.options.simulation = kOnCore;
  request.options.verify = true;
  RunResult core = run(request);
  expect_agreement(core, model);
  return core;
}

/// Products, with work for the vector unit between them.
Workload mixed_network() {
  GraphBuilder builder;
  const ConvAxis axis{.input = 6, .filter = 3, .pad_before = 1};
  const View maps = test::add_layer(builder, {"conv", ConvShape{1, axis, axis, 5, 9}, true, true});
  builder.label = {.name = "gelu"};
  const View active = builder.apply(Function::gelu, {maps});
  const View rows =
      test::add_layer(builder, {"mix", GemmShape{active.elements() / 9, 11, 9}}, active);
  builder.label = {.name = "softmax"};
  const View shares = builder.softmax(rows);
  builder.output(
      "y", test::add_layer(builder, {"last", GemmShape{shares.elements() / 11, 7, 11}}, shares));
  return {.name = "network", .graph = builder.graph};
}

TEST(RtlCore, MultipliesAsTheModelDoes) {
  for (const char* memory : {"", "memory.kind=ideal", "memory.kind=simple memory.gbps=2"}) {
    const DeviceConfig device = device_with(small_core() + memory);
    compare({GemmRequest{{9, 13, 301}}, device, {.dtype = DType::int8}});
    compare({GemmRequest{{17, 6, 45}}, device, {.dtype = DType::fp16}});
    compare({GemmRequest{{1, 1, 2}}, device, {.dtype = DType::bf16}});
  }
}

TEST(RtlCore, CanHaveTheMmaUnitAsItsEngine) {
  for (const DType dtype : {DType::int4, DType::e4m3, DType::fp16}) {
    compare({GemmRequest{{19, 10, 70}},
             device_with(test::small_mma_core()),
             {.dtype = dtype, .unit = Unit::mma}});
  }
}

TEST(RtlCore, RunsANetworkWithTheVectorUnitsModel) {
  for (const std::string& settings : {small_core(), small_core() + "cores=2 host.launch_us=0.05",
                                      odd_core_with_l2() + "cores=3"}) {
    SCOPED_TRACE(settings);
    const RunResult core =
        compare({mixed_network(), device_with(settings), {.dtype = DType::fp16}});
    EXPECT_GT(total_of(core).vector_operations, 0);
    EXPECT_GT(total_of(core).memory_busy_cycles, 0);
  }
}

TEST(RtlCore, TakesTheSameCyclesWithoutValues) {
  RunRequest request{
      mixed_network(), device_with(small_core() + "cores=2"), {kOnCore, DType::fp16}};
  const Counters with_values = total_of(run(request));
  request.options.simulation.timing_only = true;
  EXPECT_EQ(total_of(run(request)), test::without_values(with_values));
}

TEST(RtlCore, LooksUpRowsThatTheVectorUnitNames) {
  GraphBuilder builder;
  const View ids = builder.add({.name = "ids",
                                .shape = {5},
                                .kind = Kind::integer,
                                .origin = Origin::input,
                                .values = Seeded{.mean = 3, .spread = 3, .is_whole = true}});
  const View indices = builder.apply(Function::add, {ids, builder.number(1, Kind::integer)});
  const View rows = builder.gather(test::seeded(builder, {7, 10}), indices);
  builder.output("y", builder.product(rows, test::seeded(builder, {10, 5})));
  RunRequest request{Workload{.name = "rows", .graph = builder.graph},
                     device_with(small_core() + "memory.kind=ideal"),
                     {.dtype = DType::fp16}};
  const Counters with_values = total_of(compare(request));
  request.options.simulation = {.fidelity = Fidelity::core, .timing_only = true};
  EXPECT_EQ(total_of(run(request)).load_bytes, with_values.load_bytes);
}

TEST(RtlCore, TakesOverForChosenLayers) {
  for (const std::string& settings : {small_core(), odd_core_with_l2() + "cores=2"}) {
    RunRequest request{mixed_network(), device_with(settings), {.dtype = DType::fp16}};
    const RunResult model = run(request);
    request.options.simulation.layer_fidelity = Fidelity::core;
    request.options.verify = true;
    for (size_t layer = 0; layer < model.layers.size(); ++layer) {
      request.options.simulation.rtl_layers = {layer};
      const RunResult mixed = run(request);
      EXPECT_EQ(mismatch_in(mixed), "") << settings << layer;
      EXPECT_EQ(test::output_bytes(mixed), test::output_bytes(model));
      EXPECT_EQ(total_of(mixed).macs, total_of(model).macs);
      EXPECT_EQ(total_of(mixed).vector_operations, total_of(model).vector_operations);
      EXPECT_LT(mixed.options.simulation.rtl_layers.size(), model.layers.size());
    }
  }
}

TEST(RtlCore, ReportsAFaultAndGoesOnAfterIt) {
  const auto run_program = [](const SimulationOptions& simulation) {
    Platform platform(device_with(small_core() + "cores=2"), simulation);
    Ring ring(platform.bus(), {0, 16 * kDescriptorBytes}, 2);
    const auto submit = [&](uint64_t address) {
      // More than the rings hold, so that the host needs their heads.
      for (uint32_t i = 0; i < 20; ++i) {
        for (const size_t core : {0, 1}) {
          const bool is_chosen = core == 1 && i == 11;
          ring.push({Load{is_chosen ? address : 4096, 64, 64 * i, 1, 64}}, core);
        }
      }
      for (const size_t core : {0, 1}) ring.push({Barrier{.last = true}}, core);
      return ring.wait();
    };
    EXPECT_THAT([&] { submit(uint64_t{1} << 50); },
                ThrowsMessage<DeviceFault>(
                    HasSubstr("core 1 stopped at command 11 (LOAD): the memory refused")));
    EXPECT_EQ(submit(8192).at(0).load_bytes, 2 * 20 * 64);
  };
  run_program({});
  run_program(kOnCore);
}

TEST(RtlCore, StaysOutOfASubmissionBeyondTheCoreLimit) {
  for (const SimulationOptions& simulation : {SimulationOptions(), kOnCore}) {
    Platform platform(device_with(small_core() + "cores=3"), simulation);
    Ring ring(platform.bus(), {0, 24 * kDescriptorBytes}, 3);
    for (const size_t cores : {2, 3, 1}) {
      platform.bus().write_register(reg::kCoreLimit, cores);
      for (size_t core = 0; core < cores; ++core) {
        ring.push({Load{4096, 64, 0, 1, 64}}, core);
        ring.push({Barrier{.last = true}}, core);
      }
      const Counters sample = ring.wait().at(0);
      EXPECT_EQ(sample.load_bytes, 64 * cores);
      EXPECT_EQ(sample.descriptor_bytes, 2 * kDescriptorBytes * cores);
      EXPECT_GE(3 * sample.stall_barrier + 3, (3 - cores) * sample.cycles);
    }
  }
}

TEST(RtlCore, WithASlowerDmaTakesMoreCycles) {
  const test::SlowCore slow;
  const Workload network =
      test::side_by_side({{"one", GemmShape{4, 40, 100}}, {"two", GemmShape{4, 40, 100}}});
  RunRequest request{network, device_with(small_core()), {kOnCore}};
  const RunResult usual = run(request);
  request.options.verify = true;
  request.options.simulation.rtl_folder = slow.folder();
  const RunResult slower = run(request);
  EXPECT_EQ(mismatch_in(slower), "");
  EXPECT_GT(total_of(slower).load_bus_cycles, 3 * total_of(usual).load_bus_cycles);
  EXPECT_GT(total_of(slower).cycles, total_of(usual).cycles + 200);

  request.options.simulation = {
      .rtl_layers = {1}, .rtl_folder = slow.folder(), .layer_fidelity = Fidelity::core};
  const RunResult mixed = run(request);
  EXPECT_GT(mixed.layers[1].counters.load_bus_cycles, 3 * mixed.layers[0].counters.load_bus_cycles);
}

TEST(RtlCore, ThatHangsOrBreaksItsProtocolIsAnError) {
  const test::SlowCore slow;
  const auto run_with = [&](const char* fault) {
    return [&, fault] {
      run({GemmRequest{{3, 3, 3}},
           device_with(small_core() + fault),
           {{.fidelity = Fidelity::core, .rtl_folder = slow.folder()}}});
    };
  };
  EXPECT_THAT(run_with(test::SlowCore::kHangs),
              ThrowsMessage<ArrayError>(HasSubstr("time-out: RTL core 0 has hung")));
  EXPECT_THAT(run_with(test::SlowCore::kWritesTooMuch),
              ThrowsMessage<ArrayError>(HasSubstr("strobes")));
}

TEST(RtlCore, IsNotTakenForHungInOneLongMatmul) {
  const auto cycles_of = [](const GemmShape& shape, const std::string& settings, Unit unit) {
    const Tiling whole{.m = shape.m, .n = shape.n, .k = shape.k};
    return total_of(compare({test::side_by_side({{"long", shape, false, false, whole}}),
                             device_with(settings),
                             {.dtype = DType::fp16, .unit = unit}}))
        .cycles;
  };
  EXPECT_GT(cycles_of({192, 192, 224}, test::small_mma_core(), Unit::mma),
            HangWatch::kPatienceCycles);
  EXPECT_GT(cycles_of({2, 2, 60'000}, test::narrowest_core(), Unit::array),
            HangWatch::kPatienceCycles);
}

TEST(RtlCore, RefusesByNameWhatItCannotBuild) {
  for (const auto& [settings, wanted] : std::vector<std::pair<std::string, std::string>>{
           {"dma.bytes_per_cycle=48", "a power of two from 8 to 128"},
           {"dma.bytes_per_cycle=256", "a power of two from 8 to 128"},
           {"dma.burst_bytes=1000", "a power of two"},
           {"sram.bank_bytes_per_cycle=24", "a power of two"},
           {"sram.banks=4", "a power of two from 8 up"},
           {"sram.bank_bytes_per_cycle=1 array.rows=256", "a power of two from 2 up"},
           {"sram.kib=17 acc.kib=4 sram.banks=64", "a multiple of 2"},
           {"sram.kib=1000000", "at most"},
           {"array.dataflow=ws", "make it os"}}) {
    const auto attempt = [device = device_with(settings)] {
      run({GemmRequest{{8, 8, 8}}, device, {kOnCore}});
    };
    EXPECT_THAT(attempt, refuses(settings.substr(0, settings.find(' ')), wanted));
  }
}

TEST(RtlCore, RefusesByNameALayerThatItCannotRun) {
  const auto attempt = [](const RunOptions& options, const Tiling& tiling = {}) {
    return [=] {
      run({test::side_by_side({{"odd", GemmShape{9, 9, 9}, false, false, tiling}}),
           device_with(odd_core_with_l2()), options});
    };
  };
  EXPECT_THAT(attempt({kOnCore, DType::fp32}), refuses("layer 'odd'", "no fp32"));
  EXPECT_THAT(attempt({kOnCore}, {.swap = true}), refuses("layer 'odd'", "swap=false"));
  const test::EditedRtl only_the_array;
  EXPECT_THAT(attempt({{.fidelity = Fidelity::core, .rtl_folder = only_the_array.folder()}}),
              refuses("no module systole_core"));
}

}  // namespace
}  // namespace systole
