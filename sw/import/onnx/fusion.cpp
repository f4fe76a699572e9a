#include "sw/import/onnx/fusion.h"

#include <algorithm>
#include <array>
#include <set>

#include "sw/import/readers.h"

namespace systole::onnx_reader {
namespace {

/// A function of one tensor that exporters write as several nodes. They differ in the plain
/// arithmetic, so a pattern is known by the rest, and by how often that tensor is read.
struct Pattern {
  std::string_view landmarks;  ///< In alphabetical order.
  VectorOp op;
  size_t least_reads = 2;
};

constexpr auto kPatterns = std::to_array<Pattern>({
    {"ReduceMean ReduceMean Sqrt", VectorOp::norm},
    {"ReduceMean ReduceMean ReduceMean Sqrt", VectorOp::norm},
    {"ReduceMean Sqrt", VectorOp::norm},
    {"ReduceL2", VectorOp::norm},
    {"Exp ReduceMax ReduceSum", VectorOp::softmax},
    {"Erf", VectorOp::gelu},
    {"Tanh", VectorOp::gelu, 3},
    {"Sigmoid", VectorOp::activation},
    {"Softplus Tanh", VectorOp::activation},
});
constexpr auto kPlainArithmetic = std::to_array<std::string_view>(
    {"Add", "Cast", "CastLike", "Div", "Mul", "Neg", "Pow", "Reciprocal", "Sub"});
constexpr size_t kMaxPatternSteps = 16;

bool is_layer(const Source& source) { return source.kind == Source::Kind::layer; }
VectorShape& vector_of(Step& step) { return std::get<VectorShape>(step.layer.shape); }
uint64_t elements_of(const Step& step) { return output_matrix(step.layer.shape).elements(); }

/// Data that is already an operand is not read again.
void add_operand(Step& step, const Source& source, uint64_t elements) {
  std::vector<uint64_t>& operands = vector_of(step).operands;
  for (size_t i = 0; i < operands.size() && source.kind != Source::Kind::weights; ++i) {
    if (step.layer.sources[i] == source && operands[i] == elements) return;
  }
  step.layer.sources.push_back(source);
  operands.push_back(elements);
}

/// What a chain is timed as: its first operation, unless a later one costs more.
VectorOp chain_op(VectorOp first, VectorOp next) {
  const bool is_costly = next == VectorOp::activation || next == VectorOp::gelu;
  return is_costly || first == VectorOp::copy ? std::max(first, next) : first;
}

/// A table that some step reads whole, as tied weights are, has its room already.
void place_tables(Program& program) {
  if (program.steps.empty()) return;
  for (const Step& step : program.steps) {
    for (const Source& source : step.layer.sources) {
      if (source.kind == Source::Kind::weights) program.tables.erase(source.layer);
    }
  }
  for (const auto& [number, table] : program.tables) {
    Layer& layer = program.steps[std::min(table.step, program.steps.size() - 1)].layer;
    layer.unread_elements += table.unread_elements;
  }
}

/// Steps that merge take the place of the last of them, so no reader has to be told.
class Fuser {
 public:
  explicit Fuser(Program program)
      : nodes_(std::move(program.nodes)),
        steps_(std::move(program.steps)),
        readers_(steps_.size()),
        gone_(steps_.size()) {
    for (size_t i = 0; i < steps_.size(); ++i) link(i);
  }

  Workload run() {
    for (size_t i = 0; i < steps_.size(); ++i) {
      if (steps_[i].bypassed && readers_[i].empty() && !steps_[i].layer.is_result) remove(i);
    }
    for (size_t i = 0; i < steps_.size(); ++i) {
      if (steps_[i].role != Role::apart) collapse_pattern(i);
    }
    for (size_t i = 0; i < steps_.size(); ++i) {
      if (gone_[i] || steps_[i].role == Role::apart || join_output_stage(i)) continue;
      while (join_chain(i)) {
      }
    }
    return rows();
  }

 private:
  using Region = std::set<size_t>;

  void link(size_t step) {
    for (const Source& source : steps_[step].layer.sources) {
      if (is_layer(source)) readers_[source.layer].insert(step);
    }
  }

