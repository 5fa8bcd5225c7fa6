#include "cli/command_line.h"

#include <CLI/CLI.hpp>

#include "base/resources.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/commands.h"
#include "cli/init/questions.h"
#include "cli/process.h"
#include "cli/process_log.h"
#include "cli/signals.h"
#include "cli/usage.h"

namespace penstock::cli {
namespace {

constexpr const char* examples = R"(Examples:
  penstock demo                               see a whole pipeline run, with nothing to set up
  penstock init                               write a pipeline from a live topic
  penstock check orders.yaml                  test the brokers and the sinks; changes nothing
  penstock preview orders.yaml                show what each sink would get; writes nothing
  penstock run orders.yaml                    run it until SIGTERM or SIGINT
  penstock run orders.yaml --until-end        run it until it has caught up
  penstock lag orders.yaml                    show the consumer lag
  penstock dlq list orders.yaml               list the dead letters and their causes

The smallest pipeline:
  source:
    brokers: localhost:9092
    topics: [orders.placed]
    group: order-reporting
  sinks:
    out: {type: stdout}

Exit status: 0 done, 1 failed while running, 2 wrong usage or configuration.)";

// What SIGTERM and SIGINT do. A command that stops cleanly watches for them itself.
enum class Stops : uint8_t { at_once, cleanly };

int carry_out(const std::function<int()>& command, Stops stops) {
  // With fewer, librdkafka wrongly reports that it cannot reach the brokers.
  constexpr size_t fewest_descriptors = 48;
  const auto has_room = check_free_descriptors(fewest_descriptors);
  if (has_room && stops == Stops::cleanly) exit_now(command());
  end_on_signal();
  if (has_room) return command();
  process_log().error("{}", has_room.error());
  return failed_while_running;
}

// One command and its arguments, which it keeps until it has run.
template <class Options>
class Command {
 public:
  Command(CLI::App& parent, const char* name, const char* summary, int& status,
          std::function<int(const Options&)> action, Stops stops = Stops::at_once)
      : app_(parent.add_subcommand(name, summary)) {
    app_->callback([&status, action = std::move(action), stops, options = options_] {
      status = carry_out([&] { return action(*options); }, stops);
    });
  }

  Options* operator->() { return options_.get(); }
  CLI::App& app() { return *app_; }

  template <class Value>
  CLI::Option* option(const char* name, Value& value, const std::string& help) {
    CLI::Option* added = app_->add_option(name, value, help);
    // Each use of a flag takes one value, so that it cannot swallow FILE.
    return name[0] == '-' ? added->allow_extra_args(false) : added;
  }

  // `read` returns an empty optional for invalid text. The error message then shows `form`.
  template <class Value, class Read>
  void read_option(const char* name, Value& value, Read read, const char* form, const char* help) {
    app_->add_option_function<std::string>(
        name,
        [name, &value, read, form](const std::string& text) {
          value = read(text);
          if (!value) throw CLI::ValidationError{name, fmt::format("it takes {}", form)};
        },
        help);
  }

  void flag(const char* name, bool& value, const char* help) { app_->add_flag(name, value, help); }
  void takes_file() { option("FILE", options_->file, "The pipeline file")->required(); }
  void takes_json(const char* help = "Print the report as JSON") {
    flag("--json", options_->as_json, help);
  }

