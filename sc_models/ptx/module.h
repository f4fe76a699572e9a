#pragma once

#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "sc_models/ptx/program.h"
#include "sc_models/ptx/tokens.h"

// The outline of a PTX file. Bodies and initial values are left unread, so that what one kernel
// does not use cannot keep it from running.
namespace systole::ptx {

struct Declaration {
  std::string_view name;
  uint32_t line = 0;
  Space space = Space::generic;  ///< `generic` for a register.
  Type type = Type::none;
  uint64_t alignment = 1;
  uint64_t bytes = 0;
  std::vector<uint64_t> dimensions;  ///< 0 for `[]`.
  std::optional<uint64_t> numbered;  ///< So many registers, as in `%r<8>`.
  bool is_external = false;
  std::optional<Tokens> initial_value;
};

struct Function {
  std::string_view name;
  bool is_kernel = false;
  std::vector<Declaration> results, parameters;
  std::optional<Tokens> body;  ///< At its opening brace.
  LaunchBounds bounds;
  std::string_view unsupported;  ///< A directive that keeps it from running.
};

struct Module {
  std::map<std::string_view, Function> functions;
  std::map<std::string_view, Declaration> variables;
};

Module read_module(std::string_view text);
/// See read_program() for `name`.
const Function& find_kernel(const Module& module, std::string_view name);

bool at_declaration(const Tokens& tokens);
/// One statement, through its semicolon.
std::vector<Declaration> read_declarations(Tokens& tokens);

}  // namespace systole::ptx
