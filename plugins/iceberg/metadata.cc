#include "iceberg/metadata.h"

#include "iceberg/errors.h"
#include "record/document.h"

namespace penstock::iceberg {
namespace {

// The answer has every snapshot and is read for each commit, so it is not built as a `Json`.
class AnswerReader {
 public:
  explicit AnswerReader(std::string_view answer)
      : root_(document_.parse_record(answer).value_or(no_node)) {}

  Metadata read() {
    const NodeId table = field(root_, "metadata");
    Metadata metadata{.format_version = required(table, "format-version"),
                      .uuid = text(table, "table-uuid"),
                      .location = text(table, "location")};
    // Other versions have other fields, and are refused by the caller.
    if (metadata.format_version != 2) return metadata;
    metadata.last_sequence = number(table, "last-sequence-number").value_or(0);
    metadata.last_updated = UnixMillis{Duration{required(table, "last-updated-ms")}};
    metadata.last_column_id = static_cast<int32_t>(required(table, "last-column-id"));
    metadata.schema_id = static_cast<int32_t>(required(table, "current-schema-id"));
    metadata.spec_id = static_cast<int32_t>(required(table, "default-spec-id"));
    metadata.schemas = json(table, "schemas", "[]");
    metadata.specs = json(table, "partition-specs", "[]");
    metadata.refs = json(table, "refs", "{}");
    metadata.properties = properties(table, "properties");
    metadata.current = number(table, "current-snapshot-id");
    if (metadata.current == -1) metadata.current.reset();
    for (const Member each : elements(table, "snapshots")) add_snapshot(each.value, metadata);
    metadata.storage = storage(metadata.location);
    return metadata;
  }

 private:
  void add_snapshot(NodeId node, Metadata& metadata) {
    const NodeId summary = field(node, "summary");
    const int64_t id = required(node, "snapshot-id");
    metadata.snapshots[id] = {id,
                              number(node, "parent-snapshot-id"),
                              number(node, "sequence-number").value_or(0),
                              UnixMillis{Duration{required(node, "timestamp-ms")}},
                              text(node, "manifest-list"),
                              text(summary, "penstock.sink"),
                              text(summary, "penstock.offsets")};
    if (id == metadata.current) metadata.summary = properties(node, "summary");
  }

  // The credentials for the longest prefix of the location go before the general settings.
  Properties storage(const std::string& location) {
    Properties best;
    size_t longest = 0;
    for (const Member each : elements(root_, "storage-credentials")) {
      const std::string prefix = text(each.value, "prefix");
      if (prefix.size() < longest || !(location + '/').starts_with(prefix)) continue;
      longest = prefix.size();
      best = properties(each.value, "config");
    }
    best.merge(properties(root_, "config"));
    return best;
  }

  NodeId field(NodeId object, std::string_view name) {
    return document_.is(object, Kind::object) ? document_.find(object, name) : no_node;
  }

  std::string text(NodeId object, std::string_view name) {
    return std::string{document_.field_text(object, name)};
  }

  std::optional<int64_t> number(NodeId object, std::string_view name) {
    return parse_integer(document_.field_text(object, name));
  }

  int64_t required(NodeId object, std::string_view name) {
    if (const auto value = number(object, name)) return *value;
    throw_outage(
        R"(the catalog's answer has no "{}"; check that catalog.url names an Iceberg REST catalog)",
        name);
  }

  Members elements(NodeId object, std::string_view name) {
    const NodeId list = field(object, name);
    return document_.is_container(list) ? document_.members(list) : Members{};
  }

  Properties properties(NodeId object, std::string_view name) {
    Properties all;
    for (const Member each : elements(object, name)) {
      if (document_.is(each.value, Kind::string))
        all[std::string{each.name}] = document_.text(each.value);
    }
    return all;
  }

  std::string json(NodeId object, std::string_view name, const char* otherwise) {
    const NodeId node = field(object, name);
    std::string written;
    return document_.is_container(node) && document_.write(node, written) ? written : otherwise;
  }

  Document document_;
  NodeId root_;
};

std::string without_last_slash(std::string folder) {
  while (folder.ends_with('/')) folder.pop_back();
  return folder;
}

}  // namespace

Metadata Metadata::parse(std::string_view answer) { return AnswerReader{answer}.read(); }

const Snapshot* Metadata::find(std::optional<int64_t> id) const {
  const auto found = id ? snapshots.find(*id) : snapshots.end();
  return found == snapshots.end() ? nullptr : &found->second;
}

std::vector<const Snapshot*> Metadata::history() const {
  std::vector<const Snapshot*> line;
  for (const Snapshot* at = find(current); at != nullptr && line.size() < snapshots.size();
       at = find(at->parent))
    line.push_back(at);
  return line;
}

std::string Metadata::property(std::string_view name, std::string otherwise) const {
  const auto found = properties.find(name);
  if (found == properties.end()) return otherwise;
  return found->second;
}

std::string Metadata::data_folder() const {
  return without_last_slash(property("write.data.path", without_last_slash(location) + "/data"));
}

std::string Metadata::metadata_folder() const {
  return without_last_slash(
      property("write.metadata.path", without_last_slash(location) + "/metadata"));
}

}  // namespace penstock::iceberg
