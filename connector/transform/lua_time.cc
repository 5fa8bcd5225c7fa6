// `time`.
#include <array>
#include <cmath>

#include "base/zoned_time.h"
#include "transform/lua_context.h"

namespace penstock::lua {
namespace {

std::string_view optional_view(lua_State* lua, int index, std::string_view fallback) {
  return lua_isnoneornil(lua, index) ? fallback : check_view(lua, index);
}

// These two leave their text, or the error's, in the scratch string.
bool format_to_scratch(Context& context, UnixMicros time, std::string_view pattern,
                       std::string_view zone) {
  const auto text = format_in_zone(time, pattern, zone);
  context.scratch = text ? *text : text.error();
  return text.has_value();
}

std::optional<UnixMicros> parse_or_explain(Context& context, std::string_view text,
                                           std::string_view pattern, std::string_view zone) {
  const auto time = parse_in_zone(text, pattern, zone);
  if (time) return *time;
  context.scratch = time.error();
  return std::nullopt;
}

int time_format(lua_State* lua) {
  constexpr double first = -62'135'596'800'000;
  constexpr double end = 253'402'300'800'000;
  const double millis = luaL_checknumber(lua, 1);
  luaL_argcheck(lua, millis >= first && millis < end, 1,
                "a time is milliseconds since 1970, within the years 1 to 9999");
  const double whole = std::floor(millis);
  const UnixMicros time{std::chrono::microseconds{std::llround(whole) * 1000 +
                                                  std::llround((millis - whole) * 1000)}};
  Context& context = context_of(lua);
  if (!format_to_scratch(context, time, optional_view(lua, 2, ""), optional_view(lua, 3, "UTC")))
    return luaL_error(lua, "time.format: %s", context.scratch.c_str());
  push_text(lua, context.scratch);
  return 1;
}

int time_parse(lua_State* lua) {
  Context& context = context_of(lua);
  const auto time = parse_or_explain(context, check_view(lua, 1), optional_view(lua, 2, ""),
                                     optional_view(lua, 3, "UTC"));
  if (!time) return luaL_error(lua, "time.parse: %s", context.scratch.c_str());
  const int64_t micros = time->time_since_epoch().count();
  if (micros % 1000 == 0) {
    lua_pushinteger(lua, micros / 1000);
  } else {
    lua_pushnumber(lua, static_cast<double>(micros) / 1000);
  }
  return 1;
}

int time_now(lua_State* lua) {
  lua_pushinteger(lua, wall_time().time_since_epoch().count());
  return 1;
}

}  // namespace

void open_time(lua_State* lua) {
  add_library(lua, "time",
              std::to_array<luaL_Reg>(
                  {{"format", time_format}, {"parse", time_parse}, {"now", time_now}, {}})
                  .data());
}

}  // namespace penstock::lua
