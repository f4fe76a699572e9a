#include "sc_models/ptx/module.h"

#include <cxxabi.h>
#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <memory>
#include <string>

#include "sc_models/base/arithmetic.h"
#include "sc_models/base/error.h"
#include "sc_models/base/text.h"

namespace systole::ptx {
namespace {

bool is_one_of(std::string_view token, std::initializer_list<std::string_view> choices) {
  return std::ranges::find(choices, token) != choices.end();
}

uint64_t read_alignment(Tokens& tokens) {
  const uint64_t alignment = tokens.take_integer();
  if (!std::has_single_bit(alignment) || alignment > 4096) {
    tokens.refuse("an alignment must be a power of two, up to 4096");
  }
  return alignment;
}

/// What precedes the name, as in `.shared .align 8 .f32`.
Declaration read_attributes(Tokens& tokens) {
  Declaration common{.line = tokens.line()};
  common.space = parse_space(tokens.take().substr(1)).value_or(Space::generic);
  uint64_t elements = 1;
  bool of_target = false;  // After `.ptr`, attributes describe what is pointed to.
  while (tokens.at_directive()) {
    const std::string_view word = tokens.take().substr(1);
    if (word == "align") {
      const uint64_t alignment = read_alignment(tokens);
      if (!of_target) common.alignment = alignment;
    } else if (word == "attribute") {
      for (const std::string_view token : {"(", ".managed", ")"}) tokens.expect(token);
    } else if ((word == "v2" || word == "v4") && common.space != Space::generic) {
      elements = word[1] - '0';
    } else if (is_one_of(word, {"texref", "surfref", "samplerref"})) {  // Refused where it is used.
      common.type = Type::b64;
      common.is_external = true;
    } else if (const auto type = parse_type(word)) {
      common.type = *type;
    } else if (word == "ptr" || (of_target && parse_space(word))) {
      of_target = true;
    } else {
      refuse_at(common.line, fmt::format("the SIMT unit has no {} variables", in_quotes(word)));
    }
  }
  if (common.type == Type::none) tokens.refuse_token("a type");
  common.bytes = elements * ceil_div(bits_of(common.type), 8);
  common.alignment = std::max(common.alignment, common.bytes);
  return common;
}

Declaration read_declarator(Tokens& tokens, Declaration variable) {
  variable.name = tokens.take_name();
  if (variable.space == Space::generic && tokens.accept("<")) {
    variable.numbered = tokens.take_integer();
    tokens.expect(">");
  }
  while (variable.space != Space::generic && variable.dimensions.size() < 8 && tokens.accept("[")) {
    variable.dimensions.push_back(tokens.peek() == "]" ? 0 : tokens.take_integer());
    variable.bytes = saturating_product({variable.bytes, variable.dimensions.back()});
    tokens.expect("]");
  }
  if (tokens.accept("=")) {
    variable.initial_value = tokens;
    if (tokens.peek() == "{") tokens.skip_braces();
    while (!is_one_of(tokens.peek(), {",", ";", ""})) tokens.take();
  }
  return variable;
}

std::vector<Declaration> read_parameters(Tokens& tokens) {
  std::vector<Declaration> parameters;
  if (!tokens.accept("(") || tokens.accept(")")) return parameters;
  do {
    if (!is_one_of(tokens.peek(), {".param", ".reg"})) tokens.refuse_token("a parameter");
    parameters.push_back(read_declarator(tokens, read_attributes(tokens)));
  } while (tokens.accept(","));
  tokens.expect(")");
  return parameters;
}

/// A directive between a function's parameters and its body. Most are hints to the assembler.
void read_bound(Tokens& tokens, Function& function) {
  LaunchBounds& bounds = function.bounds;
  const std::string_view directive = tokens.take();
  if (directive == ".pragma") {
    tokens.take();
    return tokens.expect(";");
  }
  if (directive == ".noreturn") return;
  if (!is_one_of(directive, {".maxntid", ".reqntid", ".maxnreg", ".minnctapersm", ".maxnctapersm",
                             ".maxclusterrank"})) {
    function.unsupported = directive;
    while (!tokens.at_directive() && !is_one_of(tokens.peek(), {"{", ";", ""})) tokens.take();
    return;
  }
  std::array<uint32_t, 3> sizes{1, 1, 1};
  for (uint32_t& size : sizes) {
    size = static_cast<uint32_t>(std::min<uint64_t>(tokens.take_integer(), 1 << 20));
    if (!tokens.accept(",")) break;
  }
  const Dim3 block{sizes[0], sizes[1], sizes[2]};
  if (directive == ".maxntid") bounds.most_threads = block.count();
  if (directive == ".reqntid") bounds.block = block;
  if (directive == ".maxnreg") bounds.most_registers = sizes[0];
}

void read_function(Tokens& tokens, Module& module) {
  Function function{.is_kernel = tokens.take() == ".entry"};
  function.results = read_parameters(tokens);
  function.name = tokens.take_name();
  function.parameters = read_parameters(tokens);
  while (tokens.at_directive()) read_bound(tokens, function);
  Function& known = module.functions[function.name];
  if (tokens.accept(";")) return;
  if (known.body) tokens.refuse(fmt::format("{} is defined twice", in_quotes(function.name)));
  function.body = tokens;
  tokens.skip_braces();
  known = std::move(function);
}

void read_directive(Tokens& tokens) {
  if (tokens.accept(".address_size")) {
    if (tokens.peek() != "64") tokens.refuse("the SIMT unit has 64-bit addresses; use -m64");
    tokens.take();
  } else if (tokens.accept(".section")) {
    tokens.take();
    tokens.skip_braces();
  } else if (is_one_of(tokens.peek(), {".version", ".target", ".pragma", ".alias"})) {
    do {
      tokens.take();
      tokens.take();
    } while (tokens.peek() == ",");
    tokens.accept(";");
  } else if (is_one_of(tokens.peek(), {".file", ".loc"})) {
    tokens.skip_line();
  } else {
    tokens.refuse_token("a PTX directive");
  }
}

/// "ns::scale<4>" for a C++ kernel.
std::string source_name(std::string_view symbol) {
  constexpr size_t kLongest = 1024;
  if (!symbol.starts_with("_Z") || symbol.size() > kLongest) return std::string(symbol);
  const std::unique_ptr<char, decltype(&std::free)> full(
      abi::__cxa_demangle(std::string(symbol).c_str(), nullptr, nullptr, nullptr), &std::free);
  std::string_view name = full ? full.get() : symbol;
  for (const std::string_view prefix : {"void ", "(anonymous namespace)::"}) {
    if (name.starts_with(prefix)) name.remove_prefix(prefix.size());
  }
  return std::string(name.substr(0, name.find('(')));
}

bool matches_name(std::string_view symbol, std::string_view name) {
  const std::string full = source_name(symbol);
  const std::string bare = full.substr(0, full.find('<'));
  return name.empty() || full == name || bare == name || bare.ends_with(fmt::format("::{}", name));
}

std::string listed(const std::vector<const Function*>& kernels) {
  constexpr size_t kMostListed = 20;
  std::vector<std::string> names;
  for (const Function* kernel : kernels) {
    const std::string symbol = printable(kernel->name);
    const std::string name = printable(source_name(kernel->name));
    names.push_back(name == symbol ? name : fmt::format("{} ({})", symbol, name));
    if (names.size() == kMostListed && kernels.size() > kMostListed) {
      names.push_back(fmt::format("and {} more", kernels.size() - kMostListed));
      break;
    }
  }
  return fmt::format("{}", fmt::join(names, ", "));
}

}  // namespace

bool at_declaration(const Tokens& tokens) {
  return tokens.at_directive() && (tokens.peek() == ".reg" || parse_space(tokens.peek().substr(1)));
}

std::vector<Declaration> read_declarations(Tokens& tokens) {
  const Declaration common = read_attributes(tokens);
  std::vector<Declaration> variables;
  do {
    variables.push_back(read_declarator(tokens, common));
  } while (tokens.accept(","));
  tokens.expect(";");
  return variables;
}

Module read_module(std::string_view text) {
  Module module;
  for (Tokens tokens(text); !tokens.peek().empty();) {
    const bool is_external = tokens.peek() == ".extern";
    if (is_external || is_one_of(tokens.peek(), {".visible", ".weak", ".common"})) tokens.take();
    if (is_one_of(tokens.peek(), {".entry", ".func"})) {
      read_function(tokens, module);
    } else if (at_declaration(tokens)) {
      for (Declaration& variable : read_declarations(tokens)) {
        variable.is_external = variable.is_external || is_external;
        module.variables[variable.name] = variable;
      }
    } else {
      read_directive(tokens);
    }
  }
  return module;
}

const Function& find_kernel(const Module& module, std::string_view name) {
  std::vector<const Function*> kernels;
  std::vector<const Function*> matches;
  for (const auto& [symbol, function] : module.functions) {
    if (!function.is_kernel) continue;
    if (symbol == name) return function;
    kernels.push_back(&function);
    if (matches_name(symbol, name)) matches.push_back(&function);
  }
  if (matches.size() == 1) return *matches.front();
  if (kernels.empty()) throw InputError("it has no kernel (.entry)");
  if (matches.empty()) {
    throw InputError(fmt::format("it has no kernel {}, only {}", in_quotes(name), listed(kernels)));
  }
  throw InputError(fmt::format("name one of the kernels {}", listed(matches)));
}

}  // namespace systole::ptx
