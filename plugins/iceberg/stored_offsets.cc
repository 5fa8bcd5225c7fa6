#include "iceberg/stored_offsets.h"

#include <set>

#include "base/digest.h"
#include "base/resources.h"
#include "base/text.h"
#include "iceberg/errors.h"

namespace penstock::iceberg {
namespace {

constexpr int property_version = 1;
constexpr size_t writer_bytes = 10;

std::string sink_id(const Warehouse& warehouse) {
  std::string id;
  http::append_percent_encoded(id, warehouse.context.group());
  http::append_percent_encoded(id += '/', warehouse.target.sink_name);
  return id;
}

std::string file_name_from(Offset offset) { return fmt::format("{:020}", offset); }

// Which of a table's commits are part of its main branch.
class Lineage {
 public:
  explicit Lineage(const Metadata& metadata) : history_(metadata.history()) {
    for (const Snapshot* snapshot : history_) sequences_.insert(snapshot->sequence);
    // Some writers clear a parent that has expired. But a replaced table starts without one too,
    // and then keeps the snapshots before it.
    const bool may_be_replaced =
        !history_.empty() && !history_.back()->parent && Json::parse(metadata.refs).size() <= 1;
    for (const auto& [id, snapshot] : metadata.snapshots) {
      if (may_be_replaced && !sequences_.contains(snapshot.sequence))
        abandoned_.insert(snapshot.sequence);
    }
  }

  // One that is older than all snapshots has expired.
  [[nodiscard]] bool has(int64_t sequence) const {
    return sequence == 0 || sequences_.contains(sequence) ||
           (!history_.empty() && sequence < history_.back()->sequence &&
            !abandoned_.contains(sequence));
  }

  [[nodiscard]] std::optional<Offset> offset_of(const std::string& sink,
                                                const Partition& partition) const {
    const std::string start = to_string(partition) + '=';
    for (const Snapshot* snapshot : history_) {
      for (const std::string_view entry : split(snapshot->offsets, ',')) {
        if (snapshot->sink == sink && entry.starts_with(start))
          return parse_integer(entry.substr(start.size()));
      }
    }
    return std::nullopt;
  }

