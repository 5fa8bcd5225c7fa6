#include "cli/command_line.h"

#include <CLI/CLI.hpp>

#include "base/log.h"
#include "base/resources.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/commands.h"
#include "cli/process.h"
#include "cli/signals.h"
#include "cli/usage.h"

namespace penstock::cli {
namespace {

constexpr const char* examples = R"(Examples:
  penstock demo                               see a whole pipeline run, with nothing to set up
  penstock init                               write a pipeline from a live topic
  penstock check orders.yaml                  try the brokers and the sinks, and change nothing
  penstock preview orders.yaml                show what each sink would get, and write nothing
  penstock run orders.yaml                    run it until SIGTERM or SIGINT
  penstock run orders.yaml --until-end        or until it has caught up
  penstock lag orders.yaml                    see how far behind it is
  penstock dlq list orders.yaml               see which records failed, and why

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
  // Below this, Kafka's client would report brokers that cannot be reached.
  constexpr size_t fewest_descriptors = 48;
  const auto has_room = check_free_descriptors(fewest_descriptors);
  if (has_room && stops == Stops::cleanly) exit_now(command());
  end_on_signal();
  if (has_room) return command();
  log::error("{}", has_room.error());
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
  CLI::Option* option(const char* name, Value& value, const char* help) {
    CLI::Option* added = app_->add_option(name, value, help);
    // Each use of a flag takes one value, so that it cannot swallow FILE.
    return name[0] == '-' ? added->allow_extra_args(false) : added;
  }

  // `read` gives an optional.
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
  void takes_json(const char* help = "Report as JSON") { flag("--json", options_->as_json, help); }

 private:
  CLI::App* app_;
  std::shared_ptr<Options> options_ = std::make_shared<Options>();
};

// For the commands that have few.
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
  Command<InitOptions> command{app, "init",
                               "Write a pipeline, its test cases and its table from a live topic",
                               status, init};
  command.option("FILE", command->file,
                 "The pipeline file to write; by default named after the topic");
  command.option("--brokers", command->brokers, "As host:port; by default localhost:9092");
  command.option("--topic", command->topic, "The topic to read");
  command.option("--group", command->group, "The consumer group; by default TOPIC-penstock");
  command.option("--sink", command->sink, "Where the records go; by default postgres")
      ->check(CLI::IsMember({"postgres", "http", "file", "stdout"}));
  command.option("--url", command->url,
                 "Of the database or the service. One with a secret becomes a variable");
  command.option("--table", command->table, "By default named after the topic");
  command
      .option("--key", command->key, "Upsert by these fields, in place of a row for each record")
      ->delimiter(',');
  command.option("--dir", command->dir, "The folder of a file sink");
  command.option("--registry", command->registry,
                 "The schema registry's URL, for Avro and Protobuf");
  command.flag("--tls", command->tls, "Reach the brokers by TLS");
  command.option("--ca-file", command->ca_file, "The same, with this authority");
  command.option("--sasl-username", command->sasl_username,
                 "Sign in, with the password in KAFKA_PASSWORD");
  command.option("--sasl-mechanism", command->sasl_mechanism, "By default SCRAM-SHA-512")
      ->check(CLI::IsMember({"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"}));
  command.takes_json();
  command.app().footer(
      "On a terminal it asks for what the flags leave open. It overwrites nothing.\n\n"
      "Example:\n  penstock init orders.yaml --topic orders.placed --url "
      "postgresql://app@localhost/shop");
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
               "Stop once the group has committed the ends seen at the start");
  command.app().footer(
      "SIGTERM or SIGINT finishes what is begun, commits and exits. A second signal exits at once. "
      "SIGHUP reloads the steps and the sinks.\n\nExample:\n  penstock run orders.yaml "
      "--until-end");
}

void add_validate(CLI::App& app, int& status) {
  Simple command{app, "validate", "Check pipeline files and their scripts, offline", status,
                 [](const Arguments& given) { return validate(given.files, given.as_json); }};
  command.option("FILE", command->files, "The pipeline files")->required();
  command.takes_json();
  command.app().footer("Example:\n  penstock validate pipelines/*.yaml");
}

