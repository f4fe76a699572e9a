#pragma once

#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "sc_models/numerics/mma_datapath.h"
#include "tb/reference/device_tensors.h"
#include "tb/reference/held_product.h"
#include "tb/reference/interpreter.h"
#include "tb/reference/interval.h"
#include "tb/reference/verdict.h"

namespace systole {

/// Holds each layer of a run to the imported graph, given the device's own values of earlier
/// layers. One bound for all of that would have to allow for every weight's rounding, and in a
/// narrow type would let anything pass. So it takes three steps, each of them tight:
///
///  1. What the host put on the device is its exact value, rounded to its format.
///  2. With exact weights and inputs, the compiled layer gives what the imported graph does.
///  3. With the device's weights and inputs, the device gives what the compiled layer does.
class Judge {
 public:
  using Look = reference::Look;
  /// Told what it is doing, and how many of the layer's MACs it has been through.
  using Progress = std::function<void(const std::string& activity, uint64_t macs)>;

  /// How products are summed: as on the array, unless `mma` is given.
  struct Engine {
    std::optional<MmaArithmetic> mma;
    bool float_sums = false;
    std::vector<uint64_t> k_parts;  ///< For each layer, unless none splits its K.

    DType sum_format(DType operands) const { return float_sums ? DType::fp32 : sum_type(operands); }
  };

  /// Make it when the host has run `preparation` and before the device runs `compiled`. `imported`
  /// must outlive it.
  Judge(const Graph& imported, const Graph& compiled, const std::vector<Node>& preparation,
        const Engine& engine, Look look);
  Judge(const Judge&) = delete;
  Judge& operator=(const Judge&) = delete;

  /// Call for every layer in turn, as it ends.
  Verdict check(size_t layer, const Progress& progress = {});
  /// In its place for a product whose output went straight into the next layer. The reference's
  /// bits stand in for the device's, so that layer's check holds for both.
  Verdict check_unseen(size_t layer, const Progress& progress = {});
  /// After the last layer. `downloaded` is dense, in the format of the output's tensor.
  Verdict check_output(size_t output, std::span<const uint8_t> downloaded);

 private:
  using Bits = reference::Bits;

  Verdict check_preparation(size_t end);
  Verdict check_compiler(const Node& node, const Bits& got, const Progress& progress);
  Verdict check_device(const Node& node, const Bits& got, const Progress& progress);
  bool is_same_product(const Node& compiled, const Node& imported) const;
  Verdict check_attention(const Node& node, const Bits& got);
  Verdict check_product(const Node& node, const Bits& got, const RowsDone& rows_done) const;
  reference::HeldProduct held_product(const Node& node) const;
  reference::InputReader held_inputs(const Node& node) const;
  Verdict check_bounds(const View& view, const Bits& got) const;

  Bits look_at(const View& view, bool as_prepared = false) const;

  const Graph& imported_;
  Engine engine_;
  Look look_;
  std::vector<size_t> steps_;  ///< For each layer, its place in `plan_`.
  Graph plan_;                 ///< The layers, each after the preparation that it needs.
  size_t next_step_ = 0;
  const Node* unseen_ = nullptr;  ///< The layer before, if it was.
  /// Tensors that the host has prepared and that layers then change, as they were at first.
  std::map<TensorId, std::vector<uint8_t>> prepared_;

  // All three go on from the device's values of each layer that the imported graph has too.
  Interpreter<double> as_imported_;
  Interpreter<double> as_compiled_;
  Interpreter<reference::Interval> as_held_;  ///< This one from every value on the device.
};

}  // namespace systole
