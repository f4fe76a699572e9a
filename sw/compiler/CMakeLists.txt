systole_library(compiler
  SOURCES allocator.cpp attention_commands.cpp attention_cost.cpp attention_plan.cpp
          attention_planner.cpp attention_space.cpp attention_writer.cpp block_commands.cpp
          choose_units.cpp command_writer.cpp convolution_commands.cpp convolution_plan.cpp
          core_stream.cpp cost_model.cpp dma_cost.cpp engine_cost.cpp fuse_tails.cpp k_split.cpp
          keeping.cpp long_runs.cpp mapping.cpp operation.cpp overlap.cpp piece_commands.cpp
          piece_writer.cpp planner.cpp prefetch.cpp product_writer.cpp ragged.cpp reuse.cpp
          running_softmax.cpp space.cpp step_planner.cpp tail.cpp tail_writer.cpp transfer_cost.cpp
          vector_call.cpp vector_plan.cpp wave_sample.cpp
  PUBLIC systole::ir)

# A program that only drives the device needs none of this.
systole_library(passes
  SOURCES attention_operands.cpp compile.cpp conversions.cpp layer_names.cpp loops.cpp matrices.cpp
          memory_plan.cpp schedule.cpp passes/caches.cpp passes/copies.cpp passes/fold.cpp
          passes/formats.cpp passes/fuse_expressions.cpp passes/fuse_products.cpp passes/idioms.cpp
          passes/layout.cpp passes/legalise.cpp passes/mask_formula.cpp passes/masks.cpp
          passes/narrow_caches.cpp passes/packing.cpp passes/prune.cpp passes/quantise.cpp
          passes/quantise_attention.cpp passes/quantiser.cpp passes/ranges.cpp
          passes/recognise_attention.cpp passes/twins.cpp passes/types.cpp passes/uses.cpp
          passes/wide_tensors.cpp passes/written_attention.cpp
  PUBLIC systole::compiler)