 private:
  CLI::App* app_;
  std::shared_ptr<Options> options_ = std::make_shared<Options>();
};

// Shared by the commands that have only a few arguments.
struct Arguments {
  std::string file;
  std::vector<std::string> files;
  bool as_json = false;
  bool until_end = false;
  bool of_tests = false;
  bool wants_ready = false;
  std::string word;
};
using Simple = Command<Arguments>;

void add_init(CLI::App& app, int& status) {
  Command<InitOptions> command{
      app, "init", "Write a pipeline file, test cases and a table definition from a live topic",
      status, init};
  command.option("FILE", command->file,
                 "The pipeline file to write. By default it is named after the topic");
  command.option("--brokers", command->brokers,
                 "The Kafka brokers, as host:port. Default: localhost:9092");
  command.option("--topic", command->topic, "The topic to read");
  command.option("--group", command->group, "The consumer group. Default: TOPIC-penstock");
  command
      .option("--sink", command->sink, "The type of the sink. Default: " + sinks_for_init().front())
      ->check(CLI::IsMember(sinks_for_init()));
  command.option(
      "--url", command->url,
      "The URL of the database, HTTP service or catalog. If it contains a secret, the pipeline "
      "file gets an environment variable instead");
  command.option("--table", command->table,
                 "The Postgres or Iceberg table. By default it is named after the topic");
  command
      .option("--key", command->key,
              "Upsert rows by these fields, instead of inserting a row for each record")
      ->delimiter(',');
  command.option("--dir", command->dir, "The folder of a file sink, or s3://BUCKET/FOLDER");
  command.option("--format", command->format, "The format of a file sink. Default: jsonl")
      ->check(CLI::IsMember({"jsonl", "parquet"}));
  command.option("--registry", command->registry,
                 "The schema registry's URL, for Avro and Protobuf");
  command.option("--schema", command->schema,
                 "Without a registry: the values' .avsc file, .proto file or descriptor set");
  command.option("--message", command->message,
                 "The values' Protobuf message, if --schema has several");
  command.flag("--tls", command->tls, "Connect to the brokers with TLS");
  command.option("--ca-file", command->ca_file,
                 "Connect with TLS, and trust the CA certificate in this file");
  command.option("--sasl-username", command->sasl_username,
                 "The SASL user name. The password is read from KAFKA_PASSWORD");
  command
      .option("--sasl-mechanism", command->sasl_mechanism,
              "The SASL mechanism. Default: SCRAM-SHA-512")
      ->check(CLI::IsMember({"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"}));
  command.takes_json();
  command.app().footer(
      "On a terminal, it asks for the settings that you did not give. It never overwrites a "
      "file.\n\n"
      "Example:\n"
      "  penstock init orders.yaml --topic orders.placed --url postgresql://app@localhost/shop");
}

void add_run(CLI::App& app, int& status) {
  Simple command{app,
                 "run",
                 "Run a pipeline",
                 status,
                 [](const Arguments& given) { return run(given.file, given.until_end); },
                 Stops::cleanly};
  command.takes_file();
  command.flag("--until-end", command->until_end,
               "Note the end offsets at startup, and stop when the group has committed them");
  command.app().footer(
      "On SIGTERM or SIGINT, Penstock finishes the work in progress, commits and exits. After a "
      "second signal, it exits immediately. SIGHUP reloads the pipeline file.\n\n"
      "Example:\n"
      "  penstock run orders.yaml --until-end");
}

void add_validate(CLI::App& app, int& status) {
  Simple command{app, "validate", "Check pipeline files and their scripts, offline", status,
                 [](const Arguments& given) { return validate(given.files, given.as_json); }};
  command.option("FILE", command->files, "The pipeline files")->required();
  command.takes_json();
  command.app().footer("Example:\n  penstock validate pipelines/*.yaml");
}

void add_check(CLI::App& app, int& status) {
  Simple command{app, "check", "Connect to the brokers and sinks, and check them; changes nothing",
                 status, [](const Arguments& given) { return check(given.file, given.as_json); }};
  command.takes_file();
  command.takes_json();
  command.app().footer(
      "It exits with 1 if a check fails. With only warnings, it exits with 0.\n\n"
      "Example:\n"
      "  penstock check orders.yaml");
}

void add_test(CLI::App& app, int& status) {
  Simple command{app, "test", "Run the test cases of pipeline files, offline", status,
                 [](const Arguments& given) { return test(given.files, given.as_json); }};
  command
      .option("FILE", command->files,
              "The pipeline files. The test cases of NAME.yaml are in NAME.test.yaml")
      ->required();
  command.takes_json();
  command.app().footer(R"(Example of a test case file:
  tests:
    - name: a paid order becomes a row
      input: {key: o-1, value: {order_id: o-1, status: paid}}
      expect: {sinks: {db: [{order_id: o-1, status: paid}]}}
    - name: a test order is dropped
      input: {value: {order_id: o-2, status: test}}
      expect: {dropped: true})");
}

void add_preview(CLI::App& app, int& status) {
  static const std::vector<std::string> starts{"latest", "earliest", "committed"};
  Command<PreviewOptions> command{
      app, "preview", "Show what each sink would get; writes and commits nothing", status, preview};
  command.takes_file();
  auto* lines = command.option(
      "--input", command->input,
      "Read the records from this JSON Lines file instead of the topic. Use - for standard input");
  command
      .option("-n,--count", command->count,
              "The number of records to show. Default: 10 from a topic, or all from --input")
      ->check(CLI::Range(1, 1'000'000));
  command.app()
      .add_option_function<std::string>(
          "--from",
          [&from = command->from](const std::string& word) {
            from = static_cast<kafka::SampleFrom>(std::ranges::find(starts, word) - starts.begin());
          },
          "Which records to show: the newest (latest, the default), the oldest (earliest), or "
          "those that the group would read next (committed)")
      ->check(CLI::IsMember(starts))
      ->excludes(lines);
  command.takes_json("Print one line of JSON for each record");
  command.app().footer(
      "Preview sends real requests to look-up services and the schema registry.\n\n"
      "Examples:\n"
      "  penstock preview orders.yaml\n"
      "  penstock preview orders.yaml --input orders.jsonl");
}

void add_demo(CLI::App& app, int& status) {
  Command<DemoOptions> command{
      app,    "demo", "Run a pipeline on an embedded broker, with nothing to set up",
      status, demo,   Stops::cleanly};
  auto* file = command.option(
      "FILE", command->file,
      "Run this pipeline file instead of the built-in one. The demo writes to its real sinks");
  auto* input =
      command.option("--input", command->input,
                     "A JSON Lines file with the records for FILE. Use - for standard input");
  file->needs(input);
  input->needs(file);
  command
      .option("--dir", command->folder,
              "The folder for the demo's files. If the name is taken, a number is added")
      ->capture_default_str();
  command.takes_json();
  command.app().footer(
      "Examples:\n"
      "  penstock demo\n"
      "  penstock demo orders.yaml --input orders.jsonl");
}

void add_lag(CLI::App& app, int& status) {
  constexpr const char* duration = "a duration such as 30s or 5m";
  Command<LagOptions> command{app, "lag", "Show the lag and the owner of each partition", status,
                              lag};
  command.takes_file();
  command.flag("--watch", command->watches, "Keep measuring and showing the lag");
  command.read_option("--interval", command->interval, parse_duration, duration,
                      "The time between two measurements, which give the trend. Default: 3s, or 0 "
                      "with --max-lag or --max-age and no --watch");
  command
      .option("--max-lag", command->max_lag,
              "Exit with 1 if the total lag is more than this number of records")
      ->check(CLI::Range(int64_t{0}, INT64_MAX).description(""));
  command.read_option("--max-age", command->max_age, parse_duration, duration,
                      "Exit with 1 if the oldest uncommitted record is older than this");
  command.takes_json("Print one line of JSON for each report");
  command.app().footer(
      "Examples:\n"
      "  penstock lag orders.yaml --watch\n"
      "  penstock lag orders.yaml --max-age 5m");
}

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
  command.read_option("--since", filter.since, parse_moment, moment,
                      "Only dead letters that failed at or after this time. Give a time, or how "
                      "long ago, such as 2h");
  command.read_option("--until", filter.until, parse_moment, moment,
                      "Only dead letters that failed before this time");
  command.takes_json();
}

