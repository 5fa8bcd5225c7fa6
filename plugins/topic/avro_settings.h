#pragma once

#include "sink/sink_type.h"
#include "topic/serializer.h"

namespace penstock::topic {

// The keys of a Kafka sink that have it write Avro through a registry.
struct AvroSettings {
  enum class Encoding : uint8_t { source, registry };
  enum class UnknownFields : uint8_t { reject, ignore };

  struct OfSide {
    void declare(config::Binder& bind, Side side);

    config::Setting<Encoding> format;
    config::Setting<std::string> subject;
    config::Setting<std::optional<int>> version;
  };

  void declare(config::Binder& bind);
  // Empty if neither side is Avro.
  [[nodiscard]] std::optional<SerializerSettings> read(const SinkEntry& entry, bool is_topic_fixed,
                                                       config::Problems& problems) const;

  OfSide values;
  OfSide keys;
  config::Setting<UnknownFields> unknown_fields;
  config::Section<http::RegistrySettings> registry;
};

}  // namespace penstock::topic
