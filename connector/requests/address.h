#pragma once

#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "config/problems.h"
#include "sink/item.h"
#include "sink/slot.h"

namespace penstock::http {

// The `url` and `headers` of an HTTP sink or look-up. Both may contain record data.
class Address {
 public:
  [[nodiscard]] static config::Option url_option();
  [[nodiscard]] static config::Option headers_option();

  // `tls` is only checked against the URL.
  Address(const config::Value& url, const config::Value& headers, const config::Value& tls,
          config::Problems& problems);

  // What url() and set_headers() need from a record. Their `cells` must start with these slots'
  // cells.
  [[nodiscard]] const std::vector<Slot>& slots() const { return slots_; }
  [[nodiscard]] bool is_url_fixed() const { return fixed_url_.has_value(); }
  [[nodiscard]] bool has_header(std::string_view name) const;
  // Does nothing if the operator has given that header.
  void add_header(std::string_view name, std::string_view value);

  [[nodiscard]] std::string url(std::span<const Cell> cells) const;
  void set_headers(std::span<const Cell> cells, std::vector<std::string>& lines) const;

 private:
  std::vector<Slot> slots_;
  std::optional<std::string> fixed_url_;
  std::vector<std::string> fixed_lines_;
  // In lower case.
  std::set<std::string> names_;
};

[[nodiscard]] config::Option rate_limit_option();
// From the start of one request to the start of the next. 0 if there is no limit.
[[nodiscard]] Clock::duration read_rate_limit(const std::string& rate_limit);

}  // namespace penstock::http
