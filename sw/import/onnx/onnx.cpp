#include "sw/import/onnx/onnx.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "sw/import/onnx/fusion.h"
#include "sw/import/onnx/inputs.h"
#include "sw/import/onnx/model_file.h"
#include "sw/io/input_file.h"

namespace systole::onnx_reader {
namespace {

/// Tensors, attributes and folded values that the nodes handle, once functions are expanded.
constexpr int64_t kMaxItems = 32'000'000;
/// A tensor costs about as much memory and time as this many folded values.
constexpr int64_t kItemsPerTensor = 8;

using Values = std::vector<std::optional<Value>>;

/// The tensors of one graph. A branch also sees those of the graph around it.
struct Scope {
  const Graph& graph;
  const Scope* outer = nullptr;
  /// Empty for an optional input that a function's caller left out.
  std::map<std::string, std::optional<Value>> values;
  const Attributes* arguments = nullptr;  ///< Those of the function that it is in.
  std::string prefix;                     ///< For the names of rows: the calls that lead here.
  size_t depth = 0;

  std::optional<Value> find(const std::string& name) const {
    if (const auto value = values.find(name); value != values.end()) return value->second;
    if (const auto held = graph.initializers.find(name); held != graph.initializers.end()) {
      return Value{held->second};
    }
    if (outer != nullptr) return outer->find(name);
    throw InputError(in_quotes(name) + " is read, but no node, input or initializer gives it");
  }
};

/// Runs a model on shapes instead of data, expanding functions and taking branches.
class Tracer {
 public:
  Tracer(const Model& model, const WorkloadOptions& options)
      : model_(model), options_(options), inputs_(bind_inputs(model.graph, options)) {
    rules_.merge(vector_rules());
    rules_.merge(product_rules());
    rules_.merge(convolution_rules());
    rules_.merge(sequence_rules());
  }

  const std::optional<Rebatch>& rebatch() const { return inputs_.rebatch; }

  Workload run() {
    refuse_unknown_operators();
    const auto& given = inputs_.values;
    for (const auto& result : trace({model_.graph, nullptr, {given.begin(), given.end()}})) {
      if (!result || result->source.kind != Source::Kind::layer) continue;
      program_.steps[result->source.layer].layer.is_result = true;
    }
    const std::map<DType, uint64_t> macs = program_.macs;
    Workload workload = fuse(std::move(program_));
    const auto most = std::ranges::max_element(macs, {}, [](auto type) { return type.second; });
    if (most != macs.end()) workload.stated_dtype = most->first;
    require(!workload.layers.empty(), "the model has no operator that computes anything");
    for (const std::string& op : options_.skip) {
      if (std::ranges::count(skipped_, op, &SkippedNode::op) != 0) continue;
      workload.warnings.push_back(fmt::format("--skip-op: the model has no {}", in_quotes(op)));
    }
    if (!inputs_.weights.empty()) {
      workload.warnings.push_back(fmt::format(
          "inputs that are used as parameters are taken for weights: {} of them, from {}",
          inputs_.weights.size(), in_quotes(inputs_.weights[0])));
    }
    workload.skipped = std::move(skipped_);
    return workload;
  }

 private:
  const Rule* rule_for(const Node& node) const {
    if (!node.domain.empty() && node.domain != "com.microsoft") return nullptr;
    auto rule = node.domain.empty() ? rules_.end() : rules_.find("ms." + node.op);
    if (rule == rules_.end()) rule = rules_.find(node.op);
    return rule == rules_.end() ? nullptr : &rule->second;
  }

  const Graph* function_for(const Node& node) const {
    const auto function = model_.functions.find({node.domain, node.op, node.overload});
    return function == model_.functions.end() ? nullptr : &function->second;
  }

  static bool is_branch(const Node& node) { return node.domain.empty() && node.op == "If"; }

  /// The first node of each type that is not understood, in all that the graph can reach.
  std::map<std::string, const Node*> unknown_operators() const {
    std::map<std::string, const Node*> unknown;
    std::vector<const Graph*> graphs{&model_.graph};
    std::set<const Graph*> seen{nullptr};
    const auto visit = [&](const Graph* graph) {
      if (seen.insert(graph).second) graphs.push_back(graph);
    };
    while (!graphs.empty()) {
      const Graph* graph = graphs.back();
      graphs.pop_back();
      for (const Node& node : graph->nodes) {
        if (options_.skip.contains(node.op)) continue;
        if (const Graph* function = function_for(node)) {
          visit(function);
        } else if (is_branch(node)) {
          for (const auto& [key, attribute] : node.attributes) visit(attribute.graph.get());
        } else if (rule_for(node) == nullptr) {
          unknown.emplace(node.op, &node);
        }
      }
    }
    return unknown;
  }

