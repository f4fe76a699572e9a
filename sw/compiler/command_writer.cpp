#include "sw/compiler/command_writer.h"

#include <algorithm>
#include <deque>
#include <utility>

#include "sw/compiler/attention_writer.h"
#include "sw/compiler/k_split.h"
#include "sw/compiler/piece_writer.h"
#include "sw/compiler/product_writer.h"
#include "sw/compiler/ragged.h"

namespace systole {
namespace {

/// Puts the next layer's first pieces between a product's blocks.
class AheadWriter {
 public:
  AheadWriter(CoreStream& core, const Operation& product, const PiecesAhead& ahead)
      : pieces_(ahead.pieces),
        barriers_(product.tail ? 2 : 1),
        workspace_(core.workspace_in(ahead.plan.workspace.value())),
        writer_(core, workspace_, ahead.operation, ahead.plan) {}

  /// Adds those whose turn has come once the product has so many `blocks`.
  void catch_up(uint64_t blocks, const ProductWriter& product) {
    const std::vector<uint32_t>& stored = product.stored_blocks();
    for (; next_ < pieces_.size(); ++next_) {
      const auto [reads, turn] = pieces_[next_];
      if (turn > blocks || reads > stored.size()) return;
      writer_.add_piece(next_, 0, {barriers_, reads == 0 ? 0 : stored[reads - 1]});
    }
  }

  void finish(const ProductWriter& product) {
    catch_up(kHuge, product);
    writer_.release_store();
  }

