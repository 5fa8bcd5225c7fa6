#pragma once

#include "sink/retry_settings.h"

namespace penstock {

struct SinkType;

enum class Order : uint8_t { partition, key, none };
enum class Tombstones : uint8_t { skip, write, dead_letter, delete_row };

// The most that `concurrency: auto` reaches.
inline constexpr size_t highest_auto_concurrency = 256;

struct BatchSettings {
  void declare(config::Binder& bind, const SinkType& type);

  config::Setting<size_t> records;
  config::Setting<size_t> bytes;
  config::Setting<Duration> wait;
};

// The keys that every sink takes. The core reads them, and a sink may look at them.
struct SinkSettings {
  // These are handed in because they belong to Lua, which this folder does not link.
  struct LuaOptions {
    config::Option params;
    config::Option transforms;
  };
  void declare(config::Binder& bind, const SinkType& type, const LuaOptions& lua);

  config::Setting<std::string> type_name;
  config::Value when;
  config::Value params;
  config::Value transforms;
  config::Setting<Tombstones> tombstones;
  config::Setting<Order> order;
  // Empty for `auto`.
  config::Setting<std::optional<size_t>> concurrency;
  config::Setting<Duration> timeout;
  config::Section<BatchSettings> batch;
  config::Section<RetrySettings> retry;
};

// The rest are keys that several types of sink declare for themselves.

[[nodiscard]] config::Option body_option();
[[nodiscard]] config::Option key_option();

enum class Guarantee : uint8_t { at_least_once, exactly_once };
// Gives a `Guarantee`.
[[nodiscard]] config::Option delivery_option(std::string help);
// Gives a `Compression`.
[[nodiscard]] config::Option compression_option(std::string help);

}  // namespace penstock
