#include "requests/escaping.h"

#include <algorithm>

#include "base/text.h"
#include "base/units.h"
#include "http_client/access.h"
#include "http_client/http_client.h"

namespace penstock::http {
namespace {

// The longest request line, or single header, that common servers accept.
constexpr size_t longest_line = 8 * KiB;

std::unexpected<RecordError> too_long(const char* type, const char* what) {
  return refuse(type,
                fmt::format("would make the {} longer than {}", what, format_size(longest_line)));
}

}  // namespace

RecordResult<> escape_for_url(std::string_view text, std::string& url) {
  if (text.empty() && !url.contains('?')) {
    return refuse("invalid_url", "is empty, which would make the URL's path another one");
  }
  append_percent_encoded(url, text.substr(0, longest_line));
  if (url.size() > longest_line) return too_long("invalid_url", "URL");
  return {};
}

RecordResult<> check_filled_url(std::string_view url) {
  for (const auto segment : split(url.substr(0, url.find('?')), '/')) {
    if (segment == "." || segment == "..") {
      return refuse(
          "invalid_url",
          fmt::format(R"(the URL's path would have the segment "{}", which leads elsewhere)",
                      segment));
    }
  }
  return {};
}

RecordResult<> escape_for_header(std::string_view text, std::string& header) {
  if (!fits_in_header(text)) {
    return refuse("invalid_header",
                  "has a line break or control character, which a header cannot hold");
  }
  if (header.size() + text.size() > longest_line) return too_long("invalid_header", "header");
  header += text;
  return {};
}

}  // namespace penstock::http
