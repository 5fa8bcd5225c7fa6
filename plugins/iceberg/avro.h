#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "base/json_report.h"

// Avro's container files, in which Iceberg keeps its manifests. Reading throws `TableError`.
namespace penstock::iceberg {

void append_long(std::string& out, int64_t value);
void append_bytes(std::string& out, std::string_view bytes);
// Starts the value of a union of null and one other type. Returns `has_value`.
bool append_optional(std::string& out, bool has_value);

// Reads values from the start of its bytes.
class AvroReader {
 public:
  // `source` names the file in messages. Both must outlive this.
  AvroReader(std::string_view bytes, const std::string& source) : rest_(bytes), source_(source) {}

  [[nodiscard]] std::string_view rest() const { return rest_; }
  int64_t read_long();
  std::string_view read_fixed(int64_t size);
  std::string_view read_bytes() { return read_fixed(read_long()); }
  // If `type` is a union, reads which branch follows. Null if the value is null.
  const Json* read_branch(const Json& type);
  // Calls `read_item` for each item of an array or a map.
  void read_items(const std::function<void()>& read_item);
  // Calls `read_field` with the id and the type of each field that is not null. It returns false
  // for a field that it has not read.
  void read_record(const Json& type, const std::function<bool(int64_t, const Json&)>& read_field);
  void skip(const Json& type);

  [[noreturn]] void report_damage() const;

 private:
  std::string_view rest_;
  const std::string& source_;
};

using AvroHeader = std::map<std::string, std::string, std::less<>>;

class AvroFile {
 public:
  AvroFile(std::string content, std::string source);
  AvroFile(const AvroFile&) = delete;
  AvroFile& operator=(const AvroFile&) = delete;

  [[nodiscard]] const AvroHeader& header() const { return header_; }
  [[nodiscard]] const Json& schema() const { return schema_; }
  // `read_record` must read all of one record.
  void for_each(const std::function<void(AvroReader&)>& read_record) const;

 private:
  [[nodiscard]] std::string decompressed(std::string_view block) const;

  const std::string content_;
  const std::string source_;
  AvroHeader header_;
  Json schema_;
  std::string_view sync_marker_;
  std::string_view blocks_;
};

class AvroFileWriter {
 public:
  // `header` must have `avro.schema`.
  explicit AvroFileWriter(AvroHeader header);

  // Where to append the next record.
  [[nodiscard]] std::string& next_record();
  [[nodiscard]] std::string finish() &&;

 private:
  void end_block();

  const std::string sync_marker_;
  std::string file_;
  std::string block_;
  int64_t records_in_block_ = 0;
};

// For a schema: fields with Iceberg's ids, and a record type.
[[nodiscard]] Json avro_field(int id, std::string_view name, Json type);
[[nodiscard]] Json optional_avro_field(int id, std::string_view name, Json type);
[[nodiscard]] Json avro_record(std::string_view name, std::vector<Json> fields);
[[nodiscard]] Json avro_array(int element_id, Json items);

}  // namespace penstock::iceberg
