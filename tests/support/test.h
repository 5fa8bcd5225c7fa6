#pragma once

// Catch2, version 2 or 3, and what every test uses.

#if __has_include(<catch2/catch_test_macros.hpp>)
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/generators/catch_generators_range.hpp>
#else
#include <catch2/catch.hpp>
#endif

#include <fmt/format.h>

#include <chrono>
#include <string>
#include <vector>

#define CHECK_CONTAINS(text, part)                                   \
  do {                                                               \
    const std::string checked_text{text};                            \
    const std::string wanted_part{part};                             \
    INFO("looked for: " << wanted_part << "\nin: " << checked_text); \
    CHECK(checked_text.contains(wanted_part));                       \
  } while (false)

namespace penstock {

using namespace std::chrono_literals;
using namespace std::string_literals;
using Lines = std::vector<std::string>;

}  // namespace penstock
