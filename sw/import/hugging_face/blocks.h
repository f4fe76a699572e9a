#pragma once

#include <optional>
#include <string>

#include "sw/import/hugging_face/checkpoint.h"
#include "sw/import/hugging_face/model.h"
#include "sw/ir/builder.h"

namespace systole::hugging_face {

/// A product's parameters.
struct Dense {
  View weights;  ///< Inputs × outputs.
  std::optional<View> bias;
};

/// The parts that all transformers are made of. Each takes the name of its row, and that of its
/// module in the checkpoint.
class Blocks : public GraphBuilder {
 public:
  Blocks(const Model& model, Checkpoint& checkpoint) : model_(model), checkpoint_(checkpoint) {}

  /// Rows and modules are then those of this block, or of none.
  void enter(std::optional<size_t> block);
  /// The nodes to come make one row.
  void row(std::string_view name);
  /// They need no row, if the compiler can fold them or write in place.
  void aside(std::string_view name);

  Spellings name_of(std::string_view module, std::string_view part) const;
  View weights(std::string_view module, const Sizes& shape, std::string_view part = "weight");
  Dense dense(std::string_view module, uint64_t inputs, uint64_t outputs, bool has_bias);
  /// As one, with the outputs side by side.
  Dense joined(const std::vector<Dense>& parts);
  Dense columns(const Dense& whole, uint64_t first, uint64_t count);

  /// These three work along the last dimension.
  View linear(std::string_view name, const View& x, const Dense& dense, op::Finish finish = {});
  View linear(std::string_view name, const View& x, std::string_view module, uint64_t outputs,
              bool has_bias = true);
  View norm(std::string_view name, const View& x, std::string_view module);

  View activate(std::string_view name, const View& x, std::string_view activation);
  View sum(std::string_view name, const View& one, const View& other);
  /// Whole numbers from `first` on.
  View counting(uint64_t first, uint64_t count);

 private:
  const Model& model_;
  Checkpoint& checkpoint_;
  std::string block_;  ///< Its number; empty outside one.
};

}  // namespace systole::hugging_face