void add_dlq(CLI::App& app, int& status) {
  CLI::App& dlq = *app.add_subcommand("dlq", "List and replay dead letters")->require_subcommand(1);
  Command<LetterOptions> list{dlq, "list", "Count the dead letters by cause, and show the newest",
                              status, list_letters};
  add_filters(list);
  list.flag("--pending", list->only_pending, "Only dead letters that have not been replayed");
  list.option("-n,--limit", list->limit, "The number of dead letters to show. Default: 20")
      ->check(CLI::Range(0, 10'000));
  list.app().footer("Example:\n  penstock dlq list orders.yaml --pending --since 2h");

  Command<LetterOptions> replay{dlq,    "replay",       "Deliver the pending dead letters again",
                                status, replay_letters, Stops::cleanly};
  add_filters(replay);
  replay.flag("--pending", replay->only_pending,
              "Only dead letters that have not been replayed. This is the default");
  replay.app()
      .add_flag("--again", replay->again, "Also replay dead letters that were replayed before")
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
              "Replay the dead letters. Without this flag, only the plan is shown");
  replay.app().footer(
      "You do not need to stop the pipeline.\n\n"
      "Example:\n"
      "  penstock dlq replay orders.yaml --error-type postgres_23514 --execute");

  Simple history{dlq, "history", "Show the replay history: who replayed what, when, and the result",
                 status,
                 [](const Arguments& given) { return list_replays(given.file, given.as_json); }};
  history.takes_file();
  history.takes_json();
}

void add_health(CLI::App& app, int& status) {
  Simple command{app, "health", "Ask a running pipeline's admin port whether it is healthy", status,
                 [](const Arguments& given) { return health(given.word, given.wants_ready); }};
  command.option("ADDRESS", command->word,
                 "The admin port, as host:port. Default: PENSTOCK_ADMIN_LISTEN, or 127.0.0.1:9464");
  command.flag("--ready", command->wants_ready,
               "Ask whether it is ready (/readyz) instead of healthy (/healthz)");
}

Usage usage_of(const CLI::App& command, const std::string& name) {
  Usage usage{name, command.get_description(), command.get_footer()};
  for (const CLI::Option* option : command.get_options()) {
    if (option == command.get_help_ptr()) continue;
    Usage::Argument argument{.help = option->get_description(),
                             .takes_value = option->get_items_expected_max() > 0};
    for (const std::string& letter : option->get_snames()) argument.names.push_back('-' + letter);
    argument.names.push_back(option->get_name());
    usage.arguments.push_back(std::move(argument));
  }
  for (const CLI::App* below : command.get_subcommands({}))
    usage.commands.push_back(usage_of(*below, name + ' ' + below->get_name()));
  return usage;
}

void add_descriptions(CLI::App& app, int& status) {
  const Simple man{app, "man", "Print the man page", status, [&app](const Arguments&) {
                     fmt::print("{}", man_page(usage_of(app, "penstock")));
                     return done;
                   }};
  Simple shell{app, "completions", "Print a shell's completion script", status,
               [&app](const Arguments& given) {
                 fmt::print("{}", completions(usage_of(app, "penstock"), given.word));
                 return done;
               }};
  shell.option("SHELL", shell->word, "bash, zsh or fish")
      ->required()
      ->check(CLI::IsMember({"bash", "zsh", "fish"}));
  const Simple reference{app, "reference", "Print every key of a pipeline file, as Markdown",
                         status, [](const Arguments&) { return print_reference(); }};
  Simple schema{app, "schema", "Print the JSON Schema of a pipeline file, for editors", status,
                [](const Arguments& given) { return print_schema(given.of_tests); }};
  schema.flag("--tests", schema->of_tests, "Print the schema of a test case file instead");
}

int explain(CLI::App& app, const CLI::ParseError& error, std::span<char*> words) {
  const CLI::App* group = &app;
  for (; !group->get_subcommands().empty() && !words.empty(); words = words.subspan(1))
    group = group->get_subcommands().front();
  std::vector<std::string> commands;
  for (const CLI::App* command : group->get_subcommands({}))
    commands.push_back(command->get_name());
  if (!commands.empty() && words.empty()) {
    fmt::print(stderr, "{}", app.help());
  } else if (!commands.empty() && words.front()[0] != '-') {
    const std::string close = suggestion(words.front(), commands);
    fmt::print(stderr, "unknown command \"{}\"{}\n", printable(words.front(), 200),
               close.empty() ? "; the commands are " + join(commands, ", ") : close);
  } else if (app.exit(error) == 0) {
    return done;
  }
  return wrong_usage;
}

}  // namespace

int dispatch(int argc, char** argv) {
  CLI::App app{
      "Takes records from Kafka, shapes them with Lua, and delivers them to Postgres, HTTP "
      "services, files and S3.",
      "penstock"};
  app.set_version_flag("--version", version_text,
                       "Print the versions of Penstock and its libraries");
  app.require_subcommand(1);
  int status = done;
  for (const auto add :
       {add_demo, add_init, add_validate, add_test, add_preview, add_check, add_run, add_lag,
        add_dlq, add_offsets, add_restore, add_health, add_descriptions})
    add(app, status);
  app.footer(examples);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    end_on_signal();
    return explain(app, error, {argv + 1, argv + argc});
  }
  return status;
}

}  // namespace penstock::cli
