#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>

#include "sw/runtime/runtime.h"
#include "tb/platform/platform.h"
#include "tb/reference/verdict.h"

namespace systole {

/// Looks at each layer's output as the layer ends, in the memory or in the SRAM, and holds it to
/// the references. It costs the device no cycle.
class Verifier {
 public:
  /// Told what it is doing, and how many of the layer's MACs it has been through.
  using Progress = std::function<void(const std::string& activity, uint64_t macs)>;

  /// Make it after both uploads and before the first layer runs. `imported` is the graph that
  /// make_schedule() was given, with its values. All four must outlive it.
  Verifier(const Graph& imported, const Executable& executable, const Runtime& runtime,
           Platform& platform, const MmaArithmetic& mma, Unit unit);
  ~Verifier();

  /// Call for every layer in turn, before the next has ended.
  Verdict check(size_t layer, const Progress& progress = {});

  /// After the last layer, for each of the graph's outputs: is what Runtime::download() gave the
  /// tensor that was verified, and the one that the imported graph names?
  Verdict check_output(size_t output, std::span<const uint8_t> downloaded);

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace systole
