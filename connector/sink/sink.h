#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "config/option.h"
#include "kafka/settings.h"
#include "kafka/source.h"
#include "sink/checkpoint.h"
#include "sink/failure.h"
#include "sink/item.h"
#include "sink/sink_admin.h"

// All that a sink has to provide. Batching, retries, finding a bad record, dead letters and
// offsets belong to the runtime.
namespace penstock {

// One for each lane. Blocking, and used by one thread.
class Writer {
 public:
  virtual ~Writer() = default;

  // Connects ahead of the first record, so that a fault shows early. It may never be called, and
  // its failure is only logged.
  virtual SinkResult<> prepare(Deadline /*deadline*/) { return {}; }

  // Returns once the batch is durable, or by the deadline. It is called again after any failure
  // but a fatal one, so it reconnects by itself.
  virtual WriteResult write(Batch batch, Deadline deadline) = 0;
};

// Something that a sink needs from each record. A worker evaluates it, so no sink sees Lua.
struct Slot {
  enum class Form : uint8_t {
    value,    // an expression's value, as any kind of cell
    json,     // an expression's value as JSON; nil fails the record, unless it is a tombstone
    line,     // likewise, but a string is itself, and a line break fails the record
    fields,   // an object, as a name and a value cell for each field; must be the last slot
    text,     // a template
    payload,  // a value as the source's `format` would read it back; nil is absent
    key,      // likewise for `key_format`
    headers,  // no expression: a name and a value cell for each header; must be the last slot
  };

  // Whether a tombstone that deletes needs it. Where it is not needed, its cell is absent.
  enum class Use : uint8_t { always, to_write, to_delete };

  Form form = Form::value;
  // The setting that holds the expression or template.
  config::Value source;
  // Templates: appends an expression's text so that it stays data where it goes, or refuses it.
  RecordResult<> (*escape)(std::string_view text, std::string& out) = nullptr;
  // Templates: may refuse the whole text.
  RecordResult<> (*check)(std::string_view text) = nullptr;
  // All items of a batch have the same cell here. Such slots must come first.
  bool same_in_batch = false;
  Use use = Use::always;
  // A `value` that is a column or an argument. One that only steers the write is shown apart.
  bool is_data = true;
};

// An entry of the replay history that replays leave.
struct ReplayEvent {
  std::string key;
  std::string value;
};

// What a writer may know of the pipeline around it.
struct SinkContext {
  kafka::SourceSettings source;
  kafka::DeadLetterTopic dead_letter_topic;
  Sender sender;
  // From any thread.
  std::function<Membership()> membership;
  // Set during a replay. A sink that commits offsets writes these in their place, to the first
  // partition of the replay history. From any thread.
  std::function<std::vector<ReplayEvent>(const CheckpointBatch&)> events;

  // The group that Kafka knows, under which sinks store what they have.
  [[nodiscard]] const std::string& group() const { return source.membership.at("group.id"); }
};

// A sink as a pipeline file describes it. Making one asks no service.
struct Sink {
  std::vector<Slot> slots;
  // A sink has one of these two. It is called once for each lane, from one thread.
  std::function<std::unique_ptr<Writer>(const SinkContext&)> make_writer;
  std::function<std::unique_ptr<CheckpointWriter>(const SinkContext&)> make_checkpoint_writer;
  // Each write takes one item, whatever `batch` says.
  bool single_items = false;
  // Replaces the type's default.
  std::optional<size_t> default_concurrency;
  // From the start of one write to the start of the next, over all lanes.
  Clock::duration write_interval{};
  // How long a checkpoint writer may keep a record staged.
  Duration longest_staging{};
  // Its checkpoints are the group's commits, and it writes the dead letters with them.
  bool commits_offsets = false;
  // A topic on the source's cluster that it writes to.
  std::string output_topic;

  SinkAdmin admin;
};

struct SinkType {
  std::string name;
  std::string help;
  // Beside those that every sink takes.
  std::vector<config::Option> options;
  int default_concurrency = 1;
  int max_concurrency = 1;
  int default_batch_records = 1;
  size_t default_batch_bytes = 0;
  // The keys that say where it writes. A reload knows a renamed sink by them.
  std::vector<std::string> destination_keys;
  // It takes `tombstones: delete`.
  bool can_delete = false;
  // Called on a faulty file too, so that all problems are found: any setting may be unusable.
  Sink (*make)(const config::Value& settings, config::Problems& problems) = nullptr;
};

using SinkTypes = std::vector<SinkType>;

// The `body` key of the sinks that write one value a record.
[[nodiscard]] inline config::Option body_option() {
  return {.name = "body",
          .type = config::Type::expression,
          .help = "What to write for each record. `record` is an object with all its fields.",
          .fallback = "value"};
}

[[nodiscard]] inline config::Option key_option() {
  return {.name = "key",
          .type = config::Type::expression,
          .help = "Each record's key. nil is none.",
          .fallback = "key"};
}

// For a sink that passes records on whole: the key, the body, and then the headers.
[[nodiscard]] inline std::vector<Slot> message_slots(const config::Value& settings) {
  return {{Slot::Form::key, settings["key"]},
          {Slot::Form::payload, settings["body"]},
          {Slot::Form::headers}};
}

[[nodiscard]] inline config::Option delivery_option(std::string help) {
  return {.name = "delivery",
          .type = config::Type::choice,
          .help = std::move(help),
          .fallback = "at_least_once",
          .words = {"at_least_once", "exactly_once"}};
}

// The words are in the order of `Compression`.
[[nodiscard]] inline config::Option compression_option(std::string help) {
  return {.name = "compression",
          .type = config::Type::choice,
          .help = std::move(help),
          .fallback = "none",
          .words = {"none", "gzip", "zstd"}};
}

}  // namespace penstock
