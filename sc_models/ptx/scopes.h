#pragma once

#include <map>
#include <string_view>
#include <vector>

#include "sc_models/ptx/storage.h"

namespace systole::ptx {

/// The names of one call of a function, in nested braces.
class Scopes {
 public:
  Scopes(Storage& storage, Program& program) : storage_(storage), program_(program) {}

  void open();
  /// Gives branches their targets. Those that name no label of this scope wait for the next.
  void close();
  bool is_open() const { return !scopes_.empty(); }

  void declare(const Declaration& declaration);
  void bind(std::string_view name, const Symbol& symbol) { scopes_.back().symbols[name] = symbol; }
  /// Also finds special registers and the module's variables.
  Symbol find(std::string_view name, uint32_t line);

  /// Labels the next instruction.
  void label(std::string_view name, uint32_t line);
  /// Adds a target to the latest instruction.
  void add_target(std::string_view label);

 private:
  struct Reference {
    size_t instruction, target;
    std::string_view label;
  };
  struct Scope {
    std::map<std::string_view, Symbol> symbols;
    std::map<std::string_view, Declaration> numbered;
    std::map<std::string_view, uint32_t> labels;
    std::vector<Reference> references;
    uint64_t stack_bytes = 0;
  };

  Symbol new_register(Type type) { return {.operand = storage_.new_register(type), .type = type}; }

  Storage& storage_;
  Program& program_;
  std::vector<Scope> scopes_;
};

}  // namespace systole::ptx
