// The driver's and the SIMT unit's pages, with only the two headers that the first shows.

#include "sc_models/spec/settings.h"
#include "tb/platform/platform.h"

namespace {

constexpr const char* kKernel = R"(
.entry fill(.param .u64 out, .param .u32 value) {
  .reg .u64 %address;
  .reg .u32 %value;
  ld.param.u64 %address, [out];
  ld.param.u32 %value, [value];
  st.global.u32 [%address], %value;
  ret;
})";

std::vector<uint8_t> bytes_of(systole::Driver& driver, const systole::Buffer& buffer) {
  std::vector<uint8_t> bytes(buffer.bytes);
  driver.copy_from_device(buffer, bytes);
  return bytes;
}

systole::Buffer filled(systole::Driver& driver, size_t bytes, uint8_t value) {
  const systole::Buffer buffer = driver.allocate(bytes);
  driver.copy_to_device(buffer, std::vector<uint8_t>(bytes, value));
  return buffer;
}

bool multiplies(systole::Driver& driver) {
  const systole::Buffer a = filled(driver, 8 * 64, 1);
  const systole::Buffer b = filled(driver, 64 * 4, 2);
  const systole::Buffer d = driver.allocate(8 * 4 * sizeof(int32_t));
  driver.on_progress([](const auto& /*progress*/) {});
  driver.enqueue(systole::Gemm{.shape = {8, 4, 64}, .a = a, .b = b, .d = d});
  const systole::Counters counters = driver.wait().front();
  const bool is_right = counters.macs == 8 * 4 * 64 && bytes_of(driver, d)[0] == 128;

  const systole::Gemm halved{
      .shape = {8, 4, 64},
      .a = a,
      .b = b,
      .d = d,
      .output_stage = systole::OutputStage{.dtype = systole::DType::int8, .scale = 0.5F},
      .unit = systole::Unit::mma};
  driver.check(halved);
  const systole::Program program = driver.compile({{.work = halved, .is_temporary = false}});
  driver.enqueue(program);
  return is_right && bytes_of(driver, d)[0] == 64;
}

bool launches(systole::Driver& driver) {
  const systole::Buffer out = driver.allocate(sizeof(uint32_t));
  const systole::ptx::Program program = systole::ptx::read_program(kKernel, "fill");
  const systole::KernelResult result =
      driver.launch(program, {.grid = {1}, .block = {1}, .arguments = {out, 7}});
  const bool is_right = result.counters.cycles > 0 && bytes_of(driver, out)[0] == 7;
  driver.free(out);
  return is_right;
}

bool refuses(const systole::Driver& driver, const auto& work) {
  try {
    driver.check(work);
  } catch (const systole::InputError&) {
    return true;
  }
  return false;
}

static_assert(std::is_constructible_v<systole::Ring, systole::Bus&, systole::Buffer, size_t>);
static_assert(std::is_base_of_v<std::exception, systole::DeviceFault>);
static_assert(std::is_class_v<systole::LaunchReport>);

}  // namespace

int main() {
  systole::DeviceConfig device = systole::default_device();
  systole::apply_setting(device, "array.rows", "16");
  systole::Platform platform(device);
  systole::Driver& driver = platform.driver();
  const bool works = multiplies(driver) && launches(driver) && platform.take_copy_seconds() > 0 &&
                     refuses(driver, systole::Convolution{}) &&
                     refuses(driver, systole::VectorWork{});
  return works ? 0 : 1;
}
