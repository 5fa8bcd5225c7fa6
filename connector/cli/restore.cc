#include "restore/restore.h"

#include "base/json_report.h"
#include "base/text_table.h"
#include "cli/clean_stop.h"
#include "cli/loading.h"
#include "cli/process.h"
#include "cli/process_log.h"
#include "cli/progress_bar.h"
#include "cli/requirements.h"

namespace penstock::cli {
namespace {

Json restore_plan_json(const Restore& restore) {
  Json partitions = Json::array();
  for (const auto& [partition, files] : restore.listing().partitions) {
    const auto next = restore.resumes_at(partition);
    partitions.push_back(
        {{"topic", partition.topic},
         {"partition", partition.number},
         {"files", files.size()},
         {"bytes", size_of_files(files)},
         {"first_offset", files.front().first_offset},
         {"finished", next == RestoreProgress::finished},
         {"resumes_at", next == RestoreProgress::finished ? Json(nullptr) : or_null(next)}});
  }
  return partitions;
}

std::string restore_plan_text(const Json& partitions, const Restore& restore) {
  TextTable table{{"TOPIC", ">PARTITION", ">FILES", ">BYTES", ">FIRST OFFSET", "NOTE"},
                  process_log().secrets()};
  for (const Json& each : partitions) {
    table.add({each["topic"], each["partition"].dump(), format_count(each["files"]),
               format_count(each["bytes"]), each["first_offset"].dump(),
               each["finished"] == true       ? "restored already"
               : each["resumes_at"].is_null() ? ""
                                              : "goes on at offset " + each["resumes_at"].dump()});
  }
  std::string text = table.str();
  for (const std::string& warning : restore.warnings())
    text += process_log().secrets().shown(warning) + '\n';
  return text;
}

std::optional<Format> archive_format(const std::string& word) {
  if (word.empty()) return std::nullopt;
  return word == "bytes" ? Format::bytes : word == "text" ? Format::text : Format::json;
}

RestoreRequest request_of(const RestoreOptions& options) {
  RestoreRequest request{.from = options.from,
                         .format = archive_format(options.format),
                         .key_format = archive_format(options.key_format),
                         .times = {options.since, options.until},
                         .topics = options.topics,
                         .partitions = options.partitions,
                         .progress_file = options.progress};
  if (options.progress.empty())
    request.progress_file =
        std::filesystem::path{options.file}.filename().replace_extension(".restore.json");
  return request;
}

}  // namespace

int restore(const RestoreOptions& options) {
  const auto& stops = watch_for_stop("restore");
  auto plan = load_for_running(options.file, {.unneeded = {"admin"}});
  if (!plan) return wrong_usage;
  if (options.since && options.until && *options.since >= *options.until)
    return report("--since must be earlier than --until", wrong_usage);
  if (const auto met = options.executes ? check_requirements(*plan) : Result<>{}; !met)
    return report(met.error());
  const Duration limit = plan->shutdown_limit + std::chrono::seconds{2};
  const bool writes_to_stdout = plan->writes_to_stdout() && options.executes;
  FILE* out = writes_to_stdout ? stderr : stdout;
  Restore job{std::move(*plan), request_of(options), stops};
  if (const auto scanned = job.scan(); !scanned) return report(scanned.error());
  const Json partitions = restore_plan_json(job);
  if (!options.as_json) fmt::print(out, "{}", restore_plan_text(partitions, job));
  std::fflush(out);

  allow_clean_stop(limit);
  TimePoint next_line = Clock::now() + std::chrono::seconds{10};
  const auto show = [&](uint64_t read, uint64_t total) {
    if (!writes_to_stdout) draw_progress_bar({read, total});
    if (Clock::now() < next_line) return;
    next_line = Clock::now() + std::chrono::seconds{10};
    process_log().info("{}% of the archive is read; {}", read * 100 / total,
                       to_string(job.totals()));
  };
  const auto result = options.executes ? job.execute(show) : Result<>{};
  erase_progress_bar();
  const Totals totals = job.totals();
  if (options.as_json) {
    fmt::print(
        out, "{}\n",
        to_json_text({{"executed", options.executes},
                      {"partitions", partitions},
                      {"other_files", job.listing().other_files},
                      {"records", totals.records.read},
                      {"delivered", totals.delivered},
                      {"dead_letters", totals.dead_letter_count()},
                      {"error", result ? Json(nullptr)
                                       : Json(process_log().secrets().redact(result.error()))}}));
  } else {
    fmt::print(out, "{}\n",
               options.executes ? "Result: " + to_string(totals) + '.'
                                : "Nothing was changed. Add --execute to restore these files.");
  }
  if (!result) exit_now(report(result.error() + ". Run the same command again to continue"));
  exit_now(totals.dead_letter_count() > 0 ? failed_while_running : done);
}

}  // namespace penstock::cli
