#include "sw/compiler/readers.h"

#include <map>

namespace systole {
namespace {

/// Which operation last wrote each range of the memory.
class Writers {
 public:
  struct Range {
    Extent extent;
    size_t operation;
  };

  std::vector<Range> overlapping(const Extent& extent) const {
    std::vector<Range> found;
    for (auto at = by_end_.upper_bound(extent.address);
         at != by_end_.end() && at->second.extent.overlaps(extent); ++at) {
      found.push_back(at->second);
    }
    return found;
  }

  void write(const Extent& extent, size_t operation) {
    for (const auto& [old, writer] : overlapping(extent)) {
      by_end_.erase(old.end());
      add(old.address, extent.address, writer);
      add(extent.end(), old.end(), writer);
    }
    add(extent.address, extent.end(), operation);
  }

 private:
  void add(uint64_t begin, uint64_t end, size_t operation) {
    if (begin < end) by_end_[end] = {{begin, end - begin}, operation};
  }

  std::map<uint64_t, Range> by_end_;
};

TensorRef ref(VectorOperation::Tensor& tensor) {
  return {&tensor.address, tensor.bytes, &tensor.on_chip};
}

}  // namespace

std::vector<TensorRef> operands_of(AnyOperation& operation) {
  std::vector<TensorRef> operands;
  if (auto* vector = std::get_if<VectorOperation>(&operation)) {
    for (VectorOperation::Tensor& operand : vector->operands) operands.push_back(ref(operand));
    return operands;
  }
  auto& product = std::get<Operation>(operation);
  operands = {{&product.a, product.a_bytes(), &product.a_on_chip},
              {&product.b, product.b_bytes(), &product.b_on_chip}};
  const Matrix sums = output_matrix(product.shape);
  if (product.c) operands.push_back({&*product.c, sums.bytes(DType::int32), nullptr});
  if (product.bias) operands.push_back({&*product.bias, sums.cols * kSumBytes, nullptr});
  return operands;
}

TensorRef output_of(AnyOperation& operation) {
  if (auto* vector = std::get_if<VectorOperation>(&operation)) return ref(vector->result);
  auto& product = std::get<Operation>(operation);
  return {&product.d, product.d_bytes(), &product.d_on_chip};
}

std::vector<Readers> find_readers(std::vector<AnyOperation> operations) {
  std::vector<Readers> readers(operations.size());
  Writers writers;
  for (size_t index = 0; index < operations.size(); ++index) {
    const std::vector<TensorRef> operands = operands_of(operations[index]);
    for (size_t operand = 0; operand < operands.size(); ++operand) {
      const Extent read = operands[operand].extent();
      for (const auto& [written, writer] : writers.overlapping(read)) {
        readers[writer].uses.push_back({index, operand});
        if (!written.contains(read) || operands[operand].on_chip == nullptr)
          readers[writer].can_move = false;
      }
    }
    writers.write(output_of(operations[index]).extent(), index);
  }
  return readers;
}

}  // namespace systole
