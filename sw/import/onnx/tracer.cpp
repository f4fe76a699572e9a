#include "sw/import/onnx/tracer.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>

#include "sw/import/onnx/initializers.h"
#include "sw/import/onnx/operators.h"
#include "sw/import/onnx/requantisation.h"
#include "sw/import/onnx/stated_types.h"
#include "sw/import/onnx/tally.h"
#include "sw/io/input_file.h"

namespace systole::onnx_reader {
namespace {

/// Of tensors and attributes by nodes, once functions are expanded.
constexpr uint64_t kMaxUses = 4'000'000;

/// Empty for an optional input or output that is left out.
using Slots = std::vector<std::optional<Value>>;

/// The tensors of one graph. A branch also sees those of the graph around it.
struct Scope {
  const FileGraph& graph;
  const Scope* outer = nullptr;
  std::unordered_map<std::string_view, std::optional<Value>> values;
  const Attributes* arguments = nullptr;  ///< Those of the function that it is in.
  std::string prefix;                     ///< For the names of rows: the calls that lead here.
  size_t depth = 0;
};

/// A model that declares none has those that nothing reads.
std::vector<std::string> output_names(const FileGraph& graph) {
  if (!graph.outputs.empty()) return graph.outputs;
  std::set<std::string_view> read{""};
  for (const FileNode& node : graph.nodes) read.insert(node.inputs.begin(), node.inputs.end());
  std::vector<std::string> unread;
  for (const FileNode& node : graph.nodes) {
    std::ranges::copy_if(node.outputs, std::back_inserter(unread),
                         [&](const std::string& name) { return !read.contains(name); });
  }
  return unread;
}

class Tracer {
 public:
  Tracer(const Model& model, const ImportOptions& options, const GivenInputs& given)
      : model_(model),
        options_(options),
        given_(given),
        initializers_(model, options, emitter_),
        inputs_(bind_inputs(model.graph, options, given, emitter_)),
        parameters_(parameter_uses(model.graph)) {
    emitter_.dtype = options.dtype;
    emitter_.weights_dtype = options.weights_dtype;
    emitter_.prunes_weights = options.prunes_weights;
  }

  Trace run() {
    refuse_unknown_operators(model_, options_.skip);
    if (!inputs_.rebatch) return run_graph();
    return in_context(rebatch_context(*inputs_.rebatch, given_), [&] { return run_graph(); });
  }

 private:
  Trace run_graph() {
    Scope scope{model_.graph, nullptr, {inputs_.values.begin(), inputs_.values.end()}};
    trace(scope);
    for (const std::string& name : output_names(model_.graph)) {
      if (const std::optional<Value> value = find(name, scope)) add_output(name, *value);
    }
    for (const auto& [name, value] : skipped_inputs_) add_output(name, value);
    check_given_indices();
    workload_.graph = std::move(emitter_.builder.graph);
    prune_and_count(traced_, workload_);
    require(!workload_.graph.nodes.empty(), "the model has no operator that computes anything");
    requantise_in_stores(workload_);
    widen_before_rounding(workload_.graph);
    note_stated_types(emitter_, workload_);
    workload_.holds_weights = initializers_.has_all_values() && inputs_.weights.empty();
    warn();
    return {std::move(workload_), inputs_.rebatch, inputs_.symbols};
  }

  void add_output(const std::string& name, const Value& value) {
    GraphBuilder& builder = emitter_.builder;
    if (!output_names_.insert(name).second) return;
    builder.label.name = valid_utf8(name);
    if (quantised_form(value)) value.wide();
    builder.output(builder.label.name, value.view);
    if (!is_cache(name, value.rank())) return;
    builder.graph.tensors[builder.graph.outputs.back().view.tensor].origin = Origin::state;
  }

  /// The run would find these too, but could not name the file.
  void check_given_indices() const {
    std::map<TensorId, const GivenInput*> files;
    for (const auto& [name, file] : given_) files[inputs_.values.at(name).view.tensor] = &file;
    for (const Node& node : emitter_.builder.graph.nodes) {
      if (!std::holds_alternative<op::Gather>(node.op) || !files.contains(node.inputs[1].tensor))
        continue;
      const auto rows = static_cast<double>(node.inputs[0].shape[0]);
      files[node.inputs[1].tensor]->check_range(node.inputs[1], -rows, rows - 1,
                                                "the table of " + in_quotes(node.label.name));
    }
  }

