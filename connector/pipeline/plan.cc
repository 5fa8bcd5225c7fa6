#include "pipeline/plan.h"

#include <algorithm>

#include "base/files.h"
#include "base/machine.h"
#include "base/network.h"
#include "pipeline/fingerprints.h"
#include "pipeline/processor.h"
#include "pipeline/registry.h"
#include "pipeline/schema.h"
#include "pipeline/sink_checks.h"

namespace penstock {
namespace {

using config::Problems;
using config::Value;

RetryPolicy read_retry(const Value& own, const Value& inherited, Problems& problems) {
  const auto pick = [&](std::string_view key) -> const Value& {
    return own[key] ? own[key] : inherited[key];
  };
  RetryPolicy retry{.attempts = static_cast<int>(pick("attempts").number),
                    .backoff = pick("backoff").duration(),
                    .max_backoff = pick("max_backoff").duration(),
                    .outage = pick("outage").is("forever")
                                  ? forever
                                  : std::min(pick("outage").duration(), forever),
                    .dead_letter_after_outage = pick("after_outage").is("dead_letter")};
  if (!pick("max_backoff").given) retry.max_backoff = std::max(retry.max_backoff, retry.backoff);
  retry.max_backoff = std::min(retry.max_backoff, forever);
  if (own["backoff"].given && own["max_backoff"] && retry.backoff > retry.max_backoff) {
    problems.error(own["backoff"].where,
                   R"("backoff" is longer than "max_backoff"; lower it, or raise that)");
  }
  return retry;
}

void add_sink(Plan& plan, const Value& settings, const SinkType& type, const Value& retry,
              Problems& problems) {
  Sink sink = type.make(settings, problems);
  plan.delivery.sinks.push_back(
      {.name = settings.key,
       .order = static_cast<Order>(settings["order"].number),
       .concurrency = settings["concurrency"].given
                          ? settings["concurrency"].size()
                          : sink.default_concurrency.value_or(settings["concurrency"].size()),
       .batch_records = sink.single_items ? 1 : settings["batch"]["records"].size(),
       .batch_bytes = settings["batch"]["bytes"].size(),
       .batch_wait = settings["batch"]["wait"].duration(),
       .shared_cells = static_cast<size_t>(std::ranges::count_if(sink.slots, &Slot::same_in_batch)),
       .timeout = settings["timeout"].duration(),
       .retry = read_retry(settings["retry"], retry, problems),
       .write_interval = sink.write_interval,
       .has_checkpoints = sink.make_checkpoint_writer != nullptr,
       .longest_staging = sink.longest_staging,
       .idle_interval = plan.commit_interval,
       .is_exactly_once = sink.admin.read_offsets != nullptr,
       .routing = routing_of(settings, type)});
  plan.delivery.sink_commits_offsets |= sink.commits_offsets;
  plan.source.commits_in_transactions |= sink.commits_offsets;
  plan.sinks.push_back({settings, std::move(sink)});
}

void add_services(Plan& plan, const Value& file, Problems& problems) {
  for (size_t step = 0; step < plan.steps.size(); ++step) {
    const Value& http = plan.steps[step].settings["http"];
    if (!http) continue;
    const LookUpPlan& look_up =
        plan.look_ups.try_emplace(step, http, plan.services.size(), problems).first->second;
    plan.services.push_back(plan_look_up_service(look_up, http, plan.steps[step].name,
                                                 read_retry(http["retry"], file["retry"], problems),
                                                 problems));
  }
  const Value& source = file["source"];
  const Value& format = source[plan.formats.value == Format::registry ? "format" : "key_format"];
  const Value& registry = source["registry"];
  if (!format.is("registry")) {
    if (registry.given && source["format"] && format)
      problems.warning(registry.where,
                       R"("registry" is not used; set format: registry, or key_format: registry)");
    return;
  }
  if (!registry.given && !registry.is_misspelt)
    problems.error(
        format.where,
        R"(this format needs the registry's address: add registry: {{url: "http://..."}})");
  plan.registry = plan.services.size();
  plan.services.push_back(plan_registry(registry, plan.delivery.retry, problems));
}

void read_dead_letters(Plan& plan, const Value& file, Problems& problems) {
  const Value& settings = file["dead_letter"];
  plan.delivery.dead_letters_enabled = settings["enabled"].flag();
  if (!settings["stop_after"].is("never")) plan.delivery.stop_after = settings["stop_after"].size();
  plan.dead_letter_topic = {
      .name = settings["topic"].given ? settings["topic"].text : plan.source.group + ".dlq",
      .create = settings["create"].flag(),
      .retention = settings["retention"].duration()};
  const std::string& topic = plan.dead_letter_topic.name;
  plan.source.excluded_topic = topic;
  if (!plan.delivery.dead_letters_enabled) return;

  const Value& group = file["source"]["group"];
  if (group && !settings["topic"].given && !kafka::check_topic_name({.text = topic})) {
    problems.error(group.where,
                   R"(the dead-letter topic cannot be called "{}"; set dead_letter.topic)", topic);
  }
  for (const Value& entry : file["source"]["topics"].children) {
    if (entry && entry.is(topic)) {
      problems.error(entry.where,
                     R"("{}" is this pipeline's dead-letter topic, so failed records would go )"
                     "round for ever; set dead_letter.topic to another",
                     topic);
    }
  }
}

void read_watching(Plan& plan, const Value& file, Problems& problems) {
  if (const Value& admin = file["admin"]; admin["listen"])
    plan.admin = {admin["listen"].text, admin["lag_interval"].duration()};
  if (const std::string listen = environment(admin_variable); !listen.empty()) {
    if (const auto valid = network::check_address(listen); !valid)
      problems.error(file.where, "{}: {}", admin_variable, valid.error());
    plan.admin = {listen, plan.admin ? plan.admin->lag_interval : AdminPlan::usual_lag_interval};
  }
  const Value& snapshots = file["lag_snapshots"];
  const Value& name = snapshots["sink"];
  if (!name) return;
  const auto sink = std::ranges::find(plan.delivery.sinks, name.text, &SinkPolicy::name);
  const auto position = static_cast<size_t>(sink - plan.delivery.sinks.begin());
  if (position < plan.sinks.size() && plan.sinks[position].sink.admin.write_lag) {
    plan.lag_snapshots = {position, snapshots["every"].duration(), snapshots["table"].text};
  } else if (position < plan.sinks.size() || !file["sinks"][name.text].given) {
    problems.error(
        name.where,
        R"(the pipeline has no Postgres sink "{}"; name one, or add one with when: "false")",
        name.text);
  }
}

Plan make_plan(const Value& file, const std::string& name, const SinkTypes& sink_types,
               Problems& problems) {
  constexpr size_t most_automatic_workers = 8;
  const Value& source = file["source"];
  const Value& limits = file["limits"];
  Plan plan{.name = file["name"].text.empty() ? name : file["name"].text,
            .formats = {static_cast<Format>(source["format"].number),
                        static_cast<Format>(source["key_format"].number)},
            .commit_interval = source["commit_interval"].duration(),
            .steps = plan_steps(file["transforms"], problems),
            .dead_letters_unrouted = file["unrouted"].is("dead_letter"),
            .memory_limit = limits["memory"].size(),
            .shutdown_limit = limits["shutdown"].duration(),
            .workers = file["workers"].is("auto") ? std::min(usable_cores(), most_automatic_workers)
                                                  : file["workers"].size(),
            .log_level = static_cast<log::Level>(file["log"]["level"].number),
            .log_format = static_cast<log::Format>(file["log"]["format"].number)};
  // Scripts are compiled even if these two are faulty.
  if (limits["script_time"]) plan.script_limits.time = limits["script_time"].duration();
  if (limits["script_memory"]) plan.script_limits.memory = limits["script_memory"].size();
  plan.source = kafka::read_source_settings(source, plan.name, problems);
  plan.delivery.retry = read_retry(file["retry"], {}, problems);
  plan.delivery.run_ahead = plan.shutdown_limit / 5;
  add_services(plan, file, problems);
  read_dead_letters(plan, file, problems);
  for (const Value& sink : file["sinks"].children) {
    if (sink)
      add_sink(plan, sink, *std::ranges::find(sink_types, sink.text, &SinkType::name),
               file["retry"], problems);
  }
  check_sinks(plan, file, problems);
  read_watching(plan, file, problems);
  return plan;
}

}  // namespace

Sender Plan::sender() const { return {source.group, name, host_name()}; }

bool Plan::writes_to_stdout() const {
  return std::ranges::any_of(sinks,
                             [](const SinkPlan& sink) { return sink.settings.is("stdout"); });
}

std::optional<Plan> load_plan(const std::filesystem::path& file, const SinkTypes& sink_types,
                              config::ReadOptions options, Problems& problems) {
  const auto text = read_file(file, MiB);
  if (!text) {
    problems.error({file}, "{}", text.error());
    return std::nullopt;
  }
  return parse_plan(*text, file, sink_types, std::move(options), problems);
}

std::optional<Plan> parse_plan(const std::string& text, const std::filesystem::path& file,
                               const SinkTypes& sink_types, config::ReadOptions options,
                               Problems& problems) {
  const auto yaml = config::parse_yaml(text, file, problems);
  if (!yaml) return std::nullopt;
  options.variables.folder = file.parent_path();
  Plan plan = make_plan(config::read(*yaml, pipeline_schema(sink_types), options, problems),
                        file.stem(), sink_types, problems);
  const Processor compiled{plan, nullptr, problems};
  if (problems.has_errors()) return std::nullopt;
  plan.delivery.steps = fingerprint_of_steps(plan, compiled.modules_fingerprint());
  return plan;
}

std::vector<std::string> changes_that_need_restart(const Plan& running, const Plan& next) {
  std::vector<std::string> changes;
  const auto note = [&](const char* setting, bool is_same) {
    if (!is_same) changes.emplace_back(setting);
  };
  note("name", running.name == next.name);
  const bool is_same_group = running.source.group == next.source.group;
  note("dead_letter.topic",
       running.source.excluded_topic == next.source.excluded_topic || !is_same_group);
  note("a Kafka sink's exactly_once",
       running.source.commits_in_transactions == next.source.commits_in_transactions);
  note("source.group", is_same_group);
  // Those above show in the source's settings too.
  note("source", (running.source == next.source || !changes.empty()) &&
                     running.commit_interval == next.commit_interval);
  note("limits.memory", running.memory_limit == next.memory_limit);
  note("limits.shutdown", running.shutdown_limit == next.shutdown_limit);
  note("admin", running.admin == next.admin);
  return changes;
}

}  // namespace penstock
