#pragma once

#include <functional>
#include <random>

#include "tests/support/saved_tensors.h"

namespace systole::test {

/// Tiny transformers in plain loops, a sequence at a time. Each makes up a weight when it first
/// asks for it by name, so a pass also writes the model's checkpoint.
class PlainTransformers {
 public:
  using Row = std::vector<double>;
  using Rows = std::vector<Row>;  ///< One for each token.

  static constexpr size_t kBlocks = 2, kWidth = 24, kHeads = 4, kMlp = 10, kWords = 11;
  static constexpr size_t kPositions = 310;

  std::map<std::string, FloatTensor> tensors;
  std::string prefix;  ///< Before the names that follow.
  double epsilon = 0.01;
  std::vector<int64_t> ids, mask, types;

  /// What sets the Llama-like families apart. They have two K and V heads.
  struct Llama {
    Row frequencies;
    double rotary_scale = 1;
    size_t window = kPositions;
    bool qkv_bias = false;
    bool qk_norm = false;
  };

  // The last hidden state.
  Rows llama(const Llama& design);
  Rows gpt2(bool scales_by_depth);
  /// `type` is bert, roberta, mpnet or distilbert.
  Rows encoder(const std::string& type);
  /// Two channels of 4 × 6 pixels, in patches of 2 × 2.
  Rows vit(const std::vector<float>& pixels);

  Rows linear(const Rows& x, const std::string& name, size_t outputs, bool has_bias = true);
  Rows norm(Rows x, const std::string& name, bool is_rms = false);
  static Rows each(Rows x, double (*function)(double));
  static double gelu(double x);

 private:
  /// What is added to a head's score for a query and a key: −∞ hides it.
  using Term = std::function<double(size_t head, size_t query, size_t key)>;

  const std::vector<float>& weights(const std::string& name, const std::vector<uint64_t>& shape);
  Rows look_up(const std::string& name, size_t rows, const std::vector<int64_t>& places);
  Rows conv1d(const Rows& x, const std::string& name, size_t outputs);
  Rows attend(const Rows& q, const Rows& k, const Rows& v, double scale, const Term& term) const;
  Rows turned(const Rows& x, const std::string& norm_name, const Llama& design);

  std::mt19937 random_;
};

}  // namespace systole::test
