#pragma once

#include <set>
#include <string>
#include <vector>

namespace systole {

/// A library of standard cells, from one Liberty file or several.
struct CellLibrary {
  std::string name;
  std::vector<std::string> texts;  ///< Of each file, unpacked.
  /// One library with the cells of all files, which is how Yosys and ABC need them. A cell without
  /// delays is left out, since no path through it would be timed.
  std::string merged;
  std::set<std::string> cells, flip_flops;
  std::string buffer;  ///< The smallest, which is taken to drive the inputs.
  double buffer_input_ff = 0;
};

/// The files may be gzipped. Throws InputError for one that is not Liberty, for files whose units
/// differ, and for a library that no clocked design could be mapped to.
CellLibrary read_liberty(const std::vector<std::string>& paths);

}  // namespace systole
