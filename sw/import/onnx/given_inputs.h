#pragma once

#include <map>
#include <string>

#include "sw/import/import.h"
#include "sw/import/onnx/element_type.h"
#include "sw/import/onnx/model.h"
#include "sw/io/array.h"

namespace systole::onnx_reader {

/// An input that the user gave with --input.
struct GivenInput {
  std::string name, path;
  Array array;

  /// Throws InputError, naming the file and the input.
  [[noreturn]] void refuse(std::string_view cause) const;
  /// Refuses an element of `view`, a view of the array, that is outside these bounds.
  void check_range(const View& view, double lowest, double highest, std::string_view what) const;
};

/// By name.
using GivenInputs = std::map<std::string, GivenInput>;

/// `float` where the model does not say.
const ElementType& type_of(const Declaration& declaration);

/// Checks their names, kinds, ranges and ranks. Throws InputError.
GivenInputs read_given_inputs(const FileGraph& graph, const std::vector<InputFile>& files);

}  // namespace systole::onnx_reader
