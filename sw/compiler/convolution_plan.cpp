#include "sw/compiler/convolution_plan.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>
#include <vector>

#include "sc_models/base/error.h"
#include "sw/compiler/dma_cost.h"
#include "sw/compiler/space.h"
#include "sw/compiler/windows.h"

namespace systole {
namespace {

constexpr uint64_t kMostPieceSlots = 3;
// As for products: among plans that take about as long, prefer less traffic and fewer commands.
constexpr double kPieceTrafficWeight = 0.03;
constexpr double kCyclesPerPiece = 12;
constexpr double kCyclesPerRun = 0.02;  ///< Where a piece has only a part of each pixel.
/// Of its peak, what DRAM gives between refreshes and changes of row.
constexpr double kDramEfficiency = 0.85;

/// Largest first: 1, 2, 3, 4, 6, 8, 12, ..., and the sides that make so many equal parts.
std::vector<uint64_t> sides_to_try(uint64_t whole) {
  std::vector<uint64_t> sides;
  for (const uint64_t rung : rungs_up_to(whole))
    sides.insert(sides.end(), {rung, ceil_div(whole, rung)});
  std::ranges::sort(sides, std::greater());
  sides.erase(std::unique(sides.begin(), sides.end()), sides.end());
  return sides;
}

/// Of an outer axis and an inner one, which is cut only once the outer is down to 1. They hold at
/// most `pinned` elements together.
std::vector<std::pair<uint64_t, uint64_t>> cuts_to_try(uint64_t outer, uint64_t inner,
                                                       std::optional<uint64_t> pinned) {
  if (pinned) return {{std::clamp<uint64_t>(*pinned / inner, 1, outer), std::min(*pinned, inner)}};
  std::vector<std::pair<uint64_t, uint64_t>> cuts;
  for (const uint64_t side : sides_to_try(outer)) cuts.emplace_back(side, inner);
  for (const uint64_t side : sides_to_try(inner)) {
    if (side < inner) cuts.emplace_back(1, side);
  }
  return cuts;
}

/// What the pieces of one size take.
class ConvolutionPieces {
 public:
  ConvolutionPieces(const VectorOperation& operation, const ConvolutionTile& tile)
      : operation_(operation),
        product_(operation.convolution->product),
        conv_(std::get<ConvShape>(product_.shape)),
        whole_(ConvolutionTile::of(operation.loop.sizes)),
        tile_(tile),
        pixel_blocks_(ceil_div(whole_.rows, tile.rows) * ceil_div(whole_.cols, tile.cols)),
        filter_blocks_(ceil_div(whole_.groups, tile.groups) *
                       ceil_div(whole_.filters, tile.filters)),
        channels_(tile.groups * (conv_.channels / conv_.groups)),
        depth_(product_of(product_.shape).k),
        outputs_{tile.rows * tile.cols, tile.groups * tile.filters} {}

  const ConvolutionTile& tile() const { return tile_; }
  uint64_t count() const { return saturating_product({pixel_blocks_, filter_blocks_}); }

  /// No two share a byte of INT4 results.
  bool has_whole_bytes() const {
    if (!is_packed(product_.output_dtype) || filter_blocks_ == 1) return true;
    return outputs_.cols % 2 == 0 && (tile_.filters == whole_.filters || whole_.filters % 2 == 0);
  }

  /// The images are read where they lie if that is on the chip; all else passes through slots. The
  /// second operand's has the sides that go with B, and the third's all that the store needs.
  uint64_t slot_bytes(const VectorOperand& tensor) const {
    const auto in_words = [](uint64_t bytes) {
      return saturating_product({ceil_div(bytes, kSumBytes), kSumBytes});
    };
    if (&tensor == &images())
      return tensor.place.on_chip ? 0 : in_words(Matrix{pixels(), channels_}.bytes(product_.dtype));
    const PerTensor bytes =
        block_bytes(product_, {tile_.groups, outputs_.rows, tile_.filters, depth_});
    if (&tensor == &operation_.result) return bytes.sums;
    if (&tensor == &operation_.operands[1]) return in_words(bytes.b);
    return &tensor == &operation_.operands[2] ? bytes.bias : 0;
  }

  /// Of one slot for each tensor.
  uint64_t bytes() const {
    uint64_t total = slot_bytes(operation_.result);
    for (const VectorOperand& operand : operation_.operands)
      total = saturating_sum({total, slot_bytes(operand)});
    return total;
  }

