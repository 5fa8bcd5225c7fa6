// The commands that mend what has gone wrong.
#include "base/units.h"
#include "cli/command_line/command.h"
#include "cli/commands.h"

namespace penstock::cli {
namespace {

void add_offsets(CLI::App& app, int& status) {
  CLI::App& offsets =
      *app.add_subcommand("offsets", "Move the group's offsets")->require_subcommand(1);
  Command<ResetOptions> command{
      offsets, "reset", "Move the group's offsets, and the offsets that exactly-once sinks store",
      status, reset_offsets};
  command.takes_file();
  command
      .option("--to", command->to,
              "The new position: earliest, latest, a time, a time ago (-2h), an offset, or a shift "
              "(+10, -10)")
      ->required();
  command.option("--topic", command->topics, "Only these topics")->delimiter(',');
  command.option("--partition", command->partitions, "Only these partitions")->delimiter(',');
  command
      .option("--sinks", command->sinks,
              "reset (the default) also moves the offsets that exactly-once sinks store. With "
              "keep, those sinks skip the records that they already have")
      ->check(CLI::IsMember({"reset", "keep"}));
  command.flag("--execute", command->executes,
               "Move the offsets. Without this flag, only the plan is shown");
  command.takes_json();
  command.app().footer(
      "Stop all members of the group first.\n\n"
      "Examples:\n"
      "  penstock offsets reset orders.yaml --to 2026-03-15T08:00:00Z\n"
      "  penstock offsets reset orders.yaml --to +1 --partition 3 --execute");
}

void add_restore(CLI::App& app, int& status) {
  constexpr const char* moment = "a time such as 2026-03-15T08:00:00Z, or how long ago, such as 2h";
  Command<RestoreOptions> command{
      app,    "restore", "Run the records of an archive through a pipeline's steps and sinks",
      status, restore,   Stops::cleanly};
  command.takes_file();
  command.option("--from", command->from, "The archive: a folder, or s3://BUCKET/FOLDER")
      ->required();
  command
      .option("--format", command->format,
              "The source.format of the pipeline that wrote the archive. Default: that of FILE")
      ->check(CLI::IsMember({"json", "text", "bytes"}));
  command.option("--key-format", command->key_format, "Likewise its source.key_format")
      ->check(CLI::IsMember({"json", "text", "bytes"}));
  command.read_option("--since", command->since, parse_moment, moment,
                      "Only records with this timestamp or a later one");
  command.read_option("--until", command->until, parse_moment, moment,
                      "Only records with a timestamp before this");
  command.option("--topic", command->topics, "Only these topics")->delimiter(',');
  command.option("--partition", command->partitions, "Only these partitions")->delimiter(',');
  command.option("--progress", command->progress,
                 "The file that says how far the restore has come. Default: NAME.restore.json in "
                 "the current folder");
  command.flag("--execute", command->executes,
               "Restore the records. Without this flag, only the plan is shown");
  command.takes_json();
  command.app().footer(
      "A file sink with \"body: record\" writes such an archive. No stored offset is read or "
      "moved.\n\n"
      "Example:\n"
      "  penstock restore orders.yaml --from s3://lake/raw/ --since 2026-03-01T00:00:00Z "
      "--execute");
}

void add_filters(Command<LetterOptions>& command) {
  constexpr const char* moment = "a time such as 2026-03-15T08:00:00Z, or how long ago, such as 2h";
  LetterFilter& filter = command->filter;
  command.takes_file();
  command
      .option("--error-type", filter.error_types,
              "Only dead letters with these error types, such as postgres_23505")
      ->delimiter(',');
  command.option("--stage", filter.stages, "Only dead letters that failed in these stages")
      ->delimiter(',')
      ->check(CLI::IsMember({"decode", "transform", "sink"}));
  command.option("--sink", filter.sinks,
                 "Only the dead letters that must go to this sink and to no other. Usually this "
                 "sink rejected them");
  command.option("--id", filter.ids, "Only the dead letter with this dlq.id");
  command
      .option("--record", filter.records,
              "Only the dead letters of these records, as list shows them")
      ->delimiter(',');
  command.option("--message", filter.message,
                 "Only dead letters whose error message contains this text");
  command.read_option("--since", filter.since, parse_moment, moment,
                      "Only dead letters that failed at or after this time. Give a time, or how "
                      "long ago, such as 2h");
  command.read_option("--until", filter.until, parse_moment, moment,
                      "Only dead letters that failed before this time");
  // An unset shell variable must not widen a discard to every dead letter.
  for (const char* flag : {"--error-type", "--id", "--record", "--message"}) {
    command.app().get_option(flag)->check(
        [](const std::string& text) { return text.empty() ? "its value is empty" : ""; });
  }
  command.takes_json();
}

void add_dlq(CLI::App& app, int& status) {
  constexpr const char* only_pending = "Only dead letters that have not been replayed or discarded";
  CLI::App& dlq = *app.add_subcommand("dlq", "List, show, replay and discard dead letters")
                       ->require_subcommand(1);
  Command<LetterOptions> list{dlq, "list", "Count the dead letters by cause, and show the newest",
                              status, list_letters};
  add_filters(list);
  list.flag("--pending", list->only_pending, only_pending);
  list.option("-n,--limit", list->limit, "The number of dead letters to show. Default: 20")
      ->check(CLI::Range(0, 10'000));
  list.app().footer("Example:\n  penstock dlq list orders.yaml --pending --since 2h");

  Command<LetterOptions> show{
      dlq, "show", "Show a dead letter's record, and its trace through the file as it is now",
      status, show_letters};
  add_filters(show);
  show->limit = 1;
  show.flag("--pending", show->only_pending, only_pending);
  show.option("-n,--limit", show->limit, "The number of dead letters to show. Default: 1")
      ->check(CLI::Range(1, 100));
  show.flag("--send-look-ups", show->sends_look_ups,
            "Allow look-ups that are not a GET, which might change something");
  show.app().footer("Example:\n  penstock dlq show orders.yaml --record orders.placed-3-1041");

  Command<LetterOptions> replay{dlq,    "replay",       "Deliver the pending dead letters again",
                                status, replay_letters, Stops::cleanly};
  add_filters(replay);
  replay.flag("--pending", replay->only_pending,
              "Only dead letters that have not been replayed. This is the default");
  replay.app()
      .add_flag("--again", replay->again,
                "Also replay dead letters that were replayed or discarded before")
      ->excludes("--pending");
  replay.flag("--superseded", replay->writes_superseded,
              "Also write dead letters whose rows a later record has written or deleted. This "
              "puts old data in place of newer data");
  replay.option("--to", replay->to,
                "Where to send them: pipeline (the default), original (their source topics), or "
                "the name of a topic");
  replay.option("--report", replay->report,
                "Append a line of JSON for each dead letter to this file");
  replay.flag("--execute", replay->executes,
              "Replay the dead letters. Without this flag, only the plan and a dry run are shown");
  replay.app().footer(
      "You do not need to stop the pipeline.\n\n"
      "Example:\n"
      "  penstock dlq replay orders.yaml --error-type postgres_23514 --execute");

  Command<LetterOptions> closing{
      dlq,    "discard", "Close pending dead letters without delivering them",
      status, discard,   Stops::cleanly};
  add_filters(closing);
  closing.option("--reason", closing->reason, "Why, for the replay history");
  closing.flag("--execute", closing->executes,
               "Discard the dead letters. Without this flag, only the plan is shown");
  closing.app().footer(
      "Example:\n  penstock dlq discard orders.yaml --error-type invalid_json --reason 'a load "
      "test' --execute");

  Simple history{dlq, "history",
                 "Show the replay history: who replayed or discarded what, when, and the result",
                 status,
                 [](const Arguments& given) { return list_replays(given.file, given.as_json); }};
  history.takes_file();
  history.takes_json();
}

}  // namespace

void add_repair_commands(CLI::App& app, int& status) {
  for (const auto add : {add_dlq, add_offsets, add_restore}) add(app, status);
}

}  // namespace penstock::cli