  void warn() {
    workload_.warnings = initializers_.warnings();
    for (const std::string& op : options_.skip) {
      if (std::ranges::count(workload_.skipped, op, &SkippedNode::op) != 0) continue;
      workload_.warnings.push_back(fmt::format("--skip-op: the model has no {}", in_quotes(op)));
    }
    if (inputs_.weights.empty()) return;
    workload_.warnings.push_back(
        fmt::format("inputs that are used as parameters are taken for weights: {} of them, from {}",
                    inputs_.weights.size(), in_quotes(inputs_.weights[0])));
  }

  std::optional<Value> find(const std::string& name, const Scope& scope) {
    if (const auto value = scope.values.find(name); value != scope.values.end())
      return value->second;
    if (const auto held = scope.graph.initializers.find(name);
        held != scope.graph.initializers.end()) {
      return initializers_.value_of(held->second);
    }
    if (scope.outer != nullptr) return find(name, *scope.outer);
    throw InputError(in_quotes(name) + " is read, but no node, input or initializer gives it");
  }

  void spend(size_t uses) {
    check_count(uses_ += uses, kMaxUses, "uses of tensors and attributes");
  }

  void trace(Scope& scope) {
    for (const FileNode& node : scope.graph.nodes) {
      // The innermost node is the one to name; those around it would only lengthen the message.
      const bool is_leaf = !is_branch(node) && function_for(node, model_) == nullptr;
      const auto run_node = [&] { bind_outputs(node, outputs_of(node, scope), scope); };
      if (is_leaf || scope.depth == 0) {
        in_context(node_label(node), run_node);
      } else {
        run_node();
      }
    }
  }

  Slots results_of(Scope scope) {
    trace(scope);
    spend(scope.graph.outputs.size());
    Slots outputs;
    outputs.reserve(scope.graph.outputs.size());
    for (const std::string& name : scope.graph.outputs) outputs.push_back(find(name, scope));
    return outputs;
  }

  static void bind_outputs(const FileNode& node, const Slots& outputs, Scope& scope) {
    for (size_t i = 0; i < node.outputs.size(); ++i) {
      if (node.outputs[i].empty()) continue;
      if (i >= outputs.size() || !outputs[i]) {
        throw InputError(fmt::format("its output {} is not supported", in_quotes(node.outputs[i])));
      }
      check_shape(outputs[i]->shape());
      scope.values.insert_or_assign(node.outputs[i], outputs[i]);
    }
  }

  Call call_of(const FileNode& node, const Scope& scope) {
    Call call{.node = node,
              .name = scope.prefix + node.name,
              .opset = model_.opset,
              .rebatch = inputs_.rebatch,
              .gives_parameters = !node.outputs.empty() && parameters_.contains(node.outputs[0]),
              .emitter = emitter_,
              .initializers = initializers_};
    for (const auto& [key, attribute] : node.attributes) {
      if (attribute.reference.empty()) {
        call.attributes[key] = &attribute;
      } else if (scope.arguments != nullptr && scope.arguments->contains(attribute.reference)) {
        call.attributes[key] = scope.arguments->at(attribute.reference);
      }
    }
    call.inputs.reserve(node.inputs.size());
    for (const std::string& name : node.inputs)
      call.inputs.push_back(name.empty() ? std::nullopt : find(name, scope));
    return call;
  }

  Slots outputs_of(const FileNode& node, const Scope& scope) {
    check_count(++nodes_, kMaxNodes, "nodes");
    spend(node.inputs.size() + node.outputs.size() + node.attributes.size());
    Call call = call_of(node, scope);
    call.begin("");
    if (options_.skip.contains(node.op)) return skip(call, scope);
    const FileGraph* function = function_for(node, model_);
    if ((function != nullptr || is_branch(node)) && scope.depth == kMaxNesting) {
      throw InputError(
          fmt::format("functions and branches nest deeper than the limit of {}, or call themselves",
                      kMaxNesting));
    }
    if (function != nullptr) return expand(call, *function, scope);
    if (is_branch(node)) return take_branch(call, scope);

    const Rule* rule = rule_for(node);
    require(rule != nullptr, "the operator is not understood");
    for (std::optional<Value>& input : call.inputs) {
      if (input) input = read_afresh(*input);
    }
    const std::vector<Node>& nodes = emitter_.builder.graph.nodes;
    const size_t first = nodes.size();
    const Value result = (*rule)(call);
    quantised_form(result);  // So that moving the numbers alike counts as this node's work.
    traced_.push_back({node.op, first, nodes.size(), result.is_constant(), call.is_conversion});
    call.outputs[0] = result;
    Slots outputs(node.outputs.size());
    for (const auto& [index, value] : call.outputs) {
      if (index < outputs.size()) outputs[index] = value;
    }
    return outputs;
  }