  Estimate estimate(uint64_t slots, uint64_t cores, const Capabilities& device) const {
    const double waves = real(ceil_div(count(), cores));
    // One core gains by the smaller pieces at the edges; several wait for the one that has none.
    const double whole_pieces =
        cores > 1 ? waves : real(elements_in(operation_.loop.sizes)) / real(outputs_.elements());
    const auto moving = [&](const VectorOperand& tensor, const Matrix& block, uint64_t pitch) {
      const RowsInMemory rows{real(block.rows), row_bytes(tensor.dtype, block.cols),
                              row_bytes(tensor.dtype, pitch)};
      const double steps = &tensor == &operation_.result
                               ? converting_cycles(device, rows, tensor.dtype)
                               : copying_cycles(device, rows);
      return std::max(steps, outside_cycles(tensor.place, rows, cores, device));
    };
    const double load = moving(images(), {pixels(), channels_}, product_.a.pitch(conv_.channels));
    const double weights = moving(operation_.operands[1], {depth_, outputs_.cols}, conv_.filters);
    const double store = moving(operation_.result, outputs_, product_.d.pitch(conv_.filters));
    const double work = work_cycles(device);

    const double compute = whole_pieces * work;
    const double latency = real(device.memory_latency_cycles);
    // DRAM that serves one core turns from a piece's reads to its writes and back.
    const bool turns = cores == 1 && device.memory_page_bytes > 0 && !images().place.on_chip &&
                       !operation_.result.place.on_chip;
    const double transfers =
        (turns ? waves * latency : 0) + (images().place.on_chip ? 0 : whole_pieces * load) +
        (operation_.result.place.on_chip ? 0 : whole_pieces * store) +
        (filter_blocks_ <= slots ? std::min(waves, real(filter_blocks_)) : waves) * weights;
    const double first_load =
        (images().place.on_chip ? 0 : load) + weights + latency + kLoadWayCycles;
    // A slot takes turns between the DMA and the lanes.
    const double round_trips =
        waves * (work + std::max(first_load, store + latency + kStoreWayCycles)) / real(slots);
    const double cycles =
        std::max(std::max({compute, whole_pieces * store, round_trips}) + first_load + store,
                 transfers + latency + work);
    const double runs = filter_blocks_ > 1 ? real(pixels() + outputs_.rows) : 0;
    return {.cycles = cycles,
            .compute_cycles = compute,
            .transfer_cycles = transfers,
            .tail_cycles = work,
            .cost = cycles + kPieceTrafficWeight * transfers +
                    waves * (kCyclesPerPiece + kCyclesPerRun * runs)};
  }

 private:
  const VectorOperand& images() const { return operation_.operands.front(); }

  /// The most that a piece reads, from its first through its last.
  uint64_t pixels() const {
    const ConvAxis& width = conv_.width;
    const uint64_t rows = least_image_rows(conv_, tile_.rows * whole_.cols);
    const uint64_t last_row =
        tile_.cols < whole_.cols ? (tile_.cols - 1) * width.stride + width.reach() : width.input;
    return saturating_sum(
        {saturating_product({rows - 1, width.input}), std::min(last_row, width.input)});
  }

  double work_cycles(const Capabilities& device) const {
    const double lanes = real(ceil_div(outputs_.elements(), device.vector_lanes)) * real(depth_);
    if (device.engine_bytes_per_cycle == 0) return lanes;
    const double operands = real(pixels()) * real(channels_) + real(depth_ * outputs_.cols);
    const double port_bytes =
        operands * info(product_.dtype).bits / 8 + real(outputs_.bytes(DType::int32));
    return std::max(lanes, port_bytes / real(device.engine_bytes_per_cycle));
  }

  /// Of what lies beyond the core, while so many cores do the same.
  static double outside_cycles(const Place& place, const RowsInMemory& rows, uint64_t cores,
                               const Capabilities& device) {
    if (place.on_chip) return 0;
    const auto [count, run_bytes, pitch_bytes, begin_beats] = rows;
    const uint64_t line = device.memory_line_bytes;
    const bool is_aligned = run_bytes % line == 0 && pitch_bytes % line == 0;
    const uint64_t in_lines = std::min(is_aligned ? run_bytes : run_bytes + line - 1, pitch_bytes);
    const uint64_t moved = place.is_in_srams() ? 0 : in_lines;
    const double memory_rate = real(device.memory_bytes_per_megacycle) / 1e6 *
                               (device.memory_page_bytes > 0 ? kDramEfficiency : 1);
    const auto sharing = [&](uint64_t bytes, double bytes_per_cycle) {
      return bytes_per_cycle > 0 ? real(bytes) * real(cores) / bytes_per_cycle : 0;
    };
    return count * std::max(sharing(run_bytes, real(device.shared_bytes_per_cycle)),
                            sharing(moved, memory_rate));
  }

