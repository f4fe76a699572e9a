#include "sc_models/compute/engine.h"

#include <cstring>

#include "sc_models/numerics/packing.h"
#include "sc_models/numerics/sparsity.h"

namespace systole {

Engine::Engine(const sc_core::sc_module_name& name, const EngineContext& context)
    : sc_module(name),
      timing_only_(context.timing_only),
      sram_(context.sram),
      finished_(context.finished),
      kernels_(context.kernels) {}

void Engine::read_block(const Extent& block, size_t rows, size_t cols, DType dtype,
                        std::vector<uint8_t>& to) {
  to.resize(rows * cols * bytes_of(dtype));
  sram_.read({block.address, block.bytes}, to.data());
  if (!is_packed(dtype) || timing_only_) return;
  for (size_t row = rows; row-- > 0;)
    unpack_nibbles(&to[row * row_bytes(dtype, cols)], 0, cols, &to[row * cols]);
}

void Engine::read_sparse_b(const Matmul& matmul, const Footprint& use, std::vector<uint8_t>& to) {
  const size_t cols = size_t{matmul.groups} * matmul.n;
  read_block(use.read[1], sparse::kept_rows(matmul.k), cols, matmul.dtype, kept_);
  read_block(use.read[2], sparse::position_rows(matmul.k), cols, DType::int4, positions_);
  if (timing_only_) return;
  to.resize(matmul.k * cols * bytes_of(matmul.dtype));
  sparse::expand(kept_.data(), positions_.data(), matmul.k, cols, bytes_of(matmul.dtype),
                 to.data());
}

void Engine::read_operands(const Matmul& matmul, Operands& operands) {
  const Footprint use = footprint_of(matmul);
  read_block(use.read[0], matmul.m, size_t{matmul.groups} * matmul.k, matmul.dtype, operands.a);
  if (matmul.is_sparse) {
    read_sparse_b(matmul, use, operands.b);
  } else {
    read_block(use.read[1], matmul.k, size_t{matmul.groups} * matmul.n, matmul.dtype, operands.b);
  }
  if (!matmul.is_interleaved() || timing_only_) return;

  interleaved_ = operands.a;
  const size_t run_bytes = matmul.group_run * bytes_of(matmul.dtype);
  const size_t group_bytes = matmul.k * bytes_of(matmul.dtype);
  const uint8_t* source = interleaved_.data();
  for (size_t row = 0; row < matmul.m; ++row) {
    for (size_t offset = 0; offset < group_bytes; offset += run_bytes) {
      for (size_t group = 0; group < matmul.groups; ++group, source += run_bytes) {
        std::memcpy(&operands.a[(row * matmul.groups + group) * group_bytes + offset], source,
                    run_bytes);
      }
    }
  }
}

std::optional<Engine::Blocks> Engine::blocks_in_place(const Matmul& matmul) {
  if (is_packed(matmul.dtype) || matmul.is_sparse || matmul.is_interleaved()) return std::nullopt;
  const auto find = [&](const Extent& block, size_t alignment) {
    uint8_t* bytes = sram_.direct(block.address, block.bytes);
    return reinterpret_cast<uintptr_t>(bytes) % alignment == 0 ? bytes : nullptr;
  };
  const Footprint use = footprint_of(matmul);
  const Blocks blocks{find(use.read[0], bytes_of(matmul.dtype)),
                      find(use.read[1], bytes_of(matmul.dtype)),
                      reinterpret_cast<uint32_t*>(find(use.written, kSumBytes))};
  if (blocks.a == nullptr || blocks.b == nullptr || blocks.sums == nullptr) return std::nullopt;
  return blocks;
}

void Engine::compute_at_once(const Matmul& matmul, const MmaDatapath& datapath) {
  const size_t groups = matmul.groups;
  const size_t element_bytes = bytes_of(matmul.dtype);
  const bool accumulate = matmul.start != Start::zero;
  const auto compute = [&](const Blocks& blocks) {
    for (size_t group = 0; group < groups; ++group) {
      kernels_->run(datapath, {.dtype = matmul.dtype,
                               .m = matmul.m,
                               .n = matmul.n,
                               .k = matmul.k,
                               .a = &blocks.a[group * matmul.k * element_bytes],
                               .a_pitch = groups * matmul.k,
                               .b = &blocks.b[group * matmul.n * element_bytes],
                               .b_pitch = groups * matmul.n,
                               .sums = &blocks.sums[group * matmul.n],
                               .sums_pitch = groups * matmul.n,
                               .accumulate = accumulate});
    }
  };
  if (const std::optional<Blocks> blocks = blocks_in_place(matmul)) return compute(*blocks);

  const size_t count = groups * matmul.m * matmul.n;
  if (sums_.size() < count) sums_.resize(count);
  const SramPort::Block sums{matmul.sums, count * kSumBytes};
  read_operands(matmul, operands_);
  if (accumulate) sram().read(sums, sums_.data());
  if (!timing_only_) compute({operands_.a.data(), operands_.b.data(), sums_.data()});
  sram().write(sums, sums_.data());
}

}  // namespace systole
