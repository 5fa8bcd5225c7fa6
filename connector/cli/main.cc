#include <CLI/CLI.hpp>
#include <csignal>

#include "base/log.h"
#include "base/text.h"
#include "cli/commands.h"

namespace {

using namespace penstock;

constexpr const char* examples = R"(Examples:
  penstock demo                               see a whole pipeline run, with nothing to set up
  penstock validate orders.yaml               check a pipeline and its scripts, offline
  penstock test orders.yaml                   run its cases in orders.test.yaml, offline
  penstock preview orders.yaml                show what each sink would get, and write nothing
  penstock run orders.yaml                    run it until SIGTERM or SIGINT
  penstock run orders.yaml --until-end        or until it has caught up

The smallest pipeline:
  source:
    brokers: localhost:9092
    topics: [orders.placed]
    group: order-reporting
  sinks:
    out: {type: stdout}

Exit status: 0 done, 1 failed while running, 2 wrong usage or configuration.)";

int dispatch(int argc, char** argv) {
  CLI::App app{
      "Takes records from Kafka, shapes them with Lua, and delivers them to Postgres, HTTP "
      "services and files.",
      "penstock"};
  app.set_version_flag("--version", cli::version_text,
                       "Print the versions of Penstock and its libraries");
  app.require_subcommand(1);

  std::string file;
  bool until_end = false;
  auto* run = app.add_subcommand("run", "Run a pipeline");
  run->add_option("FILE", file, "The pipeline file")->required();
  run->add_flag("--until-end", until_end,
                "Stop once the group has committed the ends seen at the start");
  run->footer(
      "SIGTERM or SIGINT finishes what is begun, commits and exits. A second signal exits at "
      "once.\n\n"
      "Example:\n  penstock run orders.yaml --until-end");

  std::vector<std::string> files;
  bool as_json = false;
  auto* validate =
      app.add_subcommand("validate", "Check pipeline files and their scripts, offline");
  validate->add_option("FILE", files, "The pipeline files")->required();
  validate->add_flag("--json", as_json, "Report as JSON");
  validate->footer("Example:\n  penstock validate pipelines/*.yaml");

  auto* test = app.add_subcommand("test", "Run pipelines' test cases, offline");
  test->add_option("FILE", files,
                   "The pipeline files. The cases of NAME.yaml are in NAME.test.yaml")
      ->required();
  test->add_flag("--json", as_json, "Report as JSON");
  test->footer(R"(A file of cases:
  tests:
    - name: a paid order becomes a row
      input: {key: o-1, value: {order_id: o-1, status: paid}}
      expect: {sinks: {db: [{order_id: o-1, status: paid}]}}
    - name: a test order is dropped
      input: {value: {order_id: o-2, status: test}}
      expect: {dropped: true})");

  cli::PreviewOptions preview_options;
  auto* preview =
      app.add_subcommand("preview", "Show what each sink would get; writes and commits nothing");
  preview->add_option("FILE", preview_options.file, "The pipeline file")->required();
  auto* lines =
      preview->add_option("--input", preview_options.input,
                          "Records as JSON Lines, in place of the topic's; - for standard input");
  preview
      ->add_option("-n,--count", preview_options.count,
                   "How many records; by default 10 of a topic, and all of an input")
      ->check(CLI::Range(1, 1'000'000));
  std::string from = "latest";
  const std::vector<std::string> starts{"latest", "earliest", "committed"};
  preview
      ->add_option("--from", from,
                   "The newest records, the first, or those that the group would read next")
      ->check(CLI::IsMember(starts))
      ->excludes(lines)
      ->capture_default_str();
  preview->add_flag("--json", preview_options.as_json, "An object a line for each record");
  preview->footer(
      "Look-ups and the schema registry are really called.\n\nExamples:\n  penstock preview "
      "orders.yaml\n  penstock preview orders.yaml --input orders.jsonl");

  cli::DemoOptions demo_options;
  auto* demo =
      app.add_subcommand("demo", "Run a pipeline on an embedded broker, with nothing to set up");
  auto* demo_file = demo->add_option(
      "FILE", demo_options.file,
      "Your pipeline, in place of the built-in one. Its sinks are really written to");
  auto* input = demo->add_option("--input", demo_options.input,
                                 "Its records, as JSON Lines; - for standard input");
  demo_file->needs(input);
  input->needs(demo_file);
  demo->add_option("--dir", demo_options.folder,
                   "Where to leave the files; numbered if it is taken")
      ->capture_default_str();
  demo->add_flag("--json", demo_options.as_json, "Report as JSON");
  demo->footer("Examples:\n  penstock demo\n  penstock demo orders.yaml --input orders.jsonl");

  app.add_subcommand("reference", "Print every key of a pipeline file, as Markdown");
  bool of_tests = false;
  auto* schema =
      app.add_subcommand("schema", "Print the JSON Schema of a pipeline file, for editors");
  schema->add_flag("--tests", of_tests, "That of a file of test cases instead");
  app.footer(examples);

  std::vector<std::string> commands;
  for (const CLI::App* command : app.get_subcommands({})) commands.push_back(command->get_name());
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    if (argc == 1) {
      fmt::print(stderr, "{}", app.help());
    } else if (argv[1][0] != '-' && app.get_subcommands().empty()) {
      const std::string close = suggestion(argv[1], commands);
      fmt::print(stderr, "unknown command \"{}\"{}\n", printable(argv[1], 200),
                 close.empty() ? "; the commands are " + join(commands, ", ") : close);
    } else if (app.exit(error) == 0) {
      return cli::done;
    }
    return cli::wrong_usage;
  }
  if (*run) return cli::run(file, until_end);
  if (*validate) return cli::validate(files, as_json);
  if (*test) return cli::test(files, as_json);
  preview_options.from =
      static_cast<kafka::SampleFrom>(std::ranges::find(starts, from) - starts.begin());
  if (*preview) return cli::preview(preview_options);
  if (*schema) return cli::print_schema(of_tests);
  if (*demo) return cli::demo(demo_options);
  return cli::print_reference();
}

}  // namespace

int main(int argc, char** argv) {
  // A closed pipe and a file at its size limit are failures of one write, not of the program.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    return dispatch(argc, argv);
  } catch (const std::exception& error) {
    log::write(log::Level::error, error.what());
    return cli::failed_while_running;
  }
}
