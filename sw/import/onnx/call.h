#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "sw/import/onnx/arrays.h"
#include "sw/import/onnx/emitter.h"

namespace systole::onnx_reader {

class Initializers;

/// A batch that replaces one that the file has fixed.
struct Rebatch {
  uint64_t from = 1, to = 1;
};

using Attributes = std::map<std::string, const Attribute*, std::less<>>;

/// One node at work: what its operator's rule reads, and where the rule puts its outputs.
/// Whatever is absent or malformed throws InputError.
struct Call {
  const FileNode& node;
  std::string name;
  Attributes attributes;
  std::vector<std::optional<Value>> inputs;
  int64_t opset = 0;
  std::optional<Rebatch> rebatch;
  bool gives_parameters = false;  ///< Its output is used as a filter, a bias or the like.
  Emitter& emitter;
  Initializers& initializers;
  std::map<size_t, Value> outputs{};  ///< A rule returns the first, and puts the others here.
  bool is_conversion = false;  ///< If it leaves no node, it counts as fused and not as a view.

  bool has(size_t input) const { return input < inputs.size() && inputs[input].has_value(); }
  bool wants(size_t output) const;
  const Value& in(size_t input) const;
  std::optional<Value> optional(size_t input) const;
  /// Those that are present.
  std::vector<Value> all_inputs() const;
  /// The values of an input that a size or a choice depends on.
  Numbers numbers(size_t input) const;
  Integers integers(size_t input) const;
  Number scalar(size_t input) const;

  const Attribute* attribute(std::string_view key) const;
  bool flag(std::string_view key, bool fallback = false) const;
  int64_t integer(std::string_view key, int64_t fallback) const;
  /// An attribute that must be there, and be at least 1.
  uint64_t positive(std::string_view key) const;
  double real(std::string_view key, double fallback) const;
  std::vector<double> reals(std::string_view key) const;
  std::string text(std::string_view key, std::string_view fallback = {}) const;
  /// The place in `choices` of a text, which is the first of them by default.
  size_t choice(std::string_view key, std::initializer_list<std::string_view> choices) const;
  Integers list(std::string_view key, Integers fallback = {}) const;
  /// An attribute in older opsets, and an input in newer ones. Empty if it is neither.
  Integers list_or_input(std::string_view key, size_t input) const;
  /// The attribute `axis`, as one of the first input's.
  size_t axis(int64_t fallback) const;

  /// Names the nodes to come after a part of this one's work, as in "Attention_0/scores".
  void begin(std::string_view part) const;
  /// A constant that has the file's fixed batch along `axis`, with the user's instead.
  Value rebatched(const Value& x, size_t axis) const;
};

/// All the axes if `axes` is empty.
Order axis_indices(const Integers& axes, size_t rank);

/// Adds the nodes that compute a node's outputs.
using Rule = std::function<Value(Call&)>;
/// By operator. Those of Microsoft's domain that differ from ONNX's own start with "ms.".
using Rules = std::map<std::string_view, Rule>;

}  // namespace systole::onnx_reader
