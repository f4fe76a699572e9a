#pragma once

#include <map>
#include <vector>

#include "sc_models/ptx/module.h"

namespace systole::ptx {

/// What a name stands for.
struct Symbol {
  Space space = Space::generic;  ///< `generic` for a register.
  Operand operand = kNoOperand;  ///< The register, or a constant with the variable's address.
  bool is_special = false;
  Type type = Type::none;  ///< Of a register that the kernel declares.
};

/// Gives a program its registers, its constants and a place for each variable that it names.
class Storage {
 public:
  Storage(const Module& module, Program& program) : module_(module), program_(program) {}

  Operand new_register(Type type);
  Operand constant(uint64_t value);
  /// A constant so many bytes beyond a variable's address.
  Operand displaced(Operand address, uint64_t bytes);
  /// Such as `%tid.x`; kNoOperand for any other name.
  Operand special_register(std::string_view name);
  /// One that CUDA's driver fills for cooperative groups; nothing for any other name.
  std::optional<Symbol> driver_register(std::string_view name);
  bool is_clock(Operand operand) const;

  Symbol place_parameter(const Declaration& parameter);
  /// On the thread's stack, where the parameters of calls are too.
  Symbol place_local(const Declaration& variable);
  /// A shared, constant or global variable, which has one place however often it is asked for.
  Symbol place_static(const Declaration& variable);
  /// Null if the module has no such variable.
  const Declaration* module_variable(std::string_view name) const;
  bool is_function(std::string_view name) const { return module_.functions.contains(name); }

  uint64_t stack_bytes() const { return stack_bytes_; }
  void cut_stack(uint64_t bytes) { stack_bytes_ = bytes; }

  /// Writes initial values and places dynamic shared memory. Returns each register's 32-bit words.
  std::vector<uint8_t> finish();

 private:
  struct Initial {
    Declaration variable;
    uint64_t offset;
  };

  Operand dynamic_address(uint64_t offset);
  void read_values(Tokens& tokens, const Declaration& variable, size_t depth,
                   std::span<uint8_t> bytes);
  uint64_t read_value(Tokens& tokens, Type type);

  const Module& module_;
  Program& program_;
  std::vector<uint8_t> register_words_;
  std::map<uint64_t, Operand> constants_;
  std::map<const char*, Symbol> statics_;  ///< By where their names stand in the text.
  std::vector<Initial> uninitialised_;
  uint64_t stack_bytes_ = 0;
  /// Constants that count from the start of dynamic shared memory, until that is known.
  std::vector<Operand> dynamic_addresses_;
  uint64_t dynamic_alignment_ = 1;
};

}  // namespace systole::ptx
