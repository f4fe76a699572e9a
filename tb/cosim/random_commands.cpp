#include "tb/cosim/random_commands.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "sc_models/base/arithmetic.h"
#include "sc_models/spec/settings.h"

namespace systole {
namespace {

constexpr uint64_t kCrowdedBytes = 16 * kKiB;

Extent end_of(uint64_t first, uint64_t bytes) {
  const uint64_t kept = std::min(bytes, kCrowdedBytes);
  return {first + bytes - kept, kept};
}

/// The address of the block that it writes, or for a STORE reads.
uint32_t* block_address(Action& action) {
  if (auto* load = std::get_if<Load>(&action)) return &load->local;
  if (auto* gather = std::get_if<Gather>(&action)) return &gather->local;
  if (auto* matmul = std::get_if<Matmul>(&action)) return &matmul->sums;
  if (auto* store = std::get_if<Store>(&action)) return &store->sums;
  return nullptr;
}

}  // namespace

RandomCommands::RandomCommands(const DeviceConfig& device, Unit engine, uint64_t base,
                               Random& random)
    : device_(device),
      capabilities_(capabilities_of(device)),
      engine_(engine),
      base_(base),
      random_(random),
      sram_(end_of(kIndexBytes, capabilities_.sram_bytes - kIndexBytes)),
      acc_(end_of(capabilities_.sram_bytes, capabilities_.acc_bytes)) {}

bool RandomCommands::is_beyond_rtl(const Action& action) const {
  const auto* matmul = std::get_if<Matmul>(&action);
  if (matmul == nullptr) return std::holds_alternative<Launch>(action);
  const bool swaps = engine_ == Unit::array && device_.array.rows == device_.array.cols;
  if (matmul->unit != engine_ || (matmul->swap && !swaps) || matmul->is_sparse) return true;
  if (matmul->dtype == DType::fp32 || matmul->dtype == DType::int16) return true;
  const std::optional<DType> only = parse_dtype(setting_text(device_, "array.datapaths"));
  return engine_ == Unit::array && only && only != matmul->dtype;
}

bool RandomCommands::fits(const Action& action) const {
  const auto* matmul = std::get_if<Matmul>(&action);
  return std::holds_alternative<Command>(decode(encode({action}))) &&
         (matmul == nullptr || capabilities_.block_length(matmul->arithmetic()) != 0) &&
         fits_local_memory(action, capabilities_);
}

bool RandomCommands::stays_in_its_region(Action action) const {
  const auto stays = [&]<typename Kind>(Kind& transfer) {
    if constexpr (requires { transfer.on_chip; }) {
      if (transfer.on_chip) return true;
      uint64_t table_bytes = 0;
      if constexpr (requires { transfer.pattern; })
        table_bytes = transfer.pattern.table_rows * transfer.pitch_bytes;
      if constexpr (std::is_same_v<Kind, Load>) transfer.landing = Landing::copy;
      // On the chip, its footprint would say what it spans.
      transfer.on_chip = true;
      transfer.address = (transfer.address - base_) % CoreProgram::kRegionBytes;
      const Footprint use = footprint_of(transfer);
      const Extent span = std::is_same_v<Kind, Store> ? use.written : use.read[0];
      return saturating_sum({span.address, span.bytes, table_bytes}) <= CoreProgram::kRegionBytes;
    }
    return true;
  };
  return std::visit(stays, action);
}

bool RandomCommands::is_sound(const Action& action) const {
  if (!fits(action) || is_beyond_rtl(action) || !stays_in_its_region(action)) return false;
  const auto is_crowded = [&](const Extent& extent) {
    return extent.bytes == 0 || sram_.contains(extent) || acc_.contains(extent);
  };
  const auto may_read = [&](const Extent& extent) {
    return is_crowded(extent) || Extent{0, kIndexBytes}.contains(extent);
  };
  const auto has_its_indices = [](const auto& held) {
    if constexpr (requires { held.pattern; })
      return indices_read(held.pattern, held.rows).end() <= kIndexBytes;
    return true;
  };
  const Footprint use = footprint_of(action);
  return is_crowded(use.written) && std::ranges::all_of(use.read, may_read) &&
         std::visit(has_its_indices, action);
}

Action RandomCommands::sound(Action (RandomCommands::*draw)()) {
  Action action = (this->*draw)();
  while (!is_sound(action)) action = (this->*draw)();
  if (block_address(action) != nullptr && random_.one_in(16)) {
    const Footprint use = footprint_of(action);
    const Extent block = std::holds_alternative<Store>(action) ? use.read[0] : use.written;
    Action moved = action;
    *block_address(moved) += static_cast<uint32_t>(
        (block.address < sram_.end() ? sram_.end() : acc_.end()) - block.end());
    if (is_sound(moved)) action = moved;
  }
  if (const auto* matmul = std::get_if<Matmul>(&action)) latest_matmul_ = *matmul;
  return action;
}

/// Small sizes and powers of two are likelier.
uint32_t RandomCommands::size_up_to(uint32_t most) {
  const uint32_t size = random_.between(1, std::max(most >> random_.between(0, 4), 1U));
  return random_.one_in(4) ? std::bit_floor(size) : size;
}

uint32_t RandomCommands::place_in(const Extent& space) {
  const uint64_t offset = random_.between(0, static_cast<uint32_t>(space.bytes - 1));
  return static_cast<uint32_t>(space.address + offset) & ~random_.among({0U, 3U, 3U, 63U});
}

uint64_t RandomCommands::pitch_for(uint64_t row_bytes) {
  return random_.among({row_bytes, row_bytes, row_bytes + random_.between(1, 70),
                        round_up(row_bytes, 64), uint64_t{random_.between(0, 5000)}});
}

void RandomCommands::lay_out(auto& transfer, uint32_t element_bits, uint32_t first_col,
                             uint64_t region) {
  transfer.cols = size_up_to(random_.among({40U, 40U, 300U, 12000U}));
  transfer.rows = size_up_to(std::clamp(6000 / transfer.cols, 2U, 100U));
  const uint64_t bytes = row_bytes(element_bits, first_col + transfer.cols);
  transfer.pitch_bytes = pitch_for(bytes);
  transfer.on_chip = random_.one_in(4);
  transfer.address =
      transfer.on_chip ? place_in(sram_) : region + place_in({0, CoreProgram::kRegionBytes / 2});

  RowPattern& pattern = transfer.pattern;
  if (random_.one_in(3)) {
    pattern.first_row = random_.one_in(2) ? 0 : size_up_to(40);
    for (size_t level = 0; level < RowPattern::kLevels; ++level) {
      pattern.counts[level] = random_.between(0, 4);
      pattern.pitches_bytes[level] = pitch_for(bytes * (level + 1));
    }
  }
  if (random_.one_in(6)) {
    pattern.table_rows = kLeastTableRows + random_.between(0, 5);
    // The model times other rows of the table, so they all lie alike in their beats.
    transfer.pitch_bytes = round_up(transfer.pitch_bytes, 128);
    pattern.indices = random_.between(0, 16) * sizeof(int32_t);
  }
}

void RandomCommands::add_widening(Load& load) {
  const bool has_scales = !random_.one_in(3);
  while (!(has_scales ? can_rescale : can_widen)(load.widen_from = any_type(),
                                                 load.widen_to = any_type())) {
  }
  load.element_bits = static_cast<uint8_t>(info(load.widen_from).bits);
  if (!has_scales) return;
  GroupScales& groups = load.groups;
  groups.rows = size_up_to(40);
  groups.first_in_group = random_.between(0, groups.rows * random_.among({1U, 1U, 3U}) - 1);
  groups.cols = static_cast<uint16_t>(random_.one_in(2) ? 1 : size_up_to(70));
  groups.dtype = random_.among({DType::e8m0, DType::fp16, DType::bf16, DType::fp32});
  groups.has_zeros = random_.one_in(2);
  groups.scales = place_in(sram_);
  groups.zeros = place_in(sram_);
}

Action RandomCommands::draw_load() {
  Load load{.element_bits = random_.among<uint8_t>({4, 8, 8, 16, 32}),
            .transpose = random_.one_in(4),
            .first_col = random_.one_in(3) ? size_up_to(20) : 0};
  load.local = place_in(sram_);
  if (random_.one_in(3)) {
    add_widening(load);
  } else if (random_.one_in(6)) {
    load.element_bits = 8 * kSumBytes;
    load.landing = random_.among({Landing::add_int32, Landing::add_fp32});
    load.local = sums_place();
  } else if (capabilities_.l2_bytes > 0 && random_.one_in(6)) {
    load.landing = Landing::l2;
  }
  lay_out(load, load.element_bits, load.first_col, base_);
  return load;
}

WindowAxis RandomCommands::window_axis() {
  return {.input = random_.between(1, 9),
          .output = random_.between(1, 8),
          .filter = random_.between(1, 4),
          .stride = random_.among({1U, 1U, 2U, 3U}),
          .dilation = random_.among({1U, 1U, 1U, 2U}),
          .pad = random_.between(0, 2)};
}

Action RandomCommands::draw_gather() {
  Gather gather{.channels = size_up_to(random_.among({8U, 100U, 600U})),
                .height = window_axis(),
                .width = window_axis(),
                .element_bits = random_.among<uint8_t>({4, 8, 8, 16, 32}),
                .first_channel = random_.one_in(3) ? size_up_to(9) : 0,
                .on_chip = random_.one_in(3)};
  const uint32_t depth = gather.height.filter * gather.width.filter * gather.channels;
  gather.first_col = random_.one_in(2) ? 0 : random_.between(0, depth - 1);
  gather.cols =
      random_.between(random_.one_in(2) ? 1 : depth - gather.first_col, depth - gather.first_col);
  gather.first_row = random_.one_in(3) ? 0 : size_up_to(random_.among({100U, 1U << 30}));
  gather.rows = size_up_to(80);
  gather.pixel_bytes = row_bytes(gather.element_bits, gather.first_channel + gather.channels) +
                       (random_.one_in(3) ? size_up_to(20) : 0);
  const uint64_t first_read = pixels_read(gather).first;
  gather.first_pixel = first_read - std::min<uint64_t>(first_read, random_.between(0, 3));
  gather.address =
      gather.on_chip ? place_in(sram_) : base_ + place_in({0, CoreProgram::kRegionBytes / 2});
  gather.local = place_in(sram_);
  if (gather.element_bits == 8 && random_.one_in(2))
    gather.padding = static_cast<int8_t>(random_.bits());
  return gather;
}

Action RandomCommands::draw_matmul() {
  const bool on_array = engine_ == Unit::array;
  const uint32_t rows = on_array ? device_.array.rows : fragment::kRows;
  const uint32_t cols = on_array ? device_.array.cols : fragment::kCols;
  Matmul matmul{.m = random_.between(1, random_.among({rows, 3 * rows + 1})),
                .n = size_up_to(random_.among({cols, 8 * cols})),
                .groups = random_.one_in(3) ? size_up_to(12) : 1,
                .dtype = any_type(),
                .start = random_.among({Start::zero, Start::addend, Start::partial_sums}),
                .swap = random_.one_in(5),
                .unit = engine_,
                .float_sums = !on_array && random_.one_in(4),
                .tile_groups = random_.between(0, 8)};
  matmul.sums = sums_place();
  if (latest_matmul_.k > 0 && random_.one_in(2)) {  // The next slice of K, or nearly that.
    matmul = latest_matmul_;
    matmul.start = Start::partial_sums;
    if (random_.one_in(4)) matmul.n = size_up_to(matmul.n);
  }
  matmul.group_run = size_up_to(random_.among({4U, 12 * rows}));
  matmul.k = matmul.group_run * (random_.one_in(2) ? 1 : size_up_to(9));
  matmul.hidden_macs = random_.one_in(4) ? size_up_to(matmul.m * matmul.n * matmul.k) : 0;
  matmul.a = place_in(sram_);
  matmul.b = place_in(sram_);
  return matmul;
}

Action RandomCommands::draw_store() {
  const auto any_float = [&] {
    const float fraction = static_cast<float>(random_.bits() >> 8) * 0x1p-24F;
    return std::ldexp(random_.one_in(8) ? -fraction : fraction,
                      static_cast<int>(random_.between(0, 40)) - 30);
  };
  Store store{.sum_dtype = random_.among({DType::int32, DType::fp32}),
              .raw = random_.one_in(5),
              .scratch = capabilities_.l2_bytes == 0 && random_.one_in(4)};
  store.output_dtype = store.sum_dtype;
  store.sums = store.raw ? place_in(sram_) : sums_place();
  if (!store.raw && !random_.one_in(8)) {
    store.output_dtype = random_.one_in(4) ? DType::int8 : any_type();
    store.bias = place_in(sram_);
    store.add_bias = random_.one_in(2);
    store.bias_is_shift = store.add_bias && random_.one_in(3);
    store.scale_cols = random_.one_in(3);
    store.row_run = random_.one_in(3) ? size_up_to(9) : 0;
    store.first_in_run = random_.between(0, 2 * store.row_run);
    store.relu = random_.one_in(3);
    if (random_.one_in(2)) store.scale = any_float();
    if (random_.one_in(4)) store.ceiling = any_float();
    if (store.output_dtype == DType::int8) store.zero = static_cast<int8_t>(random_.bits());
    store.ahead = random_.among<uint8_t>({0, 0, 1, 2});
  }
  lay_out(store, store.element_bits(), 0, base_ + CoreProgram::kRegionBytes);
  return store;
}

Action RandomCommands::draw_vector() {
  if (random_.one_in(2)) {
    Vector vector{.ahead = random_.among<uint8_t>({0, 1})};
    vector.is_tail = random_.one_in(2);
    for (LocalRange& range : vector.operands) {
      if (random_.one_in(2)) range = {sums_place(), size_up_to(2000)};
    }
    vector.result = {place_in(sram_), size_up_to(4000)};
    if (random_.one_in(4)) vector.result = vector.operands[random_.between(0, 5)];
    return vector;
  }
  Convolve convolve{.images = place_in(sram_),
                    .weights = place_in(sram_),
                    .sums = sums_place(),
                    .pixels = size_up_to(50),
                    .first_channel = random_.between(0, 3),
                    .rows = size_up_to(30),
                    .groups = size_up_to(8),
                    .channels = size_up_to(4),
                    .filters = size_up_to(4),
                    .height = window_axis(),
                    .width = window_axis(),
                    .dtype = any_type()};
  convolve.pixel_bytes = static_cast<uint32_t>(pitch_for(convolve.run_bytes()));
  return convolve;
}

}  // namespace systole
