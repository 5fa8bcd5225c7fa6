#include "cli/command_line/command_line.h"

#include "base/resources.h"
#include "base/text.h"
#include "cli/command_line/command.h"
#include "cli/commands.h"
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
  penstock run pipelines/ --admin :9464       run all pipelines of a folder in one process
  penstock status pipelines/                  show how each of them is doing
  penstock tap orders.yaml                    follow live records through the steps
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
       {add_writing_commands, add_running_commands, add_repair_commands, add_descriptions})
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
