#include "sw/import/onnx/rules/window.h"

#include <fmt/core.h>

#include <utility>

#include "sc_models/base/error.h"
#include "sc_models/base/text.h"

namespace systole::onnx_reader {

std::vector<ConvAxis> window_axes(const Call& call, const Sizes& input, const Sizes& filter) {
  const size_t rank = filter.size();
  const Integers strides = call.list("strides", Integers(rank, 1));
  const Integers dilations = call.list("dilations", Integers(rank, 1));
  const Integers pads = call.list("pads", Integers(2 * rank));
  require(rank > 0 && input.size() == rank + 2 && strides.size() == rank &&
              dilations.size() == rank && pads.size() == 2 * rank,
          "its window, strides, dilations and pads do not fit the rank of its input");
  const auto checked = [](int64_t value, int64_t least, std::string_view what) {
    if (value >= least && value <= int64_t{kMaxDimension}) return static_cast<uint64_t>(value);
    throw InputError(
        fmt::format("{} must be from {} to {}, not {}", what, least, kMaxDimension, value));
  };
  const std::string mode = call.text("auto_pad", "NOTSET");
  std::vector<ConvAxis> axes;
  for (size_t i = 0; i < rank; ++i) {
    ConvAxis axis{checked(static_cast<int64_t>(input[i + 2]), 1, "the input's size"),
                  checked(static_cast<int64_t>(filter[i]), 1, "a window"),
                  checked(strides[i], 1, "a stride"), checked(dilations[i], 1, "a dilation")};
    if (mode == "NOTSET") {
      axis.pad_before = checked(pads[i], 0, "padding");
      axis.pad_after = checked(pads[i + rank], 0, "padding");
    } else if (mode == "SAME_UPPER" || mode == "SAME_LOWER") {
      axis.pad_same();
      if (mode == "SAME_LOWER") std::swap(axis.pad_before, axis.pad_after);
    } else {
      require(mode == "VALID", in_quotes(mode) + " is not a kind of 'auto_pad'");
    }
    axes.push_back(axis);
  }
  return axes;
}

}  // namespace systole::onnx_reader
