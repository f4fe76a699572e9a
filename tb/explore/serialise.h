#pragma once

#include <optional>
#include <type_traits>
#include <variant>

#include "tb/report/json.h"

// How this program hands work to its own processes, and gets results back.

template <typename T>
struct nlohmann::adl_serializer<std::optional<T>> {
  static void to_json(systole::Json& json, const std::optional<T>& value) {
    if (value) json = *value;
  }
  static void from_json(const systole::Json& json, std::optional<T>& value) {
    value = json.is_null() ? std::nullopt : std::optional(json.get<T>());
  }
};

template <typename... T>
struct nlohmann::adl_serializer<std::variant<T...>> {
  static void to_json(systole::Json& json, const std::variant<T...>& value) {
    json = systole::Json::array({value.index()});
    std::visit(
        [&]<typename Held>(const Held& held) {
          if constexpr (!std::is_empty_v<Held>) json.push_back(held);
        },
        value);
  }
  static void from_json(const systole::Json& json, std::variant<T...>& value) {
    value = std::array{std::variant<T...>(T{})...}.at(json.at(0).get<size_t>());
    std::visit(
        [&]<typename Held>(Held& held) {
          if constexpr (!std::is_empty_v<Held>) json.at(1).get_to(held);
        },
        value);
  }
};

namespace systole {

/// MessagePack, whose strings may be any bytes, as names and messages are.
std::string packed(const auto&... values) {
  std::string bytes;
  Json::to_msgpack(Json::array({values...}), bytes);
  return bytes;
}

void read_in_order(const Json& json, auto&... values) {
  size_t index = 0;
  (json.at(index++).get_to(values), ...);
}

void unpack(const std::string& bytes, auto&... values) {
  read_in_order(Json::from_msgpack(bytes), values...);
}

// Members are listed by structured bindings, so that a new one does not compile until it is here.
#define SYSTOLE_SERIALISE(Type, ...)                                                              \
  static void to_json(Json& json, const Type& whole) {                                            \
    const auto& [__VA_ARGS__] = whole;                                                            \
    json = Json::array({__VA_ARGS__});                                                            \
  }                                                                                               \
  static void from_json(const Json& json, Type& whole) { /* NOLINT(bugprone-macro-parentheses) */ \
    auto& [__VA_ARGS__] = whole;                                                                  \
    read_in_order(json, __VA_ARGS__);                                                             \
  }

}  // namespace systole
