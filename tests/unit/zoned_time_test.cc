#include "base/zoned_time.h"

#include "support/test.h"

namespace penstock {

TEST_CASE("misspelt time zones, however many, do not hide the real ones", "[base]") {
  int refused = 0;
  for (int i = 0; i < 1500; ++i) {
    refused += format_in_zone({}, "%H", "Europe/Berlinn") ? 0 : 1;
    refused += parse_in_zone("1970-01-01", "", fmt::format("Europe/Berlin{}", i)) ? 0 : 1;
  }
  CHECK(refused == 3000);
  CHECK(format_in_zone({}, "%H:%M", "Asia/Tokyo").value_or("refused") == "09:00");
  CHECK(format_in_zone({}, "%H:%M", "Asia/Kathmandu").value_or("refused") == "05:30");
  CHECK_FALSE(format_in_zone({}, "%H", "Asia"));
}

}  // namespace penstock
