#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

namespace systole {

/// The command line as it was typed. The commands read the words, and refuse those that are wrong.
struct Arguments {
  std::string program;
  std::string command;
  bool json = false;
  std::string mistake;  ///< Why the line is refused, if it is. Only some of it has then been read.

  std::string device;  ///< Empty if none was named.
  std::vector<std::string> assignments;

  std::array<std::string, 3> sizes;
  std::string workload;
  std::string trace_path;

  /// Flags such as --dtype and --batch, which a spec has too, each with its word.
  std::vector<std::pair<std::string, std::string>> choices;
  std::optional<std::string> fidelity;
  bool timing_only = false;
  bool no_extrapolation = false;
  bool verify = false;

  std::vector<std::string> tilings, explained_layers;
  bool explain = false;

  std::string a_path, b_path, c_path, save_path;
  std::string out_folder, timeline_path;
  std::string spec, baseline_path;

  std::string rtl_folder, waves_path;
  std::vector<std::string> rtl_layers;

  std::string seeds = "1";
  std::string only;
  bool coverage = false;
  bool fail_fast = false;

  std::string executor = "local";
  std::optional<std::string> jobs, pack;
  std::vector<std::string> sbatch_options;

  std::vector<std::string> workloads, gemms, varied, minima, maxima;

  std::string ptx_path, entry, grid, block, threads;
  std::optional<std::string> regs, shared;
  std::vector<std::string> kernel_arguments;

  bool list = false;
  bool reference = false;
};

/// Returns nothing if the line only asked for help or the version, which has then been printed.
/// Throws InputError if it names no command.
std::optional<Arguments> parse_arguments(int argc, const char* const* argv);

}  // namespace systole