 private:
  std::vector<const Snapshot*> history_;
  std::set<int64_t> sequences_;
  std::set<int64_t> abandoned_;
};

}  // namespace

std::string property_prefix(const Warehouse& warehouse) {
  return "penstock." + sink_id(warehouse) + '/';
}

Json read_own_property(const Table& table, const std::string& name) {
  const std::string key = property_prefix(table.warehouse()) + name;
  if (!table.metadata().properties.contains(key)) return nullptr;
  Json value = Json::parse(table.metadata().property(key), nullptr, false);
  if (!value.contains("version"))
    throw_fatal("the property {} of table {} is damaged; remove it, which may repeat records", key,
                table.name());
  if (value.at("version") != property_version) {
    throw_fatal("the property {} of table {} has format {}, which needs a newer Penstock", key,
                table.name(), value.at("version").dump());
  }
  return value;
}

std::optional<StoredOffset> read_offset(const Table& table, const Partition& partition) {
  const Json value = read_own_property(table, to_string(partition));
  if (value.is_null()) return std::nullopt;
  StoredOffset stored{{value.at("fence"),
                       value.at("next"),
                       {value.at("landmark_offset"), value.at("landmark_hash")},
                       value.value("routing", "")},
                      value.at("writer"),
                      value.at("sequence")};
  if (value.contains("gaps_from")) {
    stored.gaps_origin = {value.at("gaps_from"),
                          UnixMillis{Duration{value.at("gaps_since").get<int64_t>()}}};
  }
  return stored;
}

void write_offset(const Table& table, const Partition& partition, const StoredOffset& stored,
                  Changes& changes) {
  const auto& [fence, next, log_fingerprint, routing] = stored.checkpoint;
  Json value{{"version", property_version},
             {"fence", fence},
             {"next", next},
             {"landmark_offset", log_fingerprint.offset},
             {"landmark_hash", log_fingerprint.hash},
             {"writer", stored.writer},
             {"sequence", stored.sequence}};
  if (!routing.empty()) value["routing"] = routing;
  if (const auto& origin = stored.gaps_origin)
    value.update(
        {{"gaps_from", origin->offset}, {"gaps_since", origin->time.time_since_epoch().count()}});
  changes.properties[property_prefix(table.warehouse()) + to_string(partition)] = value.dump();
  changes.summary["penstock.sink"] = sink_id(table.warehouse());
  std::string& offsets = changes.summary["penstock.offsets"];
  offsets += fmt::format("{}{}={}", offsets.empty() ? "" : ",", to_string(partition), next);
}

std::string new_writer() { return random_hex(writer_bytes); }

StoredOffset moved_offset(const std::optional<StoredOffset>& before, Checkpoint to,
                          bool is_exactly_once, std::vector<Gap>& skipped) {
  StoredOffset moved{std::move(to), new_writer(), before ? before->sequence : 0};
  if (!is_exactly_once) return moved;
  const Offset next = moved.checkpoint.next;
  GapsOrigin origin{next, wall_time()};
  if (before && before->gaps_origin) {
    origin = {std::min(before->gaps_origin->offset, next), before->gaps_origin->time};
    if (before->checkpoint.next < next) skipped.push_back({before->checkpoint.next, next});
  }
  moved.gaps_origin = origin;
  return moved;
}

bool is_rolled_back(const Table& table, int64_t sequence) {
  return !Lineage{table.metadata()}.has(sequence);
}

void check_not_rolled_back(const Table& table, const std::vector<Partition>& partitions) {
  const Lineage lineage{table.metadata()};
  std::vector<std::string> losses;
  for (const Partition& partition : partitions) {
    const auto stored = read_offset(table, partition);
    if (!stored || lineage.has(stored->sequence)) continue;
    const auto offset = lineage.offset_of(sink_id(table.warehouse()), partition);
    losses.push_back(fmt::format("--topic {} --partition {} --to {}", partition.topic,
                                 partition.number, offset ? std::to_string(*offset) : "earliest"));
  }
  if (const Json replays = read_own_property(table, "replays");
      losses.empty() && !replays.is_null() && !lineage.has(replays.at("sequence"))) {
    throw_fatal(
        "table {} was rolled back or replaced, and has lost records that a replay added. Stop all "
        "members "
        "and run penstock offsets reset --to +0; then dlq replay --again can deliver them again",
        table.name());
  }
  if (losses.empty()) return;
  throw_fatal(
      "table {} was rolled back or replaced, and has lost records that were delivered to it. To go "
      "on "
      "without them, stop all members and run penstock offsets reset --to +0; to deliver them "
      "again, "
      "run it with each of: {}{}",
      table.name(), join(losses, "; "),
      table.warehouse().target.is_template ? ". The sink's other tables then get those records "
                                             "twice, unless you roll them back to the same time"
                                           : "");
}

std::string data_location(const Table& table, const std::string& writer, const Message& first) {
  return fmt::format("{}/{}/{}-{}.parquet", table.metadata().data_folder(), writer,
                     file_name_from(first.offset), random_hex(4));
}

void remove_strays(const Table& table, std::span<const StoredOffset> earlier, Deadline deadline) {
  // The commit has worked, so this must leave the caller time to go on.
  const Deadline sooner = Clock::now() + (deadline - Clock::now()) / 4;
  const auto removed = guarded([&] {
    run_side_by_side(earlier.size(), parallel_requests, [&](size_t i) {
      const std::string& writer = earlier[i].writer;
      if (writer.size() != 2 * writer_bytes || !std::ranges::all_of(writer, is_name_char)) return;
      table.storage().clear_from(table.metadata().data_folder() + '/' + writer,
                                 file_name_from(earlier[i].checkpoint.next), sooner);
    });
  });
  if (removed) return;
  table.warehouse().context.log.info(
      "files that no commit has taken may be left in table {}, for its removal of orphan files: {}",
      table.name(), removed.error().message);
}

}  // namespace penstock::iceberg
