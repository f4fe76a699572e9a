#include "tb/cosim/core_coverage.h"

#include <fmt/core.h>

namespace systole {
namespace {

/// With `has_run` false, it only names the bins.
struct CommandBins {
  Bins& bins;
  bool has_run;

  void hit_if(bool seen, std::string_view kind, std::string_view name) const {
    bins[fmt::format("{}_{}", kind, name)] += seen && has_run ? 1 : 0;
  }
  void rows_of(const auto& transfer, std::string_view kind) const {
    const RowPattern& pattern = transfer.pattern;
    hit_if(transfer.on_chip, kind, "on_chip");
    hit_if(pattern.looks_up(), kind, "looks_up");
    hit_if(pattern.digits_of(pattern.first_row).offset_bytes != 0, kind, "begins_within_a_pattern");
  }

  void operator()(const Load& load) const {
    rows_of(load, "load");
    const bool has_scales = load.groups.rows != 0;
    for (const uint32_t bits : {4U, 8U, 16U, 32U})
      hit_if(load.transpose && load.element_bits == bits, "load",
             fmt::format("transposes_{}", bits));
    hit_if(load.element_bits == 4 && load.first_col % 2 != 0, "load", "begins_on_an_odd_nibble");
    hit_if(load.widens() && !has_scales, "load", "widens");
    hit_if(has_scales && load.groups.cols == 1, "load", "scales_each_column");
    hit_if(has_scales && load.groups.cols > 1, "load", "scales_groups_of_columns");
    hit_if(has_scales && load.transpose, "load", "scales_and_transposes");
    hit_if(load.groups.has_zeros, "load", "has_zero_points");
    hit_if(load.landing == Landing::add_int32, "load", "adds_int32");
    hit_if(load.landing == Landing::add_fp32, "load", "adds_fp32");
  }
  void operator()(const Gather& gather) const {
    hit_if(gather.on_chip, "gather", "on_chip");
    hit_if(gather.element_bits == 4, "gather", "of_nibbles");
    hit_if(gather.padding != 0 && gather.width.pad > 0, "gather", "pads_with_a_value");
    hit_if(gather.width.dilation > 1, "gather", "dilates");
    hit_if(gather.first_col % gather.channels != 0, "gather", "begins_within_a_tap");
    hit_if(gather.rows > gather.width.output * gather.height.output, "gather", "spans_images");
  }
  void operator()(const Matmul& matmul) const {
    hit_if(matmul.start == Start::zero, "matmul", "from_zero");
    hit_if(matmul.start == Start::partial_sums, "matmul", "goes_on");
    hit_if(matmul.groups > 1 && matmul.tile_groups > 1, "matmul", "groups_share_a_tile");
    hit_if(matmul.groups > 1 && matmul.group_run != matmul.k, "matmul", "groups_take_turns");
  }
  void operator()(const Store& store) const {
    rows_of(store, "store");
    for (const Format& type : kDTypes)
      hit_if(!store.raw && store.output_dtype == type.type, "store", type.name);
    hit_if(store.raw, "store", "raw");
    hit_if(store.add_bias && !store.bias_is_shift, "store", "adds_bias");
    hit_if(store.bias_is_shift, "store", "shifts");
    hit_if(store.scale_cols && store.row_run != 0, "store", "scales_both_ways");
    hit_if(store.relu && store.ceiling != Store().ceiling, "store", "clamps");
  }
  void operator()(const auto& /*other*/) const {}
};

}  // namespace

void cover(const CoreProgram& program, const CoreOutcome& outcome, Bins& bins) {
  for (const Action& blank : {Action(Load()), Action(Gather()), Action(Matmul()), Action(Store())})
    std::visit(CommandBins{bins, false}, blank);
  for (size_t code = 0; code < kFaultNames.size(); ++code) {
    const auto fault = static_cast<Fault>(code);
    if (fault != Fault::kernel)
      bins[fmt::format("fault_{}", kFaultNames[code])] += outcome.fault == fault ? 1 : 0;
  }
  const bool has_run = outcome.fault == Fault::none;
  bins["ring_wraps"] += has_run && program.descriptors.size() > program.ring_entries ? 1 : 0;
  bins["samples_wait_for_room"] += outcome.samples.size() > kSampleSlots ? 1 : 0;
  bins["values_clip"] += outcome.total().clipped_values > 0 ? 1 : 0;
  if (!has_run) return;
  for (const Descriptor& descriptor : program.descriptors)
    std::visit(CommandBins{bins, true}, std::get<Command>(decode(descriptor)).action);
}

}  // namespace systole
