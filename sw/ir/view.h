#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace systole {

using TensorId = size_t;
using Sizes = std::vector<uint64_t>;

/// Saturates.
uint64_t elements_in(std::span<const uint64_t> shape);
/// Of a dense row-major tensor.
Sizes dense_strides(const Sizes& shape);
/// "2 x 3", or "scalar".
std::string describe(const Sizes& shape);

/// `size` elements that lie `stride` apart.
struct Axis {
  uint64_t size = 1;
  uint64_t stride = 0;
  bool operator==(const Axis&) const = default;
};
/// A loop nest, the outermost first.
using Axes = std::vector<Axis>;

/// The same walk, without axes of size 1 and with those joined that continue each other.
Axes merged(const Axes& axes);

/// Elements of a dense row-major tensor: those that `axes` walk through from `offset` on, arranged
/// as `shape`. So reshapes, slices, transposes and broadcasts are views, and any mix of them is one
/// unless it cuts across an axis.
struct View {
  TensorId tensor = 0;
  uint64_t offset = 0;
  Axes axes;  ///< Merged.
  Sizes shape;

  size_t rank() const { return shape.size(); }
  uint64_t elements() const { return elements_in(shape); }
  /// From its first element through its last.
  uint64_t span() const;
  bool is_broadcast() const;
  /// Leaves out the repeats of a broadcast, and of windows that overlap.
  uint64_t distinct_elements() const;
  /// It reaches each of a tensor's `elements` once.
  bool covers(uint64_t elements) const;
  bool operator==(const View&) const = default;
};

View whole_view(TensorId tensor, const Sizes& shape);

/// The axes that make up each of the shape's dimensions; nothing if an axis straddles two unevenly.
std::optional<std::vector<Axes>> dimensions_of(const View& view);

/// `view`, of a tensor whose elements turn out to be those of `place`, as a view of the tensor
/// behind that. Nothing if no strides express it.
std::optional<View> compose(const View& view, const View& place);

/// Where `view` covers its tensor: for each of the tensor's elements, its place in the view.
View inverse(const View& view);

/// For example "t3[8 + 2x4 + 3x1] as 2 x 3".
std::string describe(const View& view);

}  // namespace systole
