#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <string>
#include <vector>

#include "base/result.h"
#include "base/secrets.h"
#include "config/value.h"

namespace penstock::config {

enum class Type : uint8_t {
  text,
  boolean,
  integer,
  duration,
  size,
  choice,         // one of `words`
  path,           // a relative one starts at the folder of the file that has it
  expression,     // Lua; variables are refused
  script,         // likewise
  text_template,  // text with {{ expressions }}
  data,           // any YAML, handed on as JSON
  list,           // of `children[0]`; a lone scalar is a list of one
  map,            // from any names to `children[0]`
  section,        // with the keys in `children`
  toggle,         // a section, or just true or false
  by_type,        // the section among `children` that its `type` key names
  by_key,         // the section among `children` whose name is one of its keys
};

// The one description of a key. Its checks, its default and its line in the reference all come
// from here.
struct Option {
  std::string name;
  Type type = Type::text;
  std::string help;
  // The default, spelled as in a file.
  std::string fallback;
  // Describes a default that is worked out later.
  std::string computed_default;
  bool required = false;
  // Kept out of every message.
  bool secret = false;
  // A reload may not change it, or for a section any key in it.
  bool needs_restart = false;
  // A choice's values, or words that may stand in for a number.
  std::vector<std::string> words;
  int64_t min = 0;
  int64_t max = std::numeric_limits<int64_t>::max();
  std::vector<Option> children;
  // For a value that is secret only in part, or only under some keys. Runs before `check`.
  std::function<void(const Value&, const Secrets&)> remember_secrets;
  // Runs on a given value that has passed the checks of its type.
  std::function<Result<>(const Value&)> check;
};

// A `remember_secrets` for a URL or a connection string.
inline void remember_credentials(const Value& url, const Secrets& secrets) {
  secrets.remember_credentials_in(url.text);
}

}  // namespace penstock::config