  const VectorOperation& operation_;
  const Operation& product_;
  const ConvShape& conv_;
  ConvolutionTile whole_, tile_;
  uint64_t pixel_blocks_, filter_blocks_;
  uint64_t channels_, depth_;
  Matrix outputs_;
};

/// Those that agree with what is pinned, the smallest last.
std::vector<ConvolutionPieces> pieces_to_try(const VectorOperation& operation,
                                             uint64_t least_pieces) {
  const ConvolutionTile whole = ConvolutionTile::of(operation.loop.sizes);
  const Tiling& pinned = operation.convolution->pinned;
  std::optional<uint64_t> columns;
  if (pinned.groups) columns = *pinned.groups * whole.filters;
  if (pinned.n.value_or(kHuge) < whole.filters) columns = pinned.n;
  const auto filter_cuts = cuts_to_try(whole.groups, whole.filters, columns);

  std::vector<ConvolutionPieces> all;
  for (const auto& [rows, cols] : cuts_to_try(whole.rows, whole.cols, pinned.m)) {
    if (!pinned.m && rows > ceil_div(whole.rows, least_pieces)) continue;
    for (const auto& [groups, filters] : filter_cuts) {
      const ConvolutionPieces pieces(operation, {rows, cols, groups, filters});
      if (pieces.has_whole_bytes() && filters >= std::min(pinned.n.value_or(1), whole.filters))
        all.push_back(pieces);
    }
  }
  return all;
}

}  // namespace

std::optional<std::string_view> why_not_on_vector_unit(const Operation& product) {
  if (!std::holds_alternative<ConvShape>(product.shape) || product.c || product.tail)
    return "the vector unit takes only convolutions";
  if (product.is_sparse()) return "the vector unit takes no sparse weights";
  if (product.unit == Unit::mma && product.arithmetic().sum_dtype() != DType::int32)
    return "the MMA unit adds floats in blocks, whose bits the vector unit cannot give";
  return std::nullopt;
}

VectorOperation on_vector_unit(const Operation& product, const Tiling& pinned) {
  const auto& conv = std::get<ConvShape>(product.shape);
  const ConvolutionTile whole{conv.batch * conv.height.output(), conv.width.output(), conv.groups,
                              conv.filters / conv.groups};
  const auto operand = [&](const MatrixOperand& matrix, DType dtype) {
    return VectorOperand{matrix.place, dtype, 1, Sizes(whole.sides().size())};
  };
  VectorOperation operation{
      .loop = {whole.sides()},
      .operands = {operand(product.a, product.dtype), operand(product.b, product.b_dtype())},
      .code = {{Function::sum}},
      .result = operand(product.d, product.output_dtype),
      .convolution = VectorConvolution{product, pinned}};
  if (product.bias) operation.operands.push_back(operand(*product.bias, sum_type(product.dtype)));
  for (const SideOperand& side : product.sides)
    operation.operands.push_back(operand(side.matrix, side.dtype));
  return operation;
}

uint64_t convolution_slot_bytes(const VectorOperation& operation, const VectorOperand& tensor,
                                const Sizes& tile) {
  return ConvolutionPieces(operation, ConvolutionTile::of(tile)).slot_bytes(tensor);
}

std::optional<VectorPlan> plan_convolution(const VectorOperation& operation,
                                           const Capabilities& device, uint64_t least_pieces) {
  std::optional<VectorPlan> best;
  double least_cost = INFINITY;
  for (const ConvolutionPieces& pieces : pieces_to_try(operation, least_pieces)) {
    const uint64_t slots = std::min(kMostPieceSlots, device.sram_bytes / pieces.bytes());
    if (slots == 0) continue;
    const uint64_t cores = std::min(device.cores, pieces.count());
    const double cost = pieces.estimate(slots, cores, device).cost;
    if (cost >= least_cost) continue;
    least_cost = cost;
    best = {.tile = pieces.tile().sides(), .bands = pieces.count(), .cores = cores, .slots = slots};
  }
  return best;
}

Estimate estimate_convolution(const VectorOperation& operation, const VectorPlan& plan,
                              const Capabilities& device) {
  return ConvolutionPieces(operation, ConvolutionTile::of(plan.tile))
      .estimate(plan.slots, plan.cores, device);
}

void require_a_vector_plan(const Operation& product, const Capabilities& device,
                           const Tiling& pinned) {
  const std::string what = "the tiling " + describe(pinned);
  const auto require = [&](bool is_sound, std::string_view rule) {
    if (!is_sound) throw InputError(fmt::format("{} is not possible: {}", what, rule));
  };
  const std::optional<std::string_view> obstacle = why_not_on_vector_unit(product);
  require(!obstacle, obstacle.value_or(""));
  require(!pinned.k && !pinned.n_outer && !pinned.swap && !pinned.windows && !pinned.split,
          "pieces for the vector unit have only m, n and groups");
  require(pinned.groups.value_or(1) == 1 || pinned.n.value_or(kHuge) >= product_of(product.shape).n,
          "groups share a piece only if it has the whole of their n");
  const VectorOperation operation = on_vector_unit(product, pinned);
  const std::vector<ConvolutionPieces> all = pieces_to_try(operation, 1);
  require(!all.empty(), "two pieces would share a byte of INT4 outputs");
  const uint64_t bytes = all.back().bytes();
  if (bytes > device.sram_bytes) refuse_for_space({bytes, 0}, device, what);
}

}  // namespace systole
