#include <fstream>

#include "base/files.h"
#include "base/json_report.h"
#include "base/json_text.h"
#include "base/line_reader.h"
#include "base/text.h"
#include "cli/loading.h"
#include "cli/process_log.h"
#include "runtime/live_trial.h"

namespace penstock::cli {
namespace {

// Why a record, or one of its parts, goes to no sink.
std::vector<std::string> omissions(const RecordCounts& counts) {
  std::vector<std::string> reasons;
  if (counts.dropped > 0) reasons.emplace_back("dropped by a step");
  if (counts.unrouted > 0) reasons.emplace_back(R"(matches no sink's "when")");
  if (counts.skipped_tombstones > 0) reasons.emplace_back("skipped as a tombstone");
  return reasons;
}

// Joined as text around `to` and `data`, so that the record's numbers keep their exact digits.
std::string to_json(const Message& message, const TrialResult& result) {
  std::vector<std::string> outputs;
  outputs.reserve(result.outputs.size());
  for (const SinkOutput& each : result.outputs) {
    outputs.push_back(join_json_object({{"sink", json_string(each.sink)},
                                        {"id", json_string(record_id(message, each.part))},
                                        {"to", each.address},
                                        {"data", each.data}}));
  }
  Json letters = Json::array();
  for (const DeadLetter& each : result.letters) {
    letters.push_back({{"id", record_id(message, each.part)},
                       {"component", each.component},
                       {"type", each.error.type},
                       {"message", each.error.message}});
  }
  return join_json_object(
      {{"id", json_string(record_id(message, ""))},
       {"sinks", join_json_array(outputs)},
       {"dead_letters", to_json_text(letters)},
       {"dropped", std::to_string(result.counts.dropped)},
       {"unrouted", std::to_string(result.counts.unrouted)},
       {"tombstones_skipped", std::to_string(result.counts.skipped_tombstones)}});
}

std::string to_lines(const Message& message, const TrialResult& result) {
  std::vector<std::string> lines{record_id(message, "")};
  const auto add = [&](const std::string& part, const std::string& text) {
    lines.push_back(
        printable(part.empty() ? text : fmt::format("part {}: {}", part, text), 64 * KiB));
  };
  for (const SinkOutput& each : result.outputs)
    add(each.part, fmt::format("{}{}: {}", each.sink,
                               each.address == "{}" ? "" : ' ' + each.address, each.data));
  for (const DeadLetter& each : result.letters) {
    add(each.part, fmt::format("dead letter: {} in {}: {}", each.error.type,
                               describe_component(each.stage, each.component), each.error.message));
  }
  for (const std::string& reason : omissions(result.counts)) add("", reason);
  return join(lines, "\n  ");
}

class Preview {
 public:
  Preview(const Plan& plan, bool as_json) : trial_(plan), as_json_(as_json) {}

  Result<> show(const std::shared_ptr<const Chunk>& record) {
    const auto result = trial_->run(record);
    if (!result) return std::unexpected(result.error());
    const Message& message = record->messages.front();
    fmt::print("{}\n", process_log().secrets().redact(as_json_ ? to_json(message, *result)
                                                               : to_lines(message, *result)));
    std::fflush(stdout);
    return {};
  }

 private:
  LiveTrial trial_;
  bool as_json_;
};

int preview_lines(Plan& plan, const PreviewOptions& options) {
  auto input = open_input(options.input);
  if (!input) return wrong_usage;
  use_written_formats(plan);
  Preview preview{plan, options.as_json};
  const Partition partition{first_topic(plan, "preview")};
  LineReader lines{*input, max_value_size};
  for (size_t count = 0; count != options.count; ++count) {
    const auto line = lines.next();
    if (!line) return report(fmt::format("{}: {}", options.input, line.error()), wrong_usage);
    if (!*line) break;
    const auto shown = preview.show(Chunk::of({.partition = &partition,
                                               .offset = static_cast<Offset>(count),
                                               .timestamp = wall_time().time_since_epoch().count(),
                                               .value = *line}));
    if (!shown) return report(shown.error());
  }
  return done;
}

int preview_topic(const Plan& plan, const PreviewOptions& options) {
  constexpr size_t usual_count = 10;
  const auto reader = kafka::TopicReader::open(plan.source);
  if (!reader) return report(reader.error());
  const auto sample =
      kafka::take_sample(**reader, options.from, options.count.value_or(usual_count));
  if (!sample) return report(sample.error());
  if (sample->empty())
    process_log().info("there is no record to show; try another --from, or --input");
  Preview preview{plan, options.as_json};
  for (const auto& record : *sample) {
    if (const auto shown = preview.show(record); !shown) return report(shown.error());
  }
  return done;
}

}  // namespace

int preview(const PreviewOptions& options) {
  config::ReadOptions reading{.unneeded = {"sinks"}};
  if (!options.input.empty()) reading.unneeded = {"sinks", "source"};
  auto plan = load_for_running(options.file, std::move(reading));
  if (!plan) return wrong_usage;
  make_impatient(*plan);
  const int status =
      options.input.empty() ? preview_topic(*plan, options) : preview_lines(*plan, options);
  // With --json, each line of the output is a record.
  fmt::print(options.as_json ? stderr : stdout, "{}", describe_schemas(*plan));
  return status;
}

}  // namespace penstock::cli
