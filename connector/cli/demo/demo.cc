#include <fstream>

#include "base/files.h"
#include "cli/demo/feeder.h"
#include "cli/demo/letter_file.h"
#include "cli/demo/receiver.h"
#include "cli/demo/report.h"
#include "cli/demo/sample.h"
#include "cli/loading.h"
#include "cli/process.h"
#include "cli/process_log.h"
#include "cli/requirements.h"
#include "cli/run/supervisor.h"
#include "kafka/embedded_broker.h"
#include "runtime/dead_letter_topic.h"
#include "trial/trial.h"

namespace penstock::cli {
namespace {

namespace fs = std::filesystem;

// An earlier demo's folder may hold the user's own changes.
fs::path make_fresh_folder(std::string name) {
  while (name.size() > 1 && name.ends_with('/')) name.pop_back();
  fs::path folder = name;
  for (int number = 2; fs::exists(folder) && !(fs::is_directory(folder) && fs::is_empty(folder));
       ++number) {
    folder = fmt::format("{}-{}", name, number);
  }
  fs::create_directories(folder);
  return folder;
}

template <class T>
T or_exit(Result<T> result) {
  if (!result) exit_now(report(result.error()));
  if constexpr (!std::is_void_v<T>) return std::move(*result);
}

// Whatever cluster the file names is left alone.
void use_embedded_broker(Plan& plan, kafka::EmbeddedBroker& broker) {
  const std::string topic = first_topic(plan, "demo");
  use_written_formats(plan);
  plan.dead_letter_topic.name = topic.substr(0, 200) + ".demo.dlq";
  plan.source = {.log = plan.log,
                 .connection = {{"bootstrap.servers", broker.address()},
                                {"client.id", "demo"},
                                {"fetch.wait.max.ms", "5"}},
                 // Sinks store offsets under this name, and no other run may find them.
                 .membership = {{"group.id", "demo-" + format_time(wall_time())},
                                {"partition.assignment.strategy", "range"}},
                 .topics = {topic},
                 .group = plan.source.group.empty() ? "demo" : plan.source.group};
  plan.commit_interval = std::chrono::milliseconds{5};
  plan.admin.reset();
  plan.lag_snapshots.reset();
  // The feeder waits for commits, since the broker keeps little.
  for (SinkPolicy& sink : plan.delivery.sinks) {
    sink.idle_interval = plan.commit_interval;
    sink.longest_staging = std::min<Duration>(sink.longest_staging, std::chrono::milliseconds{200});
  }
  or_exit(broker.create_topic(topic, 1));
  for (const SinkPlan& sink : plan.sinks) {
    // Two sinks may share a topic.
    if (const std::string output = sink.sink->resources().output_topic; !output.empty())
      std::ignore = broker.create_topic(output, 1);
  }
  or_exit(broker.create_topic(plan.dead_letter_topic.name, 1));
}

}  // namespace

int demo(const DemoOptions& options) {
  Supervisor& supervisor = Supervisor::start("");
  DemoReport report{.is_built_in = options.file.empty()};
  std::string file = options.file;
  std::string input_name = options.input;
  if (report.is_built_in) {
    report.folder = make_fresh_folder(options.folder);
    write_sample(report.folder);
    file = report.folder / "orders.yaml";
    input_name = report.folder / "orders.jsonl";
  }
  DemoReceiver receiver;
  auto loaded = load_for_running(
      file, {.variables = {.extra = {{"DEMO_RECEIVER", receiver.url()}}}, .unneeded = {"source"}});
  auto input = open_input(input_name);
  if (!loaded || !input) return wrong_usage;
  const auto plan = std::make_shared<Plan>(std::move(*loaded));
  if (!report.is_built_in) report.folder = make_fresh_folder(options.folder);

  receiver.start();
  const auto broker = or_exit(kafka::EmbeddedBroker::start(plan->log));
  use_embedded_broker(*plan, *broker);
  or_exit(check_requirements(*plan));
  auto letters = or_exit(open_dead_letter_topic(*plan));
  if (letters) {
    letters = copy_letters_to_file(std::move(letters), report.folder / "dead-letters.jsonl",
                                   plan->sender());
  }

  Feeder feeder{plan->source.connection, plan->log, plan->source.topics.front()};
  std::atomic<bool> has_bad_input = false;
  std::thread{[&] {
    RecordReader reader{*input, kafka::EmbeddedBroker::largest_record,
                        plan->formats.value == Format::json};
    if (const auto fed = feeder.feed(reader); !fed) {
      process_log().error("{}: {}", input_name, fed.error());
      has_bad_input = true;
    } else if (const std::string doubt = reader.warning(); !doubt.empty()) {
      process_log().warn("{}: {}", input_name, doubt);
    }
    supervisor.request_stop();
  }}.detach();
  const auto note_commits = [&](const Offsets& offsets) {
    for (const auto& [partition, offset] : offsets) feeder.note_commit(offset);
  };
  const int status =
      supervisor.run(plan, std::move(letters), {.on_committed = note_commits}, report.totals);

  for (const SinkPlan& sink : plan->sinks) {
    if (sink.sink->resources().uses_source_cluster) report.embedded_sinks.insert(sink.name());
  }
  report.produced = feeder.produced();
  report.committed = feeder.committed();
  // Unlike fmt::print it cannot throw, and the feeder's thread may still use what is above.
  std::fputs((options.as_json ? to_json(report) : to_table(report)).c_str(),
             plan->writes_to_stdout() ? stderr : stdout);
  exit_now(has_bad_input ? wrong_usage : status);
}

}  // namespace penstock::cli
