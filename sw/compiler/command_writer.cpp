#include "sw/compiler/command_writer.h"

#include <algorithm>
#include <utility>

namespace systole {

CommandWriter::CommandWriter(const Capabilities& device, const Sink& sink) {
  for (size_t core = 0; core < device.cores; ++core) {
    cores_.emplace_back(device, [sink, core](const Command& command) { sink(command, core); });
  }
}

void CommandWriter::begin_layer(const auto& operation, const auto& plan) {
  if (std::exchange(has_layer_, true)) add_barrier({});
  for (CoreProgram& core : cores_) core.begin_layer(operation, plan);
}

void CommandWriter::add_layer(const VectorOperation& operation, const VectorPlan& plan) {
  begin_layer(operation, plan);
  for (uint64_t wave = 0; wave < plan.bands; wave += plan.cores) {
    for (uint64_t step = 0; step < plan.sweeps * plan.parts; ++step) {
      for (uint64_t core = 0; core < std::min(plan.cores, plan.bands - wave); ++core) {
        cores_[core].add_piece(operation, plan, step / plan.parts,
                               (wave + core) * plan.parts + step % plan.parts);
      }
    }
  }
}

void CommandWriter::add_layer(const Operation& operation, const Plan& plan, uint64_t most_waves) {
  begin_layer(operation, plan);
  const Dims whole = dims_of(operation.shape);
  const Dims counts = count_blocks(whole, plan.block);
  const uint64_t blocks = count_sum_blocks(counts);
  const uint64_t waves = count_waves(counts, plan.order.cores);

  for (uint64_t core = 0; core < plan.order.cores; ++core) {
    for (uint64_t slice = 0; slice < plan.prefetched_slices; ++slice) {
      const uint64_t place = slice / counts.k * plan.order.cores + core;
      if (place >= blocks) break;
      Dims index = plan.order.block_at(place, counts);
      index.k = slice % counts.k;
      cores_[core].prefetch(operation, plan, whole, counts, index);
    }
  }

  std::vector<Dims> indices;
  for (uint64_t wave = 0; wave < waves; ++wave) {
    if (wave + 1 == most_waves) wave = waves - 1;
    const uint64_t first = wave * plan.order.cores;
    indices.clear();
    for (uint64_t place = first; place < std::min(first + plan.order.cores, blocks); ++place) {
      indices.push_back(plan.order.block_at(place, counts));
    }
    for (uint64_t k = 0; k < counts.k; ++k) {
      for (size_t core = 0; core < indices.size(); ++core) {
        indices[core].k = k;
        cores_[core].add_slice(operation, plan, whole, counts, indices[core]);
      }
    }
  }
}

void CommandWriter::add_barrier(const Barrier& barrier) {
  for (CoreProgram& core : cores_) core.add_barrier(barrier);
}

}  // namespace systole
