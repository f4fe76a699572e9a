#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sc_models/memory/sparse_store.h"
#include "sw/driver/driver.h"
#include "sw/import/workload.h"
#include "tb/reference/reference.h"
#include "tb/run/seeded_data.h"

namespace systole {

/// The host's buffer for copying tensors of up to `bytes`.
Slab map_staging(uint64_t bytes);

/// One layer of a run: its tensors, where their values come from, and where they lie on the device.
class LayerJob {
 public:
  struct Tensor {
    DType dtype;
    Matrix matrix;  ///< Empty if the layer has no such tensor.
    Source source;
    SeededTensor seeded;
    std::string path;
    std::vector<uint8_t> given;  ///< By that file, or by the layer that made it.
    std::vector<double> unrounded;
    std::optional<Buffer> buffer;
    /// The layer and the input that it is the same tensor as, if it is not the first to read it.
    std::optional<std::pair<size_t, size_t>> same_as;

    uint64_t bytes() const { return matrix.bytes(dtype); }
    bool is_made() const { return source.kind == Source::Kind::layer; }
    bool is_own() const { return !is_made() && !same_as; }
    /// Where it begins in the output that it is a part of.
    uint64_t offset_bytes() const {
      return saturating_product({source.first_element, info(dtype).bits}) / 8;
    }
    std::vector<uint8_t> values() const;
    /// Without `values`, it takes the same time on the link and sends scratch.
    void upload(Driver& driver, bool values, const Slab& staging) const;
  };

  /// `index` tells the seeded data of one layer from another's.
  LayerJob(const Layer& layer, const Arithmetic& arithmetic, DType output_dtype, uint64_t seed,
           uint64_t index, std::optional<DType> weights_dtype = {});

  /// Takes these operands from .npy files instead; an empty path leaves one as it is.
  void use_files(const std::string& a_path, const std::string& b_path, const std::string& c_path);
  /// `keep_unrounded` is for a later comparison with FP64.
  void read_files(bool keep_unrounded);

  const Layer& layer() const { return layer_; }
  /// Its operands; for a product then C and the bias.
  std::vector<Tensor>& inputs() { return inputs_; }
  const std::vector<Tensor>& inputs() const { return inputs_; }
  Tensor& output() { return output_; }
  const Tensor& output() const { return output_; }
  DType output_dtype() const { return output_.dtype; }
  /// Of all its tensors. Saturates.
  uint64_t bytes() const;

  /// Once every tensor has its buffer.
  Task task() const;
  /// Returns the output only if it is to be kept.
  std::vector<uint8_t> download(Driver& driver, bool keep = true) const;
  /// For a product.
  ReferenceProblem problem(const MmaArithmetic& mma = {}) const;

 private:
  enum Input : uint8_t { kA, kB, kC, kBias };

  VectorWork vector_work() const;

  Layer layer_;
  Arithmetic arithmetic_;
  float scale_ = 1;
  std::vector<Tensor> inputs_;
  Tensor output_;
};

}  // namespace systole
