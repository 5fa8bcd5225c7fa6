// The commands for running pipelines and watching them.
#include "base/units.h"
#include "cli/command_line/command.h"
#include "cli/commands.h"

namespace penstock::cli {
namespace {

void add_run(CLI::App& app, int& status) {
  Command<RunCommandOptions> command{app,    "run", "Run a pipeline, or many in one process",
                                     status, run,   Stops::cleanly};
  command.takes_paths();
  command.option(
      "--admin", command->admin,
      "Serve the metrics, probes and page of all pipelines at this host:port, in place of "
      "admin.listen. Default: PENSTOCK_ADMIN_LISTEN");
  command.flag("--until-end", command->until_end,
               "Note the end offsets at startup, and stop when the group has committed them");
  command.app().footer(
      "On SIGTERM or SIGINT, Penstock finishes the work in progress, commits and exits. After a "
      "second signal, it exits immediately. SIGHUP reloads the pipeline files.\n\n"
      "Examples:\n"
      "  penstock run orders.yaml --until-end\n"
      "  penstock run pipelines/ --admin 127.0.0.1:9464");
}

template <class Options>
void add_watch_flags(Command<Options>& command, const char* interval_help) {
  constexpr const char* duration = "a duration such as 30s or 5m";
  command.takes_paths();
  command.flag("--watch", command->watches, "Keep measuring, and show each result");
  command.read_option("--interval", command->interval, parse_duration, duration, interval_help);
  command
      .option("--max-lag", command->limits.max_lag,
              "Exit with 1 if a pipeline's total lag is more than this number of records")
      ->check(CLI::Range(int64_t{0}, INT64_MAX).description(""));
  command.read_option("--max-age", command->limits.max_age, parse_duration, duration,
                      "Exit with 1 if the oldest uncommitted record is older than this");
  command.takes_json("Print one line of JSON for each report");
}

void add_status(CLI::App& app, int& status) {
  Command<StatusOptions> command{app, "status",
                                 "Show each pipeline's state, members, lag and dead letters",
                                 status, show_status};
  add_watch_flags(command, "The time between two measurements, which give the trend. Default: 3s");
  command
      .option("--max-dead-letters", command->max_dead_letters,
              "Exit with 1 if a pipeline has more pending dead letters than this")
      ->check(CLI::Range(int64_t{0}, INT64_MAX).description(""));
  command.app().footer(
      "It asks Kafka, so it works from any machine. Without --watch, it exits with 0 only if every "
      "pipeline is running and within the limits.\n\n"
      "Examples:\n"
      "  penstock status pipelines/ --watch\n"
      "  penstock status pipelines/ --max-age 5m --max-dead-letters 0");
}

void add_lag(CLI::App& app, int& status) {
  Command<LagOptions> command{app, "lag", "Show the lag and the owner of each partition", status,
                              lag};
  add_watch_flags(command,
                  "The time between two measurements, which give the trend. Default: 3s, or 0 "
                  "with --max-lag or --max-age and no --watch");
  command.app().footer(
      "Examples:\n"
      "  penstock lag orders.yaml --watch\n"
      "  penstock lag orders.yaml --max-age 5m");
}

void add_health(CLI::App& app, int& status) {
  Simple command{app, "health", "Ask a running pipeline's admin port whether it is healthy", status,
                 [](const Arguments& given) { return health(given.word, given.wants_ready); }};
  command.option("ADDRESS", command->word,
                 "The admin port, as host:port. Default: PENSTOCK_ADMIN_LISTEN, or 127.0.0.1:9464");
  command.flag("--ready", command->wants_ready,
               "Ask whether it is ready (/readyz) instead of healthy (/healthz)");
}

}  // namespace

void add_running_commands(CLI::App& app, int& status) {
  for (const auto add : {add_run, add_status, add_lag, add_health}) add(app, status);
}

}  // namespace penstock::cli