  void remove(size_t step) {
    for (const Source& source : steps_[step].layer.sources) {
      if (is_layer(source)) readers_[source.layer].erase(step);
    }
    gone_[step] = true;
  }

  void replace(const Region& region, Step merged) {
    const size_t last = *region.rbegin();
    for (const size_t step : region) remove(step);
    merged.layer.is_result = steps_[last].layer.is_result;
    merged.layer.unread_elements = 0;
    for (const size_t step : region)
      merged.layer.unread_elements += steps_[step].layer.unread_elements;
    steps_[last] = std::move(merged);
    gone_[last] = false;
    link(last);
  }

  /// The first step of a region, with the last one's results and the operands from outside.
  Step merged(const Region& region) {
    Step result = steps_[*region.begin()];
    result.role = Role::chain;
    result.layer.sources.clear();
    const VectorShape& last = vector_of(steps_[*region.rbegin()]);
    result.layer.shape = VectorShape{last.op, last.rows, last.cols};
    for (const size_t step : region) {
      const std::vector<Source>& sources = steps_[step].layer.sources;
      for (size_t i = 0; i < sources.size(); ++i) {
        if (is_layer(sources[i]) && region.contains(sources[i].layer)) continue;
        add_operand(result, sources[i], vector_of(steps_[step]).operands[i]);
      }
    }
    return result;
  }

  std::string_view op_of(size_t step) const { return nodes_[steps_[step].node].op; }

  bool is_inside(size_t step, const Region& region) const {
    return !steps_[step].layer.is_result && readers_[step].size() <= region.size() &&
           std::ranges::includes(region, readers_[step]);
  }

  /// Every read of data that the region does not make itself.
  std::vector<Source> outside_reads(const Region& region) const {
    std::vector<Source> reads;
    for (const size_t step : region) {
      for (const Source& source : steps_[step].layer.sources) {
        const bool is_own = is_layer(source) && region.contains(source.layer);
        if (!is_own && source.kind != Source::Kind::weights) reads.push_back(source);
      }
    }
    return reads;
  }

  const Pattern* pattern_of(const Region& region, const std::vector<Source>& reads) const {
    if (std::ranges::adjacent_find(reads, std::not_equal_to()) != reads.end()) return nullptr;
    std::multiset<std::string_view> ops;
    for (const size_t step : region) {
      if (std::ranges::count(kPlainArithmetic, op_of(step)) == 0) ops.insert(op_of(step));
    }
    std::string landmarks;
    for (const std::string_view op : ops) landmarks.append(landmarks.empty() ? "" : " ").append(op);
    const auto* const found = std::ranges::find(kPatterns, landmarks, &Pattern::landmarks);
    return found != kPatterns.end() && reads.size() >= found->least_reads ? found : nullptr;
  }

  /// Grows a region backwards from `last`, and makes one row of the largest that is a pattern.
  void collapse_pattern(size_t last) {
    const Pattern* pattern = nullptr;
    Region matched;
    for (Region region{last}; region.size() <= kMaxPatternSteps;) {
      const std::vector<Source> reads = outside_reads(region);
      if (const Pattern* found = pattern_of(region, reads)) {
        pattern = found;
        matched = region;
      }
      std::optional<size_t> latest;
      for (const Source& read : reads) {
        if (is_layer(read)) latest = std::max(latest.value_or(0), read.layer);
      }
      if (!latest || collapsed_.contains(*latest) || !is_inside(*latest, region)) break;
      if (steps_[*latest].role == Role::apart && !op_of(*latest).starts_with("Reduce")) break;
      region.insert(*latest);
    }
    if (pattern != nullptr) collapse(matched, pattern->op);
  }

  void collapse(const Region& region, VectorOp op) {
    Step step = merged(region);
    VectorShape& shape = vector_of(step);
    shape.op = op;
    for (const size_t part : region) {
      if (steps_[part].role != Role::apart) continue;
      // A reduction gives the length of the rows.
      const uint64_t cols = vector_of(steps_[part]).steps;
      if (elements_of(step) != cols * elements_of(steps_[part])) return;
      shape.rows = elements_of(step) / cols;
      shape.cols = cols;
      step.role = Role::apart;
    }
    if (shape.operands.size() > kMaxVectorOperands) return;
    collapsed_.insert(*region.rbegin());
    replace(region, std::move(step));
  }