  Slots expand(Call& call, const FileGraph& body, const Scope& caller) {
    constexpr size_t kMaxPrefixBytes = 256;
    spend(body.defaults.size() + body.inputs.size());
    for (const auto& [key, attribute] : body.defaults) call.attributes.emplace(key, &attribute);
    Scope scope{.graph = body,
                .arguments = &call.attributes,
                .prefix = call.name.size() < kMaxPrefixBytes ? call.name + "/" : caller.prefix,
                .depth = caller.depth + 1};
    require(call.inputs.size() <= body.inputs.size(), "it has more inputs than its function");
    call.inputs.resize(body.inputs.size());
    for (size_t i = 0; i < call.inputs.size(); ++i)
      scope.values[body.inputs[i].name] = call.inputs[i];
    return results_of(std::move(scope));
  }

  Slots take_branch(const Call& call, const Scope& outer) {
    if (!emitter_.evaluate(call.in(0))) {
      const std::string& name = call.node.inputs[0];
      throw InputError(fmt::format("its condition {} is not a constant; {}", in_quotes(name),
                                   inputs_.values.contains(name)
                                       ? dim_option(name) + " sets it, to 0 or 1"
                                       : "--skip-op If leaves such nodes out"));
    }
    const Attribute* branch = call.attribute(call.scalar(0) != 0 ? "then_branch" : "else_branch");
    if (branch == nullptr || !branch->graph) throw InputError("it lacks a branch");
    ++workload_.views[call.node.op];
    return results_of({*branch->graph, &outer, {}, outer.arguments, outer.prefix, outer.depth + 1});
  }

  /// Outputs that fit are the start of the first input, and the others are seeded. Whatever else
  /// the node would read becomes an output of the model, so that it is still computed.
  Slots skip(const Call& call, const Scope& scope) {
    workload_.skipped.push_back({call.name, call.node.op});
    Slots outputs;
    for (const std::string& name : call.node.outputs) {
      outputs.push_back(name.empty() ? std::nullopt
                                     : std::optional(stand_in_for(name, call, scope)));
    }
    for (size_t i = 0; i < call.inputs.size(); ++i) {
      if (!call.has(i) || call.in(i).is_constant()) continue;
      const auto passes_it_on = [&](const std::optional<Value>& output) {
        return output && output->view.tensor == call.in(i).view.tensor;
      };
      if (emitter_.tensor_of(call.in(i)).origin == Origin::node &&
          std::ranges::none_of(outputs, passes_it_on)) {
        skipped_inputs_.emplace_back(scope.prefix + call.node.inputs[i], call.in(i));
      }
    }
    return outputs;
  }

  Value stand_in_for(const std::string& name, const Call& call, const Scope& scope) {
    const auto found = scope.graph.declared.find(name);
    const Declaration declared =
        found == scope.graph.declared.end() ? Declaration() : found->second;
    const std::optional<Sizes> stated = inputs_.shape_of(declared);
    require(stated || call.has(0), "it cannot be skipped, as nothing gives its output's shape");
    const Sizes shape = stated ? *stated : call.in(0).shape();
    const ElementType& type =
        declared.type == 0 && call.has(0) ? *call.in(0).type : type_of(declared);
    if (call.has(0) && !call.in(0).is_constant() && call.in(0).kind() == type.kind &&
        elements_in(shape) <= call.in(0).elements()) {
      return call.in(0).restrided(shape, dense_strides(shape));
    }
    return emitter_.add({valid_utf8(name), shape, type.kind, Origin::input, Seeded()}, type);
  }

  const Model& model_;
  const ImportOptions& options_;
  const GivenInputs& given_;
  Emitter emitter_;
  Initializers initializers_;
  Inputs inputs_;
  std::map<std::string, size_t> parameters_;
  Workload workload_;
  std::vector<TracedNode> traced_;
  std::vector<std::pair<std::string, Value>> skipped_inputs_;
  Names output_names_;
  uint64_t nodes_ = 0, uses_ = 0;
};

}  // namespace

std::string rebatch_context(const Rebatch& rebatch, const GivenInputs& given) {
  const auto sets_it = [&](const auto& file) {
    return std::ranges::count(file.second.array.shape, rebatch.to) != 0;
  };
  const auto file = std::ranges::find_if(given, sets_it);
  return fmt::format("{} cannot replace the model's fixed batch of {}",
                     file == given.end() ? "--batch"
                                         : fmt::format("{}, for the input {},", file->second.path,
                                                       in_quotes(file->first)),
                     rebatch.from);
}

Trace trace_model(const Model& model, const ImportOptions& options, const GivenInputs& given) {
  return Tracer(model, options, given).run();
}

}  // namespace systole::onnx_reader
