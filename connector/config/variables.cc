#include "config/variables.h"

#include <algorithm>
#include <cstdlib>

#include "base/files.h"
#include "base/text.h"
#include "base/units.h"

namespace penstock::config {
namespace {

using Expanded = std::expected<std::string, VariableError>;

std::unexpected<VariableError> malformed(std::string message) {
  return std::unexpected(VariableError{.message = std::move(message)});
}

std::unexpected<VariableError> unset(std::string message) {
  return std::unexpected(VariableError{.is_unset = true, .message = std::move(message)});
}

// Calls `resolve` with what stands inside each `${...}`.
template <class Resolve>
Expanded substitute(std::string_view text, const Resolve& resolve) {
  constexpr int deepest = 8;
  std::string out;
  for (size_t at = text.find("${"); at != std::string_view::npos; at = text.find("${")) {
    if (at > 0 && text[at - 1] == '$') {
      out.append(text.substr(0, at)) += '{';
      text.remove_prefix(at + 2);
      continue;
    }
    size_t end = at + 2;
    int depth = 1;
    for (; end < text.size() && depth > 0 && depth <= deepest; ++end) {
      if (text[end] == '{') ++depth;
      if (text[end] == '}') --depth;
    }
    if (depth != 0) return malformed("${ is not closed; write $${ for the characters themselves");
    auto value = resolve(text.substr(at + 2, end - at - 3));
    if (!value) return value;
    out.append(text.substr(0, at)) += *value;
    text.remove_prefix(end);
  }
  return out += text;
}

Expanded from_file(const Variables& variables, std::string_view reference,
                   const std::filesystem::path& folder, const Secrets& secrets) {
  auto path = variables.expand(reference, folder, secrets);
  if (!path) return path;
  const auto content = read_file(folder / *path, MiB);
  if (!content) return unset(content.error());
  std::string_view text = without_bom(*content);
  if (text.ends_with('\n')) text.remove_suffix(text.ends_with("\r\n") ? 2 : 1);
  secrets.remember(text);
  return std::string{text};
}

Expanded from_environment(const Variables& variables, std::string_view reference,
                          const std::filesystem::path& folder, const Secrets& secrets) {
  const size_t separator = reference.find(":-");
  const std::string name{reference.substr(0, separator)};
  if (name.empty() || !std::ranges::all_of(name, is_name_char)) {
    return malformed(
        "expected ${NAME}, ${NAME:-default} or ${file:PATH}; write $${ for a plain ${");
  }
  const auto extra = variables.extra.find(name);
  // NOLINTNEXTLINE(concurrency-mt-unsafe): the environment does not change once threads run.
  const char* value = extra != variables.extra.end() ? extra->second.c_str() : getenv(name.c_str());
  if (separator != std::string_view::npos && (value == nullptr || *value == '\0')) {
    return variables.expand(reference.substr(separator + 2), folder, secrets);
  }
  if (value == nullptr) {
    return unset(
        fmt::format("the variable {0} is not set; set it, or write ${{{0}:-default}}", name));
  }
  if (sounds_secret(name)) secrets.remember(value);
  return value;
}

}  // namespace

Expanded Variables::expand(std::string_view text, const std::filesystem::path& folder,
                           const Secrets& secrets) const {
  return substitute(text, [&](std::string_view reference) {
    constexpr std::string_view file = "file:";
    return reference.starts_with(file)
               ? from_file(*this, reference.substr(file.size()), folder, secrets)
               : from_environment(*this, reference, folder, secrets);
  });
}

Expanded refuse_variables(std::string_view text) {
  return substitute(text, [](std::string_view /*reference*/) -> Expanded {
    return malformed(
        R"(${...} is not replaced inside Lua; put it under "params" and read params.NAME)");
  });
}

}  // namespace penstock::config
