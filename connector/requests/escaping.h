#pragma once

#include <string>
#include <string_view>

#include "base/result.h"

// Keeps record data from changing the shape of a request. See `Slot::escape` and `Slot::check`.
namespace penstock::http {

RecordResult<> escape_for_url(std::string_view text, std::string& url);
RecordResult<> check_filled_url(std::string_view url);

RecordResult<> escape_for_header(std::string_view text, std::string& header);

}  // namespace penstock::http
