#include "sc_models/numerics/vector_kernel.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "sc_models/base/arithmetic.h"
#include "sc_models/numerics/loop_nest.h"
#include "sc_models/numerics/vector_registers.h"
#include "sc_models/numerics/vector_rows.h"

namespace systole {

struct VectorBuffers {
  VectorRegisters registers;
  std::vector<RowStatistics> open_rows;  ///< Of those that come in parts.
  std::vector<RowStatistics> tile_rows;
  std::vector<float> partials;
};

namespace {

/// A few arrays of so many FP32 fit the first-level cache.
constexpr uint64_t kTilePoints = 4096;
/// A lone instruction is bound by the memory instead, which gains from longer runs.
constexpr uint64_t kConversionPoints = 8192;
/// Rows that lie side by side are taken so many at a time, to use whole cache lines.
constexpr uint64_t kRowsAbreast = 32;

bool computes_integers(const VectorProgram& program) {
  const auto is_plain = [](const VectorAccess& access) {
    return (access.dtype == DType::int8 || access.dtype == DType::int32) && access.scale == 1 &&
           access.zero == 0;
  };
  return program.result.dtype == DType::int32 && is_plain(program.result) &&
         std::ranges::all_of(program.operands, is_plain) &&
         std::ranges::all_of(program.constants, [](float x) { return x == std::trunc(x); }) &&
         std::ranges::all_of(program.code, keeps_integers_exact, &Instruction::function);
}

void run_on_elements(const VectorProgram& program, const VectorArgs& args,
                     VectorRegisters& registers) {
  const LoopNest loop(program, args, 0, program.rank, /*in_result_order=*/true);
  const uint64_t tile_points = program.code.size() == 1 ? kConversionPoints : kTilePoints;
  registers.begin(program, args, std::min(loop.points(), tile_points));
  const Function function = program.code.back().function;
  const size_t source = program.code.back().sources[0];
  const bool keeps_bits = function == Function::copy && source < program.operands.size() &&
                          program.operands[source].dtype == program.result.dtype &&
                          program.operands[source].scale == program.result.scale &&
                          program.operands[source].zero == program.result.zero;
  const bool is_exact = computes_integers(program);
  loop.for_each_tile(loop.compact_tiles(tile_points), [&](const LoopNest& tile) {
    if (keeps_bits) return registers.copy_bits(tile, source);
    if (is_exact) return registers.compute_integers(tile);
    const LaneArguments arguments = registers.evaluate(tile);
    if (function == Function::copy) return registers.write(tile, arguments[0]);
    apply_function(function, arguments, tile.points(), registers.results());
    registers.write(tile, registers.results());
  });
}

/// The element-wise function by which a reduction joins two values, if it has one.
std::optional<Function> joined_by(Function reduction) {
  switch (reduction) {
    case Function::sum:
    case Function::mean:
      return Function::add;
    case Function::product:
      return Function::multiply;
    case Function::largest:
      return Function::maximum;
    case Function::smallest:
      return Function::minimum;
    default:
      return std::nullopt;
  }
}

/// One run of a program that ends in a function of rows.
class RowRun {
 public:
  RowRun(const VectorProgram& program, const VectorArgs& args, VectorBuffers& buffers)
      : program_(program),
        args_(args),
        buffers_(buffers),
        registers_(buffers.registers),
        function_(program.code.back().function),
        rows_(program, args, 0, program.rank - program.row_rank),
        row_(program, args, program.rank - program.row_rank, program.rank),
        is_part_(args.part.length != 0),
        length_(is_part_ ? args.part.length : row_.points()) {}

  void run() {
    const std::optional<Function> join = joined_by(function_);
    const bool lie_abreast = rows_.last_stride(0) == 1 && row_.last_stride(0) > 1;
    if (join && !is_part_ && rows_.points() > length_ / kPartials &&
        (lie_abreast || length_ < kPartials)) {
      return reduce_abreast(*join);
    }
    if (function_ == Function::rank) return sweep(std::max(kTilePoints, length_), 1);
    sweep(kTilePoints, lie_abreast ? std::min(kRowsAbreast, rows_.points()) : 1);
  }