  void refuse_unknown_operators() const {
    constexpr size_t kMostListed = 32;
    std::vector<std::string> found;
    std::string to_type;
    for (const auto& [op, node] : unknown_operators()) {
      if (found.size() == kMostListed) break;
      found.push_back(fmt::format("{} in node {}",
                                  in_quotes(node->domain.empty() ? op : node->domain + "." + op),
                                  in_quotes(node->name)));
      to_type += "--skip-op " + printable(op) + " ";
    }
    if (found.empty()) return;
    const bool is_one = found.size() == 1;
    throw InputError(fmt::format("{} not understood: {}; {}leaves {} out",
                                 is_one ? "an operator is" : "some operators are",
                                 fmt::join(found, ", "), to_type, is_one ? "it" : "them"));
  }

  void spend(int64_t items) {
    items_ += items;
    if (items_ <= kMaxItems) return;
    throw InputError(fmt::format(
        "the model expands to more tensors and folded values than the limit of {}", kMaxItems));
  }

  Values trace(Scope scope) {
    for (const Node& node : scope.graph.nodes) {
      // The innermost node is the one to name; those around it would only lengthen the message.
      const bool is_leaf = !is_branch(node) && function_for(node) == nullptr;
      const auto run_node = [&] { bind_outputs(node, outputs_of(node, scope), scope); };
      if (is_leaf || scope.depth == 0) {
        in_context(node_label(node), run_node);
      } else {
        run_node();
      }
    }
    Values outputs;
    spend(kItemsPerTensor * std::ssize(scope.graph.outputs));
    for (const std::string& name : scope.graph.outputs) outputs.emplace_back(scope.find(name));
    return outputs;
  }

  void bind_outputs(const Node& node, const Values& outputs, Scope& scope) {
    for (size_t i = 0; i < node.outputs.size(); ++i) {
      if (node.outputs[i].empty()) continue;
      if (i >= outputs.size() || !outputs[i]) {
        throw InputError(fmt::format("its output {} is not supported", in_quotes(node.outputs[i])));
      }
      const Value& value = *outputs[i];
      check_rank(value.rank());
      const int64_t elements = value.elements();
      spend(value.numbers ? elements * std::max<int64_t>(std::ssize(node.inputs), 1) : 0);
      scope.values.insert_or_assign(node.outputs[i], value);
    }
  }

  Call call_of(const Node& node, const Scope& scope) {
    Call call{.node = node,
              .name = scope.prefix + node.name,
              .opset = model_.opset,
              .rebatch = inputs_.rebatch,
              .program = program_};
    for (const auto& [key, attribute] : node.attributes) {
      if (attribute.reference.empty()) {
        call.attributes[key] = &attribute;
      } else if (scope.arguments != nullptr && scope.arguments->contains(attribute.reference)) {
        call.attributes[key] = scope.arguments->at(attribute.reference);
      }
    }
    for (const std::string& name : node.inputs) {
      std::optional<Value>& input =
          call.inputs.emplace_back(name.empty() ? std::nullopt : scope.find(name));
      if (!input || !input->is_constant() || input->source.layer != 0) continue;
      input->source.layer =
          constants_.try_emplace(scope.prefix + name, constants_.size() + 1).first->second;
    }
    return call;
  }

  Values outputs_of(const Node& node, const Scope& scope) {
    check_count(++nodes_, kMaxNodes, "nodes");
    spend(kItemsPerTensor *
          (std::ssize(node.inputs) + std::ssize(node.outputs) + std::ssize(node.attributes)));
    Call call = call_of(node, scope);
    if (options_.skip.contains(node.op)) return skip(call, scope);
    const Graph* function = function_for(node);
    if ((function != nullptr || is_branch(node)) && scope.depth == kMaxNesting) {
      throw InputError(
          fmt::format("functions and branches nest deeper than the limit of {}, or call themselves",
                      kMaxNesting));
    }
    if (function != nullptr) return expand(call, *function, scope);
    program_.nodes.push_back({node.op});
    if (is_branch(node)) return take_branch(call, scope);

    const Rule* rule = rule_for(node);
    require(rule != nullptr, "the operator is not understood");
    const Value first = (*rule)(call);
    Values outputs(node.outputs.size());
    call.outputs[0] = first;
    for (const auto& [index, value] : call.outputs) {
      if (index < outputs.size()) outputs[index] = value;
    }
    return outputs;
  }

