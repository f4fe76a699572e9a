#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "sw/workload/yaml_node.h"
#include "tb/cli/arguments.h"

namespace systole {

using KeyUser = std::function<void(const std::string& key, const std::string& value)>;
/// `arguments` name one workload or product, and size it. `name` may be empty.
using WorkloadUser = std::function<void(const Arguments& arguments, const std::string& name)>;

/// The --spec file; empty if there is none. Errors in what it holds get its name and their line.
class SweepSpec {
 public:
  explicit SweepSpec(std::string path);

  /// Gives the flags that were not typed the file's values.
  void fill_in(Arguments& arguments) const;
  /// Calls `use` with each key of a section, nested ones by dots, and its values, by commas.
  void for_each_key(std::string_view section, const KeyUser& use) const;
  void for_each_workload(const Arguments& arguments, const WorkloadUser& use) const;

 private:
  Arguments with_workload(const YamlNode& entry, Arguments arguments) const;

  std::string path_;
  YamlNode root_;
};

}  // namespace systole
