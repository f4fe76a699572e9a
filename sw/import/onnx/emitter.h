#pragma once

#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "sw/import/onnx/quantised_form.h"
#include "sw/ir/builder.h"

namespace systole::onnx_reader {

/// Of the graph that a model becomes.
inline constexpr uint64_t kMaxOperations = 1'000'000;

/// The least certain thing that a tensor's values follow from.
enum class Dependence : uint8_t {
  nothing,   ///< They are known here, and the same with and without weights.
  weights,   ///< The host can work them out before the run.
  integers,  ///< Such as positions and masks, with no product or look-up on the way.
  data,
};

/// A GraphBuilder that folds small constants as they come, and knows what each tensor follows from.
class Emitter {
 public:
  /// Gives a tensor's true values, or std::monostate.
  using Loader = std::function<Values()>;

  /// Whoever adds nodes through it hands the result to made().
  GraphBuilder builder;
  /// What the user has asked for. A file's own narrow numbers are multiplied unless these differ.
  std::optional<DType> dtype, weights_dtype;
  bool prunes_weights = false;
  /// Of whole tensors. Nothing for one that is known to have none.
  std::map<TensorId, std::optional<Quantised>> forms;
  /// By the type of the products' operands.
  std::map<DType, uint64_t> macs;
  /// Only the run knows the scale or zero point of some narrow product.
  bool has_dynamic_scales = false;

  /// A tensor that the graph's form must not depend on. Only evaluate() and read() call `load`.
  Value add(Tensor tensor, const ElementType& type, Loader load = {});
  /// Likewise one of the model's inputs, even if it is taken for weights.
  Value add_input(Tensor tensor, const ElementType& type, Loader load = {});
  /// One that is part of the graph's form.
  Value constant(const Sizes& shape, const Stored& values, const ElementType& type);
  Value constant(const Sizes& shape, const Numbers& numbers, Kind kind);
  Value number(double value, Kind kind = Kind::real);
  Value ramp(uint64_t count);
  /// Takes note of the nodes that have been added, or folds them.
  Value made(View view, const ElementType& type);

  Tensor& tensor_of(const Value& value) { return builder.graph.tensors[value.view.tensor]; }
  Dependence dependence_of(const Value& value) const;
  /// For a size or a choice: the values, if they are few and follow from the file and the inputs
  /// that the user gave.
  std::optional<Numbers> evaluate(const Value& value);

  /// It is a constant of the file, though that may lack its values.
  bool is_in_file(const Value& value) const;
  /// Of such a constant, however large, whether or not this run reads weights.
  std::optional<Numbers> read(const Value& value);
  const std::vector<size_t>& writers_of(TensorId tensor) const { return facts_[tensor].writers; }

  /// Says what suits a tensor, if it is seeded.
  void stand_in(const Value& value, const Seeded& seeded);
  /// Keeps in FP32 all the real tensors that a value follows from, as far back as none is larger.
  void widen_ancestors(const Value& value, uint64_t most_elements = kMostElements);
  /// Throws InputError if the graph has no room for so many more nodes.
  void reserve(uint64_t operations) const;

 private:
  struct Facts {
    Dependence dependence = Dependence::nothing;
    Values known;  ///< If they differ from the tensor's own: exact, or loaded for evaluate().
    Loader load;
    std::vector<size_t> writers;
    bool is_widened = false;
    bool is_input = false;
  };

  const Values& values_of(TensorId tensor) const;
  bool is_known(TensorId tensor);
  void define(TensorId id, const Stored& values);
  void fold_new_nodes();
  void note(size_t node);

  std::vector<Facts> facts_;  ///< By tensor.
  size_t noted_ = 0;          ///< Nodes.
  uint64_t operations_ = 0;
  uint64_t folded_ = 0;  ///< Elements.
};

/// Seeded whole numbers from `first` through `last`.
Seeded whole_numbers(double first, double last);

}  // namespace systole::onnx_reader
