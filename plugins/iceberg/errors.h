#pragma once

#include <stdexcept>

#include "aws/store_client.h"
#include "base/json_report.h"
#include "sink/failure.h"
#include "staging/disk.h"

// This folder reports failures by exceptions, since most of its steps are runs of requests.
namespace penstock::iceberg {

struct TableError : std::runtime_error {
  explicit TableError(Failure its_failure, bool is_request_invalid = false)
      : std::runtime_error(its_failure.message),
        failure(std::move(its_failure)),
        is_invalid(is_request_invalid) {}
  Failure failure;
  // The catalog has refused what the request says.
  bool is_invalid;
};

template <class... Args>
[[noreturn]] void throw_outage(fmt::format_string<Args...> text, Args&&... args) {
  throw TableError{Failure::down("iceberg_error", fmt::format(text, std::forward<Args>(args)...))};
}

template <class... Args>
[[noreturn]] void throw_fatal(fmt::format_string<Args...> text, Args&&... args) {
  throw TableError{
      {Verdict::fatal, "iceberg_error", fmt::format(text, std::forward<Args>(args)...)}};
}

template <class Value>
Value or_throw(SinkResult<Value> result) {
  if (!result) throw TableError{std::move(result.error())};
  return *std::move(result);
}

// Turns this folder's exceptions into the step's failure.
template <class Step>
auto guarded(const Step& step) -> SinkResult<decltype(step())> {
  try {
    if constexpr (std::is_void_v<decltype(step())>) {
      step();
      return {};
    } else {
      return step();
    }
  } catch (const TableError& error) {
    return std::unexpected(error.failure);
  } catch (const aws::StoreError& error) {
    return std::unexpected(Failure::down("s3_error", error.what()));
  } catch (const DiskError& error) {
    return std::unexpected(failure_of(error));
  } catch (const Json::exception& error) {
    return std::unexpected(Failure::down(
        "iceberg_error",
        fmt::format("the table's metadata is not as Iceberg specifies it: {}", error.what())));
  }
}

}  // namespace penstock::iceberg
