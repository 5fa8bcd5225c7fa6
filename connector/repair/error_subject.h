#pragma once

#include <string>
#include <string_view>

namespace penstock {

// What an error message is about, without the record's data: `column qty`, `constraint
// orders_pkey`, `value.items[*].price`, or else a place such as `orders.lua:12`. Empty if it names
// none. It goes by the text, since a dead letter stores nothing more.
[[nodiscard]] std::string subject_of_error(std::string_view message);

}  // namespace penstock
