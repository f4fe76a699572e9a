#include "tb/report/layer_table.h"

#include <fmt/core.h>

#include <algorithm>
#include <span>
#include <utility>
#include <vector>

#include "sc_models/base/text.h"
#include "tb/metrics/figures.h"
#include "tb/report/accuracy_report.h"
#include "tb/report/layer_groups.h"
#include "tb/report/scheme_words.h"

namespace systole {
namespace {

class LayerTable {
 public:
  explicit LayerTable(const RunResult& result) : result_(result) {
    if (is_verified()) add_column("values", '<');
    if (result.accuracy) {
      add_column("SQNR", '>');
      add_column("own", '>');
    }
    if (clips_) add_column("clipped", '>');
  }

  /// A row for each that was simulated, and one for each stretch that repeats those.
  void add_layers(std::span<const LayerGroup> groups) {
    const auto repeats = [&](const LayerGroup& group) {
      return result_.layers[group.index].repeats.has_value();
    };
    while (!groups.empty()) {
      const size_t repeated = std::ranges::find_if_not(groups, repeats) - groups.begin();
      if (repeated > 0) {
        add_sum(fmt::format("{} more (repeated)", repeated), groups.first(repeated));
      } else {
        add_layer(groups.front());
      }
      groups = groups.subspan(std::max<size_t>(repeated, 1));
    }
  }

  void add_sum(const std::string& name, std::span<const LayerGroup> groups) {
    LayerSum sum(result_);
    for (const LayerGroup& group : groups)
      sum.add(group.counters, result_.layers[group.index].layer);
    add({name, "", "", ""}, sum.figures(), std::ranges::any_of(groups, &LayerGroup::is_wrong));
  }

  void add_gap() { rows_.emplace_back(); }
  std::string text() const { return columns(rows_, alignments_); }

 private:
  bool is_verified() const { return !result_.verdicts.empty(); }

  void add_column(const char* heading, char alignment) {
    rows_.front().emplace_back(heading);
    alignments_ += alignment;
  }

  void add_layer(const LayerGroup& group) {
    const LayerProfile& layer = result_.layers[group.index];
    Row row = name_and_sizes(layer.layer);
    const SimulationOptions& simulation = result_.options.simulation;
    if (simulation.rtl_layers.contains(group.index) &&
        (simulation.uses_core() || is_product(layer.layer.shape))) {
      row.front() += " (" + std::string(name_of(simulation.layer_fidelity)) + ")";
    }
    if (const std::optional<OperandTypes> types = other_types_of(layer.layer, result_))
      row.front() += " (" + types_word(*types) + ")";
    if (layer.layer.is_sparse) row.front() += " (2:4)";
    if (layer.counters.vector_macs > 0) row.front() += " (vector)";
    if (layer.extrapolated_macs > 0) row.front() += " (extrapolated)";
    Figures figures = figures_of(group.counters, layer.layer, result_);
    if (fused_into(result_, group.index)) figures.bound = "fused above";
    add(std::move(row), figures, group.is_wrong);
    Row& cells = rows_.back();
    if (result_.accuracy) {
      cells.push_back(group.error ? decibels(group.error->built_up) : "");
      cells.push_back(group.error ? decibels(group.error->own) : "");
    }
    if (clips_) cells.push_back(clipped_text(group));
  }

  void add(Row row, const Figures& figures, bool is_wrong) {
    const Counters& counters = figures.counters;
    const auto of_products = [&](const std::string& text) { return counters.macs > 0 ? text : ""; };
    row.insert(row.end(),
               {grouped(counters.cycles), of_products(fmt::format("{:.3f}", figures.tops)),
                of_products(percent(figures.utilisation)),
                figures.counters.offered_pes > 0 ? percent(figures.mapping_efficiency) : "",
                counters.vector_busy_cycles > 0 ? percent(figures.vector_share) : "",
                std::string(figures.bound)});
    if (is_verified()) row.emplace_back(is_wrong ? "WRONG" : "ok");
    rows_.push_back(std::move(row));
  }

  const RunResult& result_;
  const bool clips_ = any_clips(result_);
  std::vector<Row> rows_{
      {"layer", "M", "N", "K", "cycles", "TOPS", "utilisation", "mapping", "vector", "bound"}};
  std::string alignments_ = "<>>>>>>>><";
};

}  // namespace

Row name_and_sizes(const Layer& layer) {
  if (const auto* vector = std::get_if<VectorShape>(&layer.shape)) {
    return {printable(layer.name), std::to_string(vector->rows), std::to_string(vector->cols),
            std::string(name_of(vector->op))};
  }
  const GemmShape product = product_of(layer.shape);
  const uint64_t groups = groups_of(layer.shape);
  return {printable(layer.name), std::to_string(product.m),
          groups > 1 ? fmt::format("{}x{}", groups, product.n) : std::to_string(product.n),
          std::to_string(product.k)};
}

std::string layer_table(const RunResult& result) {
  const std::vector<LayerGroup> groups = group_steps(result);
  const auto decodes = std::ranges::find_if(
      groups, [&](const LayerGroup& group) { return result.layers[group.index].layer.step > 0; });
  const std::span<const LayerGroup> prefill(groups.begin(), decodes);
  const std::span<const LayerGroup> decode(decodes, groups.end());

  LayerTable table(result);
  table.add_layers(prefill);
  if (!decode.empty()) {
    table.add_sum("prefill", prefill);
    table.add_gap();
    table.add_layers(decode);
    const uint64_t steps = result.workload.generation->tokens - 1;
    table.add_sum(fmt::format("{} decode step{}", steps, steps > 1 ? "s" : ""), decode);
    table.add_gap();
  }
  if (result.layers.size() > 1) table.add_sum("total", groups);
  return table.text();
}

}  // namespace systole
