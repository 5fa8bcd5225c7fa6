#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include <array>
#include "base/clock.h"
#include "base/result.h"
#include "base/secrets.h"
#include "record/message.h"
#include "sink/failure.h"

namespace penstock {

enum class Stage : uint8_t { decode, transform, sink };
inline constexpr auto stage_names = std::to_array<const char*>({"decode", "transform", "sink"});

inline constexpr int dead_letter_version = 1;

[[nodiscard]] inline std::string_view lacking_sink(Stage stage, std::string_view error_type,
                                                   std::string_view component,
                                                   std::string_view only_sink) {
  return stage == Stage::sink && error_type != "unrouted" ? component : only_sink;
}

// A record that failed, and why.
struct DeadLetter {
  // The one sink that lacks the record, or empty if all do.
  [[nodiscard]] std::string_view lacking_sink() const {
    return penstock::lacking_sink(stage, error.type, component, only_sink);
  }

  const Message* message = nullptr;
  std::string part;
  Stage stage = Stage::decode;
  // The step or sink.
  std::string component;
  // Its message is one short, printable line without secrets: see `cleaned`.
  RecordError error;
  int attempts = 1;
  // Set if it failed before the sinks in a replay or after a reload, and the others have it.
  std::string only_sink;
};

[[nodiscard]] RecordError cleaned(RecordError error, const Secrets& secrets);

// `step "enrich"`, `sink "db"` or `the source`.
[[nodiscard]] std::string describe_component(Stage stage, const std::string& component);

// Who writes dead letters.
struct Sender {
  std::string group;
  std::string pipeline;
  std::string host;
};

// The `dlq.*` headers of a letter, in the current format.
[[nodiscard]] std::vector<std::pair<std::string, std::string>> dead_letter_headers(
    const DeadLetter& letter, const Sender& sender, UnixMillis failed_at);

// Blocking, and used by one thread.
class DeadLetterWriter {
 public:
  virtual ~DeadLetterWriter() = default;

  // As `Writer::prepare`.
  virtual SinkResult<> prepare(Deadline /*deadline*/) { return {}; }

  // One result for each letter. A success means that the letter is durable.
  virtual std::vector<SinkResult<>> write(std::span<const DeadLetter* const> letters,
                                          Deadline deadline) = 0;
};

}  // namespace penstock