 private:
  /// A lane for each row, as suits the short and scattered windows of a pool.
  void reduce_abreast(Function join) {
    registers_.begin(program_, args_, std::min(rows_.points() * length_, kTilePoints));
    const size_t used = std::min(length_, kPartials);
    rows_.for_each_tile(rows_.consecutive_tiles(kTilePoints / used), [&](const LoopNest& rows) {
      const size_t count = rows.points();
      const size_t pitch = round_up(count, kSpareLanes);
      buffers_.partials.resize(std::max(buffers_.partials.size(), used * pitch));
      const auto partial = [&](size_t place) {
        return &buffers_.partials[place % kPartials * pitch];
      };
      uint64_t place = 0;
      row_.for_each_tile(row_.consecutive_tiles(kTilePoints / count), [&](const LoopNest& stretch) {
        const float* values = registers_.evaluate({stretch, rows})[0];
        for (uint64_t left = stretch.points(); left > 0; --left, ++place, values += count) {
          apply_function(place < kPartials ? Function::copy : join, {values, partial(place)}, count,
                         partial(place));
        }
      });
      for (size_t half = kPartials / 2; half > 0; half /= 2) {
        for (size_t i = 0; i < half && i + half < used; ++i)
          apply_function(join, {partial(i), partial(i + half)}, count, partial(i));
      }
      float* totals = partial(0);
      for (size_t i = 0; function_ == Function::mean && i < count; ++i)
        totals[i] /= static_cast<float>(length_);
      registers_.write(rows, totals);
    });
  }

  /// The lanes lie along each row.
  void sweep(uint64_t tile_points, uint64_t fewest_rows) {
    registers_.begin(program_, args_, std::min(rows_.points() * row_.points(), tile_points));
    const uint64_t tile_rows = std::max(fewest_rows, tile_points / row_.points());
    std::vector<RowStatistics>& kept = is_part_ ? buffers_.open_rows : buffers_.tile_rows;
    kept.resize(
        std::max(kept.size(), is_part_ ? rows_.points() : std::min(tile_rows, rows_.points())));
    RowStatistics* statistics = kept.data();
    rows_.for_each_tile(rows_.consecutive_tiles(tile_rows), [&](const LoopNest& rows) {
      sweep_rows(rows, {statistics, rows.points()}, tile_points / rows.points());
      if (is_part_) statistics += rows.points();
    });
  }

  /// Rows that fit a tile are evaluated once for all sweeps.
  void sweep_rows(const LoopNest& rows, std::span<RowStatistics> statistics,
                  uint64_t longest_stretch) {
    const uint8_t sweeps = std::max<uint8_t>(sweeps_of(function_), 1);
    const uint8_t first_sweep = is_part_ ? args_.part.sweep : 0;
    const uint8_t end_sweep = is_part_ ? first_sweep + 1 : sweeps;
    const uint8_t at_once = !is_part_ && length_ <= longest_stretch ? sweeps : 1;
    for (uint8_t sweep = first_sweep; sweep < end_sweep; sweep += at_once) {
      uint64_t place = is_part_ ? args_.part.first : 0;
      row_.for_each_tile(row_.consecutive_tiles(longest_stretch), [&](const LoopNest& stretch) {
        const LoopNest tile(rows, stretch);
        sweep_tile({function_, sweep, length_, place, stretch.points(), registers_.evaluate(tile),
                    registers_.results()},
                   at_once, statistics);
        if (sweep + at_once == sweeps && !reduces(function_))
          registers_.write(tile, registers_.results());
        place += stretch.points();
      });
      if (reduces(function_) && place == length_) {
        std::ranges::transform(statistics, registers_.results(), &RowStatistics::total);
        registers_.write(rows, registers_.results());
      }
    }
  }

  /// A row's last vector spills into the next row's results, which are therefore made after it.
  static void sweep_tile(RowStretch first, uint8_t sweeps, std::span<RowStatistics> statistics) {
    for (RowStatistics& row : statistics) {
      for (RowStretch stretch = first; stretch.sweep < first.sweep + sweeps; ++stretch.sweep) {
        sweep_row(stretch, row);
        stretch.follows_on = true;
      }
      for (const float*& argument :
           std::span(first.arguments).first(info(first.function).arguments))
        argument += first.count;
      first.results += first.count;
    }
  }

  const VectorProgram& program_;
  const VectorArgs& args_;
  VectorBuffers& buffers_;
  VectorRegisters& registers_;
  Function function_;
  LoopNest rows_, row_;
  bool is_part_;
  uint64_t length_;
};

}  // namespace

VectorKernel::VectorKernel() : buffers_(std::make_unique<VectorBuffers>()) {}
VectorKernel::~VectorKernel() = default;

uint64_t VectorKernel::run(const VectorProgram& program, const VectorArgs& args) {
  if (std::count(args.sizes.begin(), args.sizes.begin() + program.rank, 0) > 0) return 0;
  if (works_on_rows(program.code.back().function)) {
    RowRun(program, args, *buffers_).run();
  } else {
    run_on_elements(program, args, buffers_->registers);
  }
  return buffers_->registers.clipped();
}

}  // namespace systole
