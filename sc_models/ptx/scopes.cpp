#include "sc_models/ptx/scopes.h"

#include <fmt/core.h>

#include <charconv>

#include "sc_models/base/text.h"

namespace systole::ptx {

void Scopes::open() { scopes_.emplace_back().stack_bytes = storage_.stack_bytes(); }

void Scopes::close() {
  const Scope scope = std::move(scopes_.back());
  scopes_.pop_back();
  storage_.cut_stack(scope.stack_bytes);
  for (const Reference& reference : scope.references) {
    Instruction& branch = program_.instructions[reference.instruction];
    if (const auto found = scope.labels.find(reference.label); found != scope.labels.end()) {
      branch.targets[reference.target] = found->second;
    } else if (is_open()) {
      scopes_.back().references.push_back(reference);
    } else {
      refuse_at(branch.line, fmt::format("there is no label {}", in_quotes(reference.label)));
    }
  }
}

void Scopes::declare(const Declaration& declaration) {
  if (declaration.numbered) {
    scopes_.back().numbered[declaration.name] = declaration;
  } else if (declaration.space == Space::generic) {
    bind(declaration.name, new_register(declaration.type));
  } else if (declaration.space == Space::local || declaration.space == Space::param) {
    bind(declaration.name, storage_.place_local(declaration));
  } else {
    bind(declaration.name, storage_.place_static(declaration));
  }
}

Symbol Scopes::find(std::string_view name, uint32_t line) {
  const std::string_view stem = name.substr(0, name.find_last_not_of("0123456789") + 1);
  uint64_t number = ~uint64_t{0};
  std::from_chars(name.begin() + stem.size(), name.end(), number);
  for (auto scope = scopes_.rbegin(); scope != scopes_.rend(); ++scope) {
    if (const auto found = scope->symbols.find(name); found != scope->symbols.end()) {
      return found->second;
    }
    const auto family = scope->numbered.find(stem);
    if (family != scope->numbered.end() && number < *family->second.numbered) {
      return scope->symbols[name] = new_register(family->second.type);
    }
  }
  if (const Declaration* variable = storage_.module_variable(name)) {
    return storage_.place_static(*variable);
  }
  if (storage_.is_function(name)) refuse_at(line, "the SIMT unit has no pointers to functions");
  if (const std::optional<Symbol> fixed = storage_.driver_register(name)) return *fixed;
  const Operand special = storage_.special_register(name);
  if (special == kNoOperand) {
    refuse_at(line, fmt::format("{} is no variable, and no register that the SIMT unit has",
                                in_quotes(name)));
  }
  return {Space::generic, special, true};
}

void Scopes::label(std::string_view name, uint32_t line) {
  if (!scopes_.back().labels.emplace(name, program_.instructions.size()).second) {
    refuse_at(line, fmt::format("the label {} stands twice", in_quotes(name)));
  }
}

void Scopes::add_target(std::string_view label) {
  std::vector<uint32_t>& targets = program_.instructions.back().targets;
  scopes_.back().references.push_back({program_.instructions.size() - 1, targets.size(), label});
  targets.push_back(kEnd);
}

}  // namespace systole::ptx
