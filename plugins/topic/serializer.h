#pragma once

#include <map>
#include <optional>

#include "decode/avro_types.h"
#include "requests/registry_client.h"
#include "sink/item.h"

namespace penstock::topic {

// The schema by which one side of the records is written.
struct Subject {
  // Empty for the topic's name with `-value` or `-key`.
  std::string name;
  // A number, or `latest`.
  std::string version;
};

struct SerializerSettings {
  http::Registry registry;
  // Empty for a side that is not written as Avro.
  std::optional<Subject> value;
  std::optional<Subject> key;
  bool ignores_unknown_fields = false;
  bool is_topic_fixed = false;

  [[nodiscard]] const std::optional<Subject>& subject(Side side) const {
    return side == Side::value ? value : key;
  }
};

// Writes Avro in the registry's framing. Blocking, and used by one thread.
class Serializer {
 public:
  explicit Serializer(SerializerSettings settings)
      : settings_(std::move(settings)), client_(settings_.registry) {}

  [[nodiscard]] bool writes(Side side) const { return settings_.subject(side).has_value(); }
  // Fetches the topic's schemas.
  SinkResult<> prepare(std::string_view topic, Deadline deadline);
  // Requires a side that it writes, and a cell that is not absent. A failure names no item.
  SinkResult<std::string> serialize(const Cell& cell, Side side, std::string_view topic,
                                    uint64_t& ignored_fields, Deadline deadline);

 private:
  struct WriterSchema {
    std::string subject;
    // The zero byte and the id.
    std::string frame;
    avro::Types types;
    TimePoint fetched_at;
  };

  // Fetches it unless it is younger than `longest_age`.
  SinkResult<const WriterSchema*> schema_for(Side side, std::string_view topic,
                                             Duration longest_age, Deadline deadline);
  SinkResult<WriterSchema> fetch(const std::string& subject, const std::string& version,
                                 bool is_fixed, Deadline deadline);

  SerializerSettings settings_;
  http::RegistryClient client_;
  // For each side, by topic. A fixed subject is under the empty name.
  std::array<std::map<std::string, WriterSchema, std::less<>>, 2> schemas_;
  Document document_;
};

}  // namespace penstock::topic
