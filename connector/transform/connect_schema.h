#pragma once

#include <list>
#include <optional>
#include <string>
#include <vector>

#include "record/document.h"
#include "record/schema_types.h"

// The schemas of Kafka Connect's JSON converter. Only transform/ includes this.
namespace penstock {

// What a schema says about its own value.
struct ConnectType {
  // Null if the value needs neither decoding nor a type.
  const SchemaType* known = nullptr;
  // A decimal's.
  std::optional<int64_t> scale;
  std::optional<int64_t> precision;
};

[[nodiscard]] ConnectType connect_type_of(Document& document, NodeId schema);

// A schema without the parts that leave their values as they are.
struct ConnectSchema {
  enum class Shape : uint8_t { scalar, structure, array, map };

  ConnectType type;
  Shape shape = Shape::scalar;
  // Its name in the structure that it is a field of.
  std::string field;
  // A structure's fields, or the one schema of an array's elements or a map's values.
  std::vector<ConnectSchema> parts;
};

// Every event repeats its schema, so the latest schemas are remembered by their text.
class ConnectSchemas {
 public:
  // Requires a node that is free of cycles. The result is valid until the next call.
  [[nodiscard]] const ConnectSchema& read(Document& document, NodeId schema);

 private:
  // The latest used is first.
  std::list<std::pair<std::string, ConnectSchema>> known_;
  size_t known_bytes_ = 0;
  ConnectSchema unremembered_;
};

}  // namespace penstock