void add_check(CLI::App& app, int& status) {
  Simple command{app, "check", "Try the brokers, topics, group and sinks, live; changes nothing",
                 status, [](const Arguments& given) { return check(given.file, given.as_json); }};
  command.takes_file();
  command.takes_json();
  command.app().footer(
      "It exits with 1 after a failure, and with 0 after warnings.\n\nExample:\n  penstock check "
      "orders.yaml");
}

void add_test(CLI::App& app, int& status) {
  Simple command{app, "test", "Run pipelines' test cases, offline", status,
                 [](const Arguments& given) { return test(given.files, given.as_json); }};
  command
      .option("FILE", command->files,
              "The pipeline files. The cases of NAME.yaml are in NAME.test.yaml")
      ->required();
  command.takes_json();
  command.app().footer(R"(A file of cases:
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
  auto* lines =
      command.option("--input", command->input,
                     "Records as JSON Lines, in place of the topic's; - for standard input");
  command
      .option("-n,--count", command->count,
              "How many records; by default 10 of a topic, and all of an input")
      ->check(CLI::Range(1, 1'000'000));
  command.app()
      .add_option_function<std::string>(
          "--from",
          [&from = command->from](const std::string& word) {
            from = static_cast<kafka::SampleFrom>(std::ranges::find(starts, word) - starts.begin());
          },
          "The newest records (the default), the first, or those that the group would read next")
      ->check(CLI::IsMember(starts))
      ->excludes(lines);
  command.takes_json("An object a line for each record");
  command.app().footer(
      "Look-ups and the schema registry are really called.\n\nExamples:\n  penstock preview "
      "orders.yaml\n  penstock preview orders.yaml --input orders.jsonl");
}

void add_demo(CLI::App& app, int& status) {
  Command<DemoOptions> command{
      app,    "demo", "Run a pipeline on an embedded broker, with nothing to set up",
      status, demo,   Stops::cleanly};
  auto* file = command.option(
      "FILE", command->file,
      "Your pipeline, in place of the built-in one. Its sinks are really written to");
  auto* input =
      command.option("--input", command->input, "Its records, as JSON Lines; - for standard input");
  file->needs(input);
  input->needs(file);
  command.option("--dir", command->folder, "Where to leave the files; numbered if it is taken")
      ->capture_default_str();
  command.takes_json();
  command.app().footer(
      "Examples:\n  penstock demo\n  penstock demo orders.yaml --input orders.jsonl");
}

void add_lag(CLI::App& app, int& status) {
  constexpr const char* duration = "a duration such as 30s or 5m";
  Command<LagOptions> command{app, "lag", "Show the lag and the owner of each partition", status,
                              lag};
  command.takes_file();
  command.flag("--watch", command->watches, "Show it again and again");
  command.read_option("--interval", command->interval, parse_duration, duration,
                      "Between two looks, which give the trend; by default 3s, and for a probe 0");
  command
      .option("--max-lag", command->max_lag, "Exit with 1 if more records than this wait in all")
      ->check(CLI::Range(int64_t{0}, INT64_MAX).description(""));
  command.read_option("--max-age", command->max_age, parse_duration, duration,
                      "Exit with 1 if a record has waited for longer");
  command.takes_json("An object a line for each look");
  command.app().footer(
      "Examples:\n  penstock lag orders.yaml --watch\n  penstock lag orders.yaml --max-age 5m");
}

void add_offsets(CLI::App& app, int& status) {
  CLI::App& offsets =
      *app.add_subcommand("offsets", "Move the group's offsets")->require_subcommand(1);
  Command<ResetOptions> command{offsets, "reset",
                                "Move the group, and the offsets that exactly-once sinks store",
                                status, reset_offsets};
  command.takes_file();
  command
      .option("--to", command->to,
              "earliest, latest, a time, how long ago (-2h), an offset, or a shift (+10, -10)")
      ->required();
  command.option("--topic", command->topics, "Only these topics")->delimiter(',');
  command.option("--partition", command->partitions, "Only these partitions")->delimiter(',');
  command
      .option("--sinks", command->sinks,
              "Move exactly-once sinks too (the default), or have them skip what they have")
      ->check(CLI::IsMember({"reset", "keep"}));
  command.flag("--execute", command->executes, "Do it; without this, only show the plan");
  command.takes_json();
  command.app().footer(
      "Stop all members first.\n\nExamples:\n  penstock offsets reset orders.yaml --to "
      "2026-03-15T08:00:00Z\n"
      "  penstock offsets reset orders.yaml --to +1 --partition 3 --execute");
}

void add_filters(Command<LetterOptions>& command) {
  constexpr const char* moment = "a time such as 2026-03-15T08:00:00Z, or how long ago, such as 2h";
  LetterFilter& filter = command->filter;
  command.takes_file();
  command.option("--error-type", filter.error_types, "Only these, such as postgres_23505")
      ->delimiter(',');
  command.option("--stage", filter.stages, "Only those that failed there")
      ->delimiter(',')
      ->check(CLI::IsMember({"decode", "transform", "sink"}));
  command.option("--sink", filter.sinks, "Only those that this sink alone lacks");
  command.option("--id", filter.ids, "Only the one with this dlq.id");
  command.read_option("--since", filter.since, parse_moment, moment,
                      "Only those that failed from this time on, or in the last 2h");
  command.read_option("--until", filter.until, parse_moment, moment,
                      "Only those that failed before this time");
  command.takes_json();
}

void add_dlq(CLI::App& app, int& status) {
  CLI::App& dlq = *app.add_subcommand("dlq", "List and replay dead letters")->require_subcommand(1);
  Command<LetterOptions> list{dlq, "list", "Count the dead letters by cause, and show the newest",
                              status, list_letters};
  add_filters(list);
  list.flag("--pending", list->only_pending, "Only those that have not been replayed");
  list.option("-n,--limit", list->limit, "How many to show; by default 20")
      ->check(CLI::Range(0, 10'000));
  list.app().footer("Example:\n  penstock dlq list orders.yaml --pending --since 2h");

  Command<LetterOptions> replay{dlq,    "replay",       "Deliver the pending dead letters again",
                                status, replay_letters, Stops::cleanly};
  add_filters(replay);
  replay.flag("--pending", replay->only_pending,
              "Only those that have not been replayed, which is the default");
  replay.app().add_flag("--again", replay->again, "Also those that have")->excludes("--pending");
  replay.option("--to", replay->to, "pipeline (the default), original, or a topic's name");
  replay.option("--report", replay->report, "Append a line of JSON for each letter to this file");
  replay.flag("--execute", replay->executes, "Do it; without this, only show the plan");
  replay.app().footer(
      "Members may keep running.\n\nExample:\n  penstock dlq replay orders.yaml --error-type "
      "postgres_23514 --execute");

  Simple history{dlq, "history", "Show who replayed what, when, and with what result", status,
                 [](const Arguments& given) { return list_replays(given.file, given.as_json); }};
  history.takes_file();
  history.takes_json();
}

void add_health(CLI::App& app, int& status) {
  Simple command{app, "health", "Ask a running pipeline's admin port whether it is alive", status,
                 [](const Arguments& given) { return health(given.word, given.wants_ready); }};
  command.option("ADDRESS", command->word,
                 "As host:port; by default PENSTOCK_ADMIN_LISTEN, or 127.0.0.1:9464");
  command.flag("--ready", command->wants_ready, "Ask whether it is delivering instead");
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
  schema.flag("--tests", schema->of_tests, "That of a file of test cases instead");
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
      "services and files.",
      "penstock"};
  app.set_version_flag("--version", version_text,
                       "Print the versions of Penstock and its libraries");
  app.require_subcommand(1);
  int status = done;
  for (const auto add : {add_demo, add_init, add_validate, add_test, add_preview, add_check,
                         add_run, add_lag, add_dlq, add_offsets, add_health, add_descriptions})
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
