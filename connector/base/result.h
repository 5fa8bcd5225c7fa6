#pragma once

#include <fmt/format.h>

#include <expected>
#include <string>
#include <utility>

namespace penstock {

// A value, or a message for the operator that names the cause and, where there is one, the remedy.
template <class T = void>
using Result = std::expected<T, std::string>;

template <class... Args>
[[nodiscard]] std::unexpected<std::string> fail(fmt::format_string<Args...> format,
                                                Args&&... args) {
  return std::unexpected(fmt::format(format, std::forward<Args>(args)...));
}

// Why one record cannot go on. `type` is short and stable: it becomes `dlq.error.type`.
struct RecordError {
  std::string type;
  std::string message;
};

template <class T = void>
using RecordResult = std::expected<T, RecordError>;

[[nodiscard]] inline std::unexpected<RecordError> refuse(std::string type, std::string message) {
  return std::unexpected(RecordError{std::move(type), std::move(message)});
}

}  // namespace penstock
