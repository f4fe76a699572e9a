#pragma once

#include <nlohmann/json.hpp>
#include <string>

namespace systole {

using Json = nlohmann::ordered_json;

/// The text of a result: `body`, after the schema's version.
inline std::string to_document(const Json& body) {
  Json document{{"schema", 1}};
  document.update(body);
  // A file name need not be UTF-8.
  return document.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace systole
