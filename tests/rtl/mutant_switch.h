#pragma once

#include <string>
#include <utility>
#include <vector>

#include "tests/rtl/mutations.h"

// Many mutants in one build, where a build takes far longer than a run. Each expression that has
// mutants becomes a choice between them and itself, by a number from the environment.
namespace systole::test {

inline constexpr const char* kMutantVariable = "SYSTOLE_MUTANT";

/// The package that reads that number, for Verilator alone. With 0, no mutant is on.
std::string mutant_package();

class SwitchedFile {
 public:
  explicit SwitchedFile(std::string text);

  /// False, and no change, if the token is fixed as the design is elaborated.
  bool add(const Mutation& mutation, size_t number);
  std::string text() const;

 private:
  struct Expression {
    size_t begin, end;
    std::vector<std::pair<size_t, Mutation>> mutants;
  };

  std::string text_;
  std::vector<Expression> expressions_;  ///< Conditions, and what is assigned or given to an input.
};

}  // namespace systole::test