 private:
  const std::vector<PiecesAhead::Piece>& pieces_;
  uint8_t barriers_;
  Workspace workspace_;
  PieceWriter writer_;
  size_t next_ = 0;
};

std::vector<Dims> blocks_of(uint64_t wave, const BlockSequence& sequence, uint64_t cores) {
  const uint64_t first = wave * cores;
  std::vector<Dims> blocks(std::min(cores, sequence.size() - first));
  for (size_t core = 0; core < blocks.size(); ++core) blocks[core] = sequence[first + core];
  return blocks;
}

/// Up to `most` of the slices with which a core begins.
std::vector<Dims> first_slices(uint64_t most, const Operation& operation, const Plan& plan,
                               uint64_t core) {
  const Dims counts = count_blocks(plan.part_of(dims_of(operation.shape), core).dims, plan.block);
  const BlockSequence sequence(operation, plan);
  std::vector<Dims> slices;
  while (slices.size() < most) {
    const uint64_t place = slices.size() / counts.k * plan.order.cores + core % plan.order.cores;
    if (place >= sequence.size()) break;
    Dims index = sequence[place];
    index.k = slices.size() % counts.k;
    slices.push_back(index);
  }
  return slices;
}

void add_slices(std::deque<ProductWriter>& writers, const Plan& plan,
                const std::vector<Dims>& wave) {
  for (uint64_t k = 0; k < writers.front().slices(); ++k) {
    for (uint64_t part = 0; part < plan.split; ++part) {
      for (size_t block = 0; block < wave.size(); ++block) {
        ProductWriter& writer = writers[part * plan.order.cores + block];
        if (k < writer.slices())
          writer.add_slice({wave[block].groups, wave[block].m, wave[block].n, k});
      }
    }
  }
}

}  // namespace

CommandWriter::CommandWriter(const Capabilities& device, const Sink& sink) {
  for (size_t core = 0; core < device.cores; ++core) {
    cores_.emplace_back(device, [sink, core](const Command& command) { sink(command, core); });
  }
}

void CommandWriter::add_layer(const Mapping& mapping, uint64_t most_waves) {
  end_layer();
  is_layer_open_ = true;
  ++layers_;
  if (!mapping.is_tail) add_work(mapping, most_waves);
  if (mapping.weights_ahead) add_prefetches(*mapping.weights_ahead);
}

void CommandWriter::add_work(const Mapping& mapping, uint64_t most_waves) {
  if (const auto* attention = std::get_if<AttentionOperation>(&mapping.operation))
    return add_attention(cores_, *attention, std::get<AttentionPlan>(mapping.plan));
  if (const auto* product = std::get_if<Operation>(&mapping.operation))
    return add_product(*product, std::get<RatedPlan>(mapping.plan).plan, mapping.ahead, most_waves);
  add_vector_work(std::get<VectorOperation>(mapping.operation), std::get<VectorPlan>(mapping.plan));
}

void CommandWriter::end_layer() {
  if (std::exchange(is_layer_open_, false)) add_barrier({});
}

void CommandWriter::add_vector_work(const VectorOperation& operation, const VectorPlan& plan) {
  std::vector<PieceWriter> writers;
  writers.reserve(cores_.size());
  for (CoreStream& core : cores_) {
    writers.emplace_back(core, core.begin_layer(plan.workspace, operation.result.place.in_memory()),
                         operation, plan);
  }
  for (uint64_t wave = plan.first_band; wave < plan.bands; wave += plan.cores) {
    for (uint64_t step = 0; step < plan.sweeps * plan.parts; ++step) {
      for (uint64_t core = 0; core < std::min(plan.cores, plan.bands - wave); ++core)
        writers[core].add_piece((wave + core) * plan.parts + step % plan.parts, step / plan.parts);
    }
  }
}

void CommandWriter::add_product(const Operation& operation, const Plan& plan,
                                const std::optional<PiecesAhead>& ahead, uint64_t most_waves) {
  std::deque<ProductWriter> writers;
  for (size_t core = 0; core < cores_.size(); ++core)
    writers.emplace_back(cores_[core], operation, plan,
                         plan.part_of(dims_of(operation.shape), core));
  std::optional<AheadWriter> next_layer;
  if (ahead) next_layer.emplace(cores_.front(), operation, *ahead);
  const BlockSequence sequence(operation, plan);
  const uint64_t waves = ceil_div(sequence.size(), plan.order.cores);
  const uint64_t bytes_a_core = partial_sum_bytes(operation, plan);
  const uint64_t bytes_a_wave = plan.cores() * bytes_a_core;

  for (uint64_t core = 0; core < plan.cores(); ++core) {
    for (const Dims& slice : first_slices(plan.prefetched_slices, operation, plan, core))
      writers[core].prefetch(slice);
  }
  for (uint64_t wave = 0; wave < waves; ++wave) {
    if (wave + 1 == most_waves) wave = waves - 1;
    const std::vector<Dims> blocks = blocks_of(wave, sequence, plan.order.cores);
    add_slices(writers, plan, blocks);
    if (plan.split > 1)
      join_parts(writers, plan, blocks, scratch_address_ + wave % 2 * bytes_a_wave, bytes_a_core);
    for (size_t core = 0; core < blocks.size(); ++core) writers[core].store_block(blocks[core]);
    if (next_layer) next_layer->catch_up(wave + 1, writers.front());
  }
  for (ProductWriter& writer : writers) writer.finish();
  if (next_layer) next_layer->finish(writers.front());
}

void CommandWriter::join_parts(std::deque<ProductWriter>& writers, const Plan& plan,
                               const std::vector<Dims>& wave, uint64_t address,
                               uint64_t bytes_a_core) {
  const auto for_each_other = [&](const auto& visit) {
    for (uint64_t core = plan.order.cores; core < plan.cores(); ++core) {
      const uint64_t first = core % plan.order.cores;
      if (first < wave.size()) visit(core, first, address + core * bytes_a_core);
    }
  };
  for_each_other([&](uint64_t core, uint64_t first, uint64_t place) {
    writers[core].store_partial_sums(wave[first], place);
  });
  add_barrier({.within_layer = true});
  for_each_other([&](uint64_t /*core*/, uint64_t first, uint64_t place) {
    writers[first].add_partial_sums(wave[first], place);
  });
}

void CommandWriter::add_prefetches(const WeightsAhead& ahead) {
  const auto& [operation, plan, slices] = ahead;
  for (uint64_t core = 0; core < plan.cores(); ++core) {
    const PartOfK part = plan.part_of(dims_of(operation.shape), core);
    for (const Dims& slice : first_slices(slices, operation, plan, core)) {
      Load load = BlockCommands(operation, part.dims, plan, slice, part.first_k).load_b(0);
      load.rows = static_cast<uint32_t>(ceil_div(load.rows, WeightsAhead::kParts));
      load.landing = Landing::l2;
      load.widen_to = load.widen_from;
      load.groups = {};
      cores_[core].emit(load, {});
    }
  }
}

void CommandWriter::add_barrier(const Barrier& barrier) {
  for (CoreStream& core : cores_) core.add_barrier(barrier);
}

}  // namespace systole
