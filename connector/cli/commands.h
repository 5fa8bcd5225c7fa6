#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "checks/lag_limits.h"
#include "kafka/sample.h"
#include "repair/stored_letter.h"
#include "sink/sink_draft.h"

// One function for each command. Each returns the program's exit status.
namespace penstock::cli {

enum ExitStatus : uint8_t { done = 0, failed_while_running = 1, wrong_usage = 2 };

// `paths` are pipeline files, and folders of them.
int validate(const std::vector<std::string>& paths, bool as_json);
int check(const std::vector<std::string>& paths, bool as_json);
// `address` may be empty, for that of the environment.
int health(std::string address, bool wants_ready);
int print_reference();
int print_schema(bool of_tests);

struct RunCommandOptions {
  std::vector<std::string> paths;
  // May be empty.
  std::string admin;
  bool until_end = false;
};
int run(const RunCommandOptions& options);

struct TestOptions {
  std::vector<std::string> paths;
  bool updates = false;
  bool as_json = false;
};
int test(const TestOptions& options);

// Which records to show. What is empty allows any.
struct RecordChoice {
  kafka::PartitionFilter partitions;
  std::optional<std::string> key;
  std::string where;
};

struct PreviewOptions {
  std::string file;
  // Empty for the source's topics.
  std::string input;
  std::optional<size_t> count;
  kafka::SampleFrom from = kafka::SampleFrom::latest;
  std::optional<Offset> offset;
  RecordChoice choice;
  Offset searched = 100'000;
  bool traces = false;
  bool as_json = false;
};
int preview(const PreviewOptions& options);

struct TapOptions {
  std::string file;
  RecordChoice choice;
  size_t rate = 2;
  std::optional<size_t> count;
  bool is_brief = false;
  bool sends_look_ups = false;
  bool as_json = false;
};
int tap(const TapOptions& options);

struct DemoOptions {
  // Both empty for the built-in pipeline.
  std::string file;
  std::string input;
  std::string folder = "penstock-demo";
  bool as_json = false;
};
int demo(const DemoOptions& options);

// What is empty is asked for on a terminal, or else has a default.
struct InitOptions : SinkAnswers {
  std::string file;
  std::string brokers;
  std::string topic;
  std::string group;
  std::string registry;
  std::string schema;
  std::string message;
  bool tls = false;
  std::string ca_file;
  std::string sasl_mechanism = "SCRAM-SHA-512";
  std::string sasl_username;
  std::string sink;
  bool as_json = false;
};
int init(InitOptions options);

struct LagOptions {
  std::vector<std::string> paths;
  bool watches = false;
  std::optional<Duration> interval;
  LagLimits limits;
  bool as_json = false;
};
int lag(const LagOptions& options);

struct StatusOptions : LagOptions {
  std::optional<uint64_t> max_dead_letters;
};
int show_status(const StatusOptions& options);

struct ResetOptions {
  std::string file;
  std::string to;
  std::vector<std::string> topics;
  std::vector<int32_t> partitions;
  std::string sinks = "reset";
  bool executes = false;
  bool as_json = false;
};
int reset_offsets(const ResetOptions& options);

struct RestoreOptions {
  std::string file;
  std::string from;
  // Each may be empty, for its default.
  std::string format;
  std::string key_format;
  std::string progress;
  std::optional<UnixMillis> since;
  std::optional<UnixMillis> until;
  std::vector<std::string> topics;
  std::vector<int32_t> partitions;
  bool executes = false;
  bool as_json = false;
};
int restore(const RestoreOptions& options);

struct LetterOptions {
  std::string file;
  LetterFilter filter;
  bool as_json = false;
  // For list and show.
  bool only_pending = false;
  size_t limit = 20;
  bool sends_look_ups = false;
  // For a discard.
  std::string reason;
  // For a replay.
  std::string to = "pipeline";
  std::string report;
  bool again = false;
  bool writes_superseded = false;
  bool executes = false;
};
int list_letters(const LetterOptions& options);
int show_letters(const LetterOptions& options);
int discard(const LetterOptions& options);
int replay_letters(const LetterOptions& options);
int list_replays(const std::string& file, bool as_json);

[[nodiscard]] std::string version_text();

}  // namespace penstock::cli
