#include <cstdio>

#include "base/files.h"
#include "base/handle.h"
#include "base/json_report.h"
#include "base/machine.h"
#include "base/text.h"
#include "builtin_sinks.h"
#include "cli/init/drafts.h"
#include "cli/init/guesses.h"
#include "cli/init/questions.h"
#include "cli/loading.h"
#include "cli/process_log.h"
#include "runtime/live_trial.h"
#include "trial/case_file.h"
#include "trial/case_runner.h"

namespace penstock::cli {
namespace {

namespace fs = std::filesystem;
using Sample = std::vector<std::shared_ptr<const Chunk>>;

Result<Plan> plan_of(const std::string& text, const InitOptions& answers) {
  config::Problems problems;
  auto plan = parse_plan(
      text, answers.file, builtin_sinks(), process_log(),
      {.variables = {.extra = {{"REGISTRY_URL", answers.registry}}}, .unneeded = {"sinks"}},
      problems);
  if (!plan)
    return fail("these answers make no pipeline: {}",
                join(problems.lines(process_log().secrets()), "; "));
  make_impatient(*plan);
  return std::move(*plan);
}

// One that hands each value out as JSON.
Result<Plan> reading_plan(const InitOptions& answers, const FormatGuesses& formats) {
  return plan_of(draft_source(answers, formats) + "sinks: {out: {type: stdout}}", answers);
}

// For each record, or empty for one that has no value or cannot be decoded.
Result<std::vector<std::string>> values_of(const Sample& sample, const Plan& reading) {
  LiveTrial trial{reading};
  std::vector<std::string> values;
  for (const auto& record : sample) {
    const auto result = trial->run(record);
    if (!result) return std::unexpected(result.error());
    values.push_back(result->outputs.empty() ? "" : result->outputs.front().data);
  }
  return values;
}

Result<std::string> draft_table(const SinkDraft::Table& table, const Sample& sample,
                                const Plan& plan, const std::string& topic) {
  LiveTrial trial{plan};
  std::vector<std::unique_ptr<ProcessedChunk>> chunks;
  std::vector<const Item*> items;
  for (const auto& record : sample) {
    auto chunk = trial->process(record);
    if (!chunk) return std::unexpected(chunk.error());
    for (const Item& item : chunks.emplace_back(std::move(*chunk))->items) items.push_back(&item);
  }
  if (items.empty())
    return fail(
        R"(no record of "{}" is an object, so there are no columns to go by; try --sink file)",
        topic);
  return table.draft(plan.sinks.front().settings, items, plan.log);
}

// Takes only the records that YAML can hold unchanged, which their passing shows.
std::string draft_cases(const Sample& sample, const std::vector<std::string>& values, Plan& plan) {
  constexpr size_t most_cases = 3;
  const Formats formats = plan.formats;
  use_written_formats(plan);
  LiveTrial trial{plan};
  std::vector<std::string> cases;
  for (size_t i = sample.size(); i-- > 0 && cases.size() < most_cases;) {
    Message message = sample[i]->messages.front();
    if (is_given_as_json(formats.value)) message.value = values[i];
    if (is_given_as_json(formats.key)) message.key.reset();
    if (values[i].empty() || values[i].size() > 16 * KiB) continue;
    const auto record = Chunk::of(message);
    const auto result = trial->run(record);
    if (!result || (result->outputs.empty() && result->letters.empty())) continue;
    std::string text = draft_case(message, *message.value, *result);
    config::Problems problems;
    const auto read = parse_cases("tests:\n" + text, "", plan, problems);
    if (read && run_case(read->front(), plan).empty()) cases.push_back(std::move(text));
  }
  cases.push_back(fmt::format(
      "  - name: a tombstone is skipped\n    input: {{{}}}\n    expect: {{dropped: true}}\n",
      formats.key == Format::text ? "key: gone" : "value: null"));
  return "# `penstock test` runs these offline. They hold real records: take out what is "
         "private.\ntests:\n" +
         join(cases, "");
}

// In the order of `files_for`.
Result<std::vector<std::string>> draft_files(const InitOptions& answers,
                                             const FormatGuesses& formats, const SinkDraft& sink,
                                             const Sample& sample,
                                             const std::vector<ExistingColumn>& columns) {
  SampleGuesses guesses{.format = formats.value, .columns = columns};
  if (guesses.format == "registry" && answers.registry.empty())
    return fail("the records name schemas of a registry; give its address with --registry");
  const auto reading = reading_plan(answers, formats);
  const auto values = reading ? values_of(sample, *reading) : std::unexpected(reading.error());
  if (!values) return std::unexpected(values.error());
  guesses.values = *values;
  std::erase(guesses.values, "");
  if (!answers.schema.empty() && !sample.empty() && guesses.values.empty())
    return fail(R"(no record of "{}" can be read by {}; check the file{})", answers.topic,
                answers.schema, formats.value == "protobuf" ? ", and --message" : "");
  guesses.id_field = guess_id_field(guesses.values);
  std::vector<std::string> texts{draft_pipeline(answers, formats, sink, guesses), ""};
  auto plan = plan_of(texts.front(), answers);
  if (!plan) return std::unexpected(plan.error());
  const auto has_schema = [](const Slot& slot) { return slot.form == Slot::Form::row; };
  if (std::ranges::any_of(plan->sinks.front().slots, has_schema)) {
    if (const auto shown = values_of(sample, *plan); !shown) return std::unexpected(shown.error());
  }
  guesses.schema = plan->sinks.front().sink->schema();
  if (std::ranges::any_of(guesses.schema,
                          [](const std::string& line) { return !line.starts_with('#'); })) {
    texts.front() = draft_pipeline(answers, formats, sink, guesses);
    plan = plan_of(texts.front(), answers);
    if (!plan) return std::unexpected(plan.error());
  }
  if (sink.table() != nullptr && columns.empty()) {
    auto table = draft_table(*sink.table(), sample, *plan, answers.topic);
    if (!table) return std::unexpected(table.error());
    texts.push_back(std::move(*table));
  }
  texts[1] = draft_cases(sample, *values, *plan);
  return texts;
}

// None if the table is yet to be created, or cannot be looked at.
std::vector<ExistingColumn> existing_columns(const InitOptions& answers, const SinkDraft& sink) {
  if (sink.table() == nullptr) return {};
  const std::string url =
      answers.url.empty() ? environment(sink.url_variable(answers).c_str()) : answers.url;
  if (url.empty()) return {};
  process_log().secrets().remember_credentials_in(url);
  auto columns = sink.table()->read_columns(url, answers.table);
  if (columns) return std::move(*columns);
  process_log().warn("cannot tell whether the table exists, so a new one is drafted: {}",
                     columns.error());
  return {};
}

std::vector<std::string> files_for(const InitOptions& answers, const SinkDraft& sink,
                                   bool has_table) {
  const fs::path file = answers.file;
  std::vector<std::string> files{file, case_file_of(file)};
  if (sink.table() != nullptr && !has_table)
    files.push_back(fs::path{file}.replace_extension(sink.table()->extension()));
  return files;
}

Result<> write_new(const std::string& file, const std::string& text) {
  const Handle<FILE, fclose> out{std::fopen(file.c_str(), "wx")};
  if (out && std::fputs(text.c_str(), out.get()) >= 0 && std::fflush(out.get()) == 0) return {};
  return fail("cannot write {}: {}", file, system_error_text());
}

void print_next_steps(const InitOptions& answers, const SinkDraft& sink,
                      const std::vector<std::string>& files, size_t sampled) {
  const std::string variable = sink.url_variable(answers);
  fmt::print("Wrote {}, from the newest {} of \"{}\". Next:\n\n", join(files, ", "),
             count_of(sampled, "record"), answers.topic);
  if (!variable.empty()) fmt::print("  export {}=...  # kept out of the file\n", variable);
  if (answers.registry.contains('@'))
    fmt::print("  export REGISTRY_URL=...  # kept out of the file\n");
  if (sink.table() != nullptr && files.back().ends_with(sink.table()->extension()))
    fmt::print("  {}\n", sink.table()->command(
                             variable.empty() ? "'" + answers.url + "'" : "\"$" + variable + '"',
                             files.back()));
  fmt::print("  penstock check {0}\n  penstock run {0}\n", answers.file);
}

}  // namespace

int init(InitOptions options) {
  constexpr size_t sample_size = 200;
  const auto chosen = complete_answers(options);
  if (!chosen) return report(chosen.error(), wrong_usage);
  const SinkDraft& sink = **chosen;
  for (const std::string& url : {options.url, options.registry})
    process_log().secrets().remember_credentials_in(url);
  const auto columns = existing_columns(options, sink);
  const auto files = files_for(options, sink, !columns.empty());
  for (const std::string& file : files) {
    if (fs::exists(fs::symlink_status(file)))
      return report(fmt::format("{} exists, and init overwrites nothing; name another file", file),
                    wrong_usage);
  }
  const auto reading = reading_plan(options, guess_formats({}, options.schema));
  if (!reading) return report(reading.error(), wrong_usage);
  const auto reader = kafka::TopicReader::open(reading->source);
  if (!reader) return report(reader.error());
  const auto sample = kafka::take_sample(**reader, {sample_size});
  if (!sample) return report(sample.error());
  if (sample->empty() && sink.table() != nullptr)
    return report(fmt::format(
        R"(topic "{}" has no record to take the columns from; produce one first)", options.topic));
  const FormatGuesses formats = guess_formats(*sample, options.schema);
  for (const std::string& doubt : formats.doubts) process_log().warn("{}", doubt);
  const auto texts = draft_files(options, formats, sink, *sample, columns);
  if (!texts) return report(texts.error());
  for (size_t i = 0; i < files.size(); ++i) {
    if (const auto written = write_new(files[i], (*texts)[i]); !written)
      return report(written.error());
  }
  if (options.as_json) {
    fmt::print("{}\n", to_json_text({{"files", files}, {"sampled", sample->size()}}));
  } else {
    print_next_steps(options, sink, files, sample->size());
  }
  return done;
}

}  // namespace penstock::cli