  /// Whether `reader` alone takes the whole output of `source`, element for element.
  bool feeds_only(const Source& source, size_t reader) {
    if (!is_layer(source) || !is_inside(source.layer, {reader})) return false;
    const uint64_t elements = elements_of(steps_[source.layer]);
    const std::vector<Source>& sources = steps_[reader].layer.sources;
    for (size_t i = 0; i < sources.size(); ++i) {
      const bool is_same = is_layer(sources[i]) && sources[i].layer == source.layer;
      if (is_same && vector_of(steps_[reader]).operands[i] != elements) return false;
    }
    return elements == elements_of(steps_[reader]);
  }

  /// Work that costs nothing as its producer writes: a conversion; a product's bias, scale and
  /// ReLU; a normalisation's own scale and shift; and the constant factor that may end a GELU.
  bool join_output_stage(size_t step) {
    const std::vector<Source> reads = outside_reads({step});
    if (reads.size() != 1 || collapsed_.contains(step) || !feeds_only(reads[0], step)) return false;
    const Region pair{reads[0].layer, step};
    const Role role = steps_[step].role;
    Step producer = steps_[reads[0].layer];
    Layer& layer = producer.layer;
    if (is_product(layer.shape)) {
      if (role == Role::chain || (layer.relu && role == Role::bias)) return false;
      layer.bias |= role == Role::bias;
      layer.relu |= role == Role::relu;
    } else if (role != Role::convert) {
      VectorShape& shape = vector_of(producer);
      const bool is_affine = op_of(step) == "Mul" || op_of(step) == "Add";
      const bool ends_norm = shape.op == VectorOp::norm && is_affine && shape.operands.size() < 3;
      const bool ends_gelu = shape.op == VectorOp::gelu && role == Role::scale;
      if (!ends_norm && !ends_gelu) return false;
      Step both = merged(pair);
      if (vector_of(both).operands.size() > kMaxVectorOperands) return false;
      shape.operands = vector_of(both).operands;
      layer.sources = both.layer.sources;
    }
    replace(pair, std::move(producer));
    return true;
  }

  bool join_chain(size_t step) {
    const VectorShape& next = vector_of(steps_[step]);
    for (const Source& source : steps_[step].layer.sources) {
      if (!feeds_only(source, step) || steps_[source.layer].role == Role::apart) continue;
      const VectorShape& first = vector_of(steps_[source.layer]);
      if (first.operands.size() + next.operands.size() > kMaxVectorOperands) continue;
      const Region pair{source.layer, step};
      Step chain = merged(pair);
      vector_of(chain).op = chain_op(first.op, next.op);
      vector_of(chain).steps = first.steps + next.steps;
      replace(pair, std::move(chain));
      return true;
    }
    return false;
  }

  Workload rows() {
    Workload workload;
    std::vector<size_t> row_of(steps_.size());
    std::vector<bool> has_row(nodes_.size());
    for (size_t i = 0; i < steps_.size(); ++i) {
      if (gone_[i]) continue;
      check_count(workload.layers.size() + 1, kMaxLayers, "layers");
      for (Source& source : steps_[i].layer.sources) {
        if (is_layer(source)) source.layer = row_of[source.layer];
        if (source.kind == Source::Kind::cache) source = {source.kind};
      }
      row_of[i] = workload.layers.size();
      has_row[steps_[i].node] = true;
      workload.layers.push_back(std::move(steps_[i].layer));
    }
    for (size_t i = 0; i < nodes_.size(); ++i) {
      if (!has_row[i]) ++(nodes_[i].is_work ? workload.fused : workload.views)[nodes_[i].op];
    }
    return workload;
  }

  std::vector<TracedNode> nodes_;
  std::vector<Step> steps_;
  std::vector<Region> readers_;
  std::vector<bool> gone_;
  Region collapsed_;
};

}  // namespace

Workload fuse(Program program) {
  place_tables(program);
  return Fuser(std::move(program)).run();
}

}  // namespace systole::onnx_reader
