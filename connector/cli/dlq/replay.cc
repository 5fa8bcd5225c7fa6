#include "repair/replay.h"

#include <fstream>

#include "base/files.h"
#include "base/json_report.h"
#include "base/text.h"
#include "cli/clean_stop.h"
#include "cli/dlq/causes.h"
#include "cli/loading.h"
#include "cli/process.h"
#include "cli/process_log.h"
#include "cli/requirements.h"

namespace penstock::cli {
namespace {

constexpr std::string_view superseded_meaning =
    "A later record has written or deleted the same row. To write them all the same, add "
    "--superseded.";

Result<> check_destination(const std::string& to, const Plan& plan, const kafka::Cluster& cluster) {
  if (to == "pipeline" || to == "original") return {};
  const std::string& own = plan.dead_letter_topic.name;
  if (to == own || to == kafka::history_topic_of(own))
    return fail(R"(topic "{}" belongs to this pipeline's dead letters; name another)", to);
  if (cluster.topics.contains(to)) return {};
  std::vector<std::string> known{"pipeline", "original"};
  for (const auto& [topic, partitions] : cluster.topics) known.push_back(topic);
  return fail(R"(--to takes pipeline, original or a topic that exists, not "{}"{})", to,
              suggestion(to, known));
}

std::string describe_plan(const ReplayOutcome& outcome, const std::string& to) {
  const uint64_t count = outcome.planned.total().letters;
  return fmt::format(
      "{}{}{}\n", causes_table(outcome.planned),
      count == 0
          ? "There is nothing to replay."
          : fmt::format(
                "{} to replay {}.", count_of(count, "dead letter"),
                to == "pipeline" ? "through the pipeline, for the sinks that still need them"
                : to == "original"
                    ? "to their topics, where every sink and every other group gets them again"
                    : fmt::format(R"(to topic "{}")", to)),
      outcome.replayed_before == 0
          ? ""
          : fmt::format(" Replayed before: {}.", format_count(outcome.replayed_before)));
}

std::string describe_dry_run(const ReplayOutcome& outcome) {
  if (!outcome.dry_run) return "";
  const DryRunReport& dry_run = *outcome.dry_run;
  const Secrets& secrets = process_log().secrets();
  std::string text;
  if (dry_run.tried > 0) {
    text = fmt::format("Dry run: {} of {} would now pass the steps. Expected result: {}.\n",
                       format_count(dry_run.passed_steps), format_count(dry_run.tried),
                       counts_text(dry_run.results));
  }
  if (dry_run.has_undone_between)
    text +=
        "They were written in batches, each undone, so a key that repeats across batches was not "
        "seen.\n";
  if (!dry_run.cut_short.empty())
    text += fmt::format("{} not tried: {}.\n", dry_run.tried > 0 ? "The others were" : "They were",
                        secrets.shown(dry_run.cut_short));
  for (const auto& [sink, reason] : dry_run.unasked_sinks)
    text += secrets.shown(fmt::format(
                R"(Sink "{}" was not asked, so the real result may be worse: {})", sink, reason)) +
            '\n';
  if (dry_run.failures.total().letters > 0)
    text += "\nThese would fail again:\n" + causes_table(dry_run.failures);
  return text;
}

Json dry_run_json(const std::optional<DryRunReport>& dry_run) {
  if (!dry_run) return nullptr;
  const Secrets& secrets = process_log().secrets();
  Json unasked = Json::object();
  for (const auto& [sink, reason] : dry_run->unasked_sinks) unasked[sink] = secrets.redact(reason);
  Json failures = causes_json(dry_run->failures);
  for (Json& cause : failures) cause.erase("latest_failed_at");
  return {{"tried", dry_run->tried},
          {"passed_steps", dry_run->passed_steps},
          {"results", dry_run->results},
          {"failures", std::move(failures)},
          {"unasked_sinks", std::move(unasked)},
          {"cut_short",
           dry_run->cut_short.empty() ? Json(nullptr) : Json(secrets.redact(dry_run->cut_short))}};
}

std::string describe_end(const ReplayOutcome& outcome, bool has_executed) {
  std::string text = describe_dry_run(outcome);
  for (const auto& [reason, count] : outcome.left)
    text += fmt::format("Left pending: {} {}.\n", count_of(count, "dead letter"), reason);
  if (outcome.planned.total().letters == 0) return text;
  if (outcome.superseded > 0)
    text += fmt::format("Superseded: {} would be left out. {}\n",
                        count_of(outcome.superseded, "dead letter"), superseded_meaning);
  if (outcome.run.results.contains("superseded"))
    text = fmt::format("Superseded dead letters were left out. {}\n{}", superseded_meaning, text);
  if (!has_executed) return text + "Nothing was changed. Add --execute to replay them.\n";
  return fmt::format(
      "Result: {}.{}{}\n{}", counts_text(outcome.run.results),
      outcome.run.results.contains("present")
          ? " \"present\" means that the sinks had the record already."
          : "",
      outcome.has_failures() ? " The records that failed again are now new dead letters." : "",
      text);
}

std::string to_json(const ReplayOutcome& outcome, bool has_executed, const Result<>& result) {
  const Json json{
      {"run", outcome.run.id},
      {"to", outcome.run.to},
      {"executed", has_executed},
      {"planned", outcome.planned.total().letters},
      {"replayed_before", outcome.replayed_before},
      {"superseded", has_executed && outcome.run.results.contains("superseded")
                         ? outcome.run.results.at("superseded")
                         : outcome.superseded},
      {"causes", causes_json(outcome.planned)},
      {"dry_run", dry_run_json(outcome.dry_run)},
      {"results", outcome.run.results},
      {"left_pending", outcome.left},
      {"error", result ? Json(nullptr) : Json(process_log().secrets().redact(result.error()))}};
  return to_json_text(json) + '\n';
}

}  // namespace

int replay_letters(const LetterOptions& options) {
  const auto& stops = watch_for_stop("replay");
  auto plan = options.to == "pipeline" ? load_for_running(options.file, {.unneeded = {"admin"}})
                                       : load_for_kafka(options.file);
  if (!plan) return wrong_usage;
  std::ofstream file;
  if (!options.report.empty()) file.open(options.report, std::ios::app);
  const auto cannot_report = [&] {
    return fail("cannot write to {}: {}", options.report, system_error_text());
  };
  if (!file) return report(cannot_report().error(), wrong_usage);
  const auto note = [&](std::span<const ReplayEvent> events) -> Result<> {
    if (!file.is_open()) return {};
    for (const ReplayEvent& event : events) file << event.value << '\n';
    return file.flush() ? Result<>{} : cannot_report();
  };
  if (options.executes && options.to == "pipeline") {
    if (const auto met = check_requirements(*plan); !met) return report(met.error());
  }
  const auto reader = kafka::TopicReader::open(plan->source);
  if (!reader) return report(reader.error());
  if (const auto valid = check_destination(options.to, *plan, (*reader)->cluster()); !valid)
    return report(valid.error(), wrong_usage);

  // The sinks get limits.shutdown. Writing their results to the replay history needs extra time.
  allow_clean_stop(plan->shutdown_limit + std::chrono::seconds{2});
  FILE* out =
      plan->writes_to_stdout() && options.executes && options.to == "pipeline" ? stderr : stdout;
  Replay replay{std::move(*plan),
                **reader,
                {options.filter, options.to, options.again, options.writes_superseded,
                 options.executes, note},
                stops};
  const ReplayOutcome& outcome = replay.outcome();
  auto result = replay.scan();
  if (!result) exit_now(report(replay.finish(result).error()));
  log_foreign(outcome.foreign);
  if (!options.as_json) fmt::print(out, "{}", describe_plan(outcome, options.to));
  if (!options.as_json && options.writes_superseded && outcome.planned.total().letters > 0)
    fmt::print(out, "With --superseded, they replace newer rows and bring deleted rows back.\n");
  std::fflush(out);
  if (options.executes) result = replay.finish(replay.execute());
  fmt::print(out, "{}",
             options.as_json ? to_json(outcome, options.executes, result)
                             : describe_end(outcome, options.executes));
  if (!result)
    exit_now(report(
        result.error() +
        ". The other dead letters are still pending; run the same command again to continue"));
  const bool is_incomplete = !outcome.left.empty() || outcome.has_failures();
  exit_now(options.executes && is_incomplete ? failed_while_running : done);
}

}  // namespace penstock::cli