  Values expand(Call& call, const Graph& body, const Scope& caller) {
    constexpr size_t kMaxPrefixBytes = 256;
    spend(kItemsPerTensor * (std::ssize(body.defaults) + std::ssize(body.inputs)));
    for (const auto& [key, attribute] : body.defaults) call.attributes.emplace(key, &attribute);
    Scope scope{.graph = body,
                .arguments = &call.attributes,
                .prefix = call.name.size() < kMaxPrefixBytes ? call.name + "/" : caller.prefix,
                .depth = caller.depth + 1};
    require(call.inputs.size() <= body.inputs.size(), "it has more inputs than its function");
    call.inputs.resize(body.inputs.size());
    for (size_t i = 0; i < call.inputs.size(); ++i)
      scope.values[body.inputs[i].name] = call.inputs[i];
    return trace(std::move(scope));
  }

  Values take_branch(const Call& call, const Scope& outer) {
    if (!call.in(0).numbers) {
      const std::string& name = call.node.inputs[0];
      throw InputError(fmt::format("its condition {} is not a constant; {}", in_quotes(name),
                                   inputs_.values.contains(name)
                                       ? dim_option(name) + " sets it, to 0 or 1"
                                       : "--skip-op If leaves such nodes out"));
    }
    const Attribute* branch = call.attribute(call.scalar(0) != 0 ? "then_branch" : "else_branch");
    if (branch == nullptr || !branch->graph) throw InputError("it lacks a branch");
    return trace({*branch->graph, &outer, {}, outer.arguments, outer.prefix, outer.depth + 1});
  }

  /// The outputs stand in for the first input, so that what follows still waits for it.
  Values skip(const Call& call, const Scope& scope) {
    skipped_.push_back({call.name, call.node.op});
    Values outputs;
    for (const std::string& name : call.node.outputs) {
      Value& value = outputs.emplace_back(Value{{}, {Source::Kind::input}}).value();
      if (name.empty()) continue;
      const auto declared = scope.graph.declared.find(name);
      std::optional<Dims> dims;
      if (declared != scope.graph.declared.end()) dims = inputs_.dims_of(declared->second);
      require(dims || call.has(0), "it cannot be skipped, as nothing gives its output's shape");
      value.dims = dims ? *dims : call.in(0).dims;
      if (call.has(0) && !call.in(0).is_constant() && value.elements() <= call.in(0).elements()) {
        value = call.in(0).part(value.dims);
      }
    }
    return outputs;
  }

  const Model& model_;
  const WorkloadOptions& options_;
  Inputs inputs_;
  Rules rules_ = layout_rules();
  Program program_;
  std::vector<SkippedNode> skipped_;
  std::map<std::string, size_t> constants_;  ///< A number for each that has been read.
  size_t nodes_ = 0;
  int64_t items_ = 0;
};

std::vector<const Layer*> products_of(const Workload& workload) {
  std::vector<const Layer*> products;
  for (const Layer& layer : workload.layers) {
    if (is_product(layer.shape)) products.push_back(&layer);
  }
  return products;
}

/// Where a fixed batch lies in a reshape is a guess, and a wrong one shows in the products.
void check_scaling(const Workload& as_filed, const Workload& rebatched, const Rebatch& batch) {
  const std::vector<const Layer*> before = products_of(as_filed);
  const std::vector<const Layer*> after = products_of(rebatched);
  require(before.size() == after.size(), "the number of products changes");
  for (size_t i = 0; i < before.size(); ++i) {
    const uint64_t was = macs_of(before[i]->shape);
    const uint64_t is = macs_of(after[i]->shape);
    const bool scales = saturating_product({was, static_cast<uint64_t>(batch.to)}) ==
                        saturating_product({is, static_cast<uint64_t>(batch.from)});
    require(scales || is == was, in_quotes(after[i]->name) + " does not grow with the batch");
  }
}

Workload read(const Model& model, const WorkloadOptions& options) {
  Tracer tracer(model, options);
  const std::optional<Rebatch> batch = tracer.rebatch();
  if (!batch) return tracer.run();
  WorkloadOptions own_batch = options;
  own_batch.batch.reset();
  const Workload as_filed = Tracer(model, own_batch).run();
  return in_context(
      fmt::format("--batch cannot replace the model's fixed batch of {}", batch->from), [&] {
        Workload workload = tracer.run();
        check_scaling(as_filed, workload, *batch);
        return workload;
      });
}

}  // namespace
}  // namespace systole::onnx_reader

namespace systole {

Workload read_onnx(const std::string& path, const WorkloadOptions& options) {
  const onnx_reader::Model model = onnx_reader::read_model(path);
  Workload workload = onnx_reader::read(model, options);
  for (const std::string& file : model.data_files) {
    workload.files.push_back(std::filesystem::path(path).parent_path() / file);
  }
  return workload;
}

}  // namespace systole
