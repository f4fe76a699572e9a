#pragma once

#include <span>
#include <vector>

#include "sw/ir/graph.h"
#include "tb/reference/windows.h"

namespace systole {

/// The graph's outputs, each dense and row-major, by plain loops in FP64. It shares no code with
/// the compiler or the device. Throws InputError for an index outside its table.
std::vector<std::vector<double>> interpret(const Graph& graph);

/// The same a node at a time, in `double` or, but for products, in `reference::Interval`. It holds
/// only the tensors that nodes write, and those only until their last use. The graph must outlive
/// it.
template <typename Number>
class Interpreter {
 public:
  explicit Interpreter(const Graph& graph);

  /// Runs the nodes before `end` that have not run. The last one's tensors stay until the next.
  void run_until(size_t end, const RowsDone& rows_done = {});
  /// Passes over the next node, whose output the caller writes.
  void skip();

  /// Dense and row-major.
  std::vector<Number> read(const View& view) const { return read(view, 0, view.elements()); }
  std::vector<Number> read(const View& view, uint64_t first, uint64_t count) const;
  void write(const View& view, uint64_t first, std::span<const Number> numbers);

 private:
  void run(const Node& node, const op::Expression& expression);
  void run(const Node& node, const op::Pool& pool);
  void gather(const Node& node);
  void scatter(const Node& node);
  void attend(const Node& node);
  void multiply(const Node& node, const RowsDone& rows_done);

  std::vector<TensorId> hold_strided_inputs(const Node& node);
  void store(const View& view, std::vector<Number> numbers);

  const Graph& graph_;
  std::vector<std::vector<Number>> tensors_;      ///< Empty until they are written.
  std::vector<std::vector<TensorId>> dead_from_;  ///< For each node, and for the end.
  size_t next_ = 0;
};

}  // namespace systole
