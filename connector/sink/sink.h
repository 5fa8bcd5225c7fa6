#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "config/option.h"
#include "sink/failure.h"
#include "sink/item.h"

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
    value,   // an expression's value, as any kind of cell
    json,    // an expression's value as JSON; nil fails the record, unless it is a tombstone
    line,    // likewise, but a string is itself, and a line break fails the record
    fields,  // an object, as a name and a value cell for each field; must be the last slot
    text,    // a template
  };

  Form form = Form::value;
  // The setting that holds the expression or template.
  config::Value source;
  // Templates: appends an expression's text so that it stays data where it goes, or refuses it.
  RecordResult<> (*escape)(std::string_view text, std::string& out) = nullptr;
  // Templates: may refuse the whole text.
  RecordResult<> (*check)(std::string_view text) = nullptr;
  // All items of a batch have the same cell here. Such slots must come first.
  bool same_in_batch = false;
};

// A sink as a pipeline file describes it. Making one does no I/O.
struct Sink {
  std::vector<Slot> slots;
  // Called once for each lane, from one thread.
  std::function<std::unique_ptr<Writer>()> make_writer;
  // Each write takes one item, whatever `batch` says.
  bool single_items = false;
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

}  // namespace penstock
