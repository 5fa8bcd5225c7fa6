#include "checks/check.h"

#include <algorithm>
#include <future>

#include "base/network.h"
#include "checks/kafka_checks.h"
#include "checks/live_trial.h"
#include "kafka/sample.h"

namespace penstock {
namespace {

using namespace std::chrono_literals;
using Parcels = std::vector<std::unique_ptr<Parcel>>;

bool has_failed(const Findings& findings) { return findings.count(Findings::Level::failure) > 0; }

class Check {
 public:
  explicit Check(const Plan& plan) : plan_(plan) {}

  std::deque<CheckedPart> run() {
    const auto browser = check_kafka();
    const Duration patience = browser ? 10s : 2s;
    const Parcels sample = check_services(patience) && browser ? shape_sample(*browser) : Parcels{};
    check_sinks(sample, Clock::now() + patience);
    if (plan_.admin) check_admin_port(part("admin port"));
    return std::move(parts_);
  }

 private:
  Findings& part(std::string name) {
    return parts_.emplace_back(CheckedPart{std::move(name)}).findings;
  }

  // Null unless the topics can be read.
  std::unique_ptr<kafka::Browser> check_kafka() {
    Findings& brokers = part("brokers");
    auto browser = kafka::Browser::open(plan_.source);
    if (browser) {
      check_brokers((*browser)->cluster(), brokers);
    } else {
      brokers.fail("{}", browser.error());
    }
    if (has_failed(brokers)) return nullptr;
    const auto sample = LagSample::take(**browser);
    if (sample) {
      check_topics(**browser, *sample, part("topics"));
      check_group(**browser, *sample, part("group"));
    } else {
      part("topics").fail("{}", sample.error());
    }
    check_dead_letters(plan_, **browser, part("dead letters"));
    return sample ? std::move(*browser) : nullptr;
  }

  bool check_services(Duration patience) {
    std::vector<std::future<Result<>>> tries;
    tries.reserve(plan_.services.size());
    for (const ServicePlan& service : plan_.services)
      tries.push_back(std::async(std::launch::async, service.reach, Clock::now() + patience));
    bool are_up = true;
    for (size_t i = 0; i < tries.size(); ++i) {
      Findings& findings = part(plan_.services[i].policy.title);
      const auto reached = tries[i].get();
      reached ? findings.ok("it can be reached") : findings.fail("{}", reached.error());
      are_up &= reached.has_value();
    }
    return are_up;
  }

  Parcels shape_sample(kafka::Browser& browser) {
    constexpr size_t sample_size = 50;
    Findings& findings = part("records");
    const auto sample = kafka::take_sample(browser, kafka::SampleFrom::latest, sample_size);
    if (!sample) {
      findings.fail("{}", sample.error());
      return {};
    }
    if (std::ranges::any_of(plan_.steps, [](const StepPlan& step) {
          const config::Value& http = step.settings["http"];
          return http["body"].given || (http["method"] && !http["method"].is("GET"));
        })) {
      findings.warn(
          "none was tried, since a look-up that is no GET might change something; penstock preview "
          "tries them");
      return {};
    }
    LiveTrial trial{plan_};
    Parcels parcels;
    for (const auto& record : *sample) {
      auto parcel = trial->process(record);
      if (!parcel) {
        findings.fail("{}", parcel.error());
        return {};
      }
      parcels.push_back(std::move(*parcel));
    }
    judge(parcels, findings);
    return parcels;
  }

  static void judge_routing(const Parcels& parcels, Findings& findings) {
    const auto kept =
        std::ranges::count_if(parcels, [](const auto& parcel) { return !parcel->items.empty(); });
    if (kept > 0)
      return findings.ok("of the newest {}, {} reach a sink, and none fails", parcels.size(), kept);
    findings.warn(
        "none of the newest {} would reach a sink; look for a misspelt field in a filter or a "
        "\"when\"",
        parcels.size());
  }

  static void judge(const Parcels& parcels, Findings& findings) {
    if (parcels.empty()) return findings.ok("the topics have none to try");
    const auto is_rejected = [](const auto& parcel) { return !parcel->rejections.empty(); };
    const auto first = std::ranges::find_if(parcels, is_rejected);
    if (first == parcels.end()) return judge_routing(parcels, findings);
    const DeadLetter& letter = (*first)->rejections.front().letter;
    const std::string example =
        fmt::format("{} fails in {} with {}: {}", record_id(*letter.message, letter.part),
                    describe_component(letter.stage, letter.component), letter.error.type,
                    letter.error.message);
    const auto count = std::ranges::count_if(parcels, is_rejected);
    if (count == std::ssize(parcels))
      return findings.fail("each of the newest {} would be a dead letter; {}", count, example);
    findings.warn("{} of the newest {} would be dead letters; {}", count, parcels.size(), example);
  }

  void check_sinks(const Parcels& sample, Deadline deadline) {
    const Surroundings around = plan_.surroundings();
    std::vector<std::vector<const Item*>> batches(plan_.sinks.size());
    for (const auto& parcel : sample) {
      for (const Item& item : parcel->items) batches[item.sink].push_back(&item);
    }
    std::vector<std::future<void>> inspections;
    inspections.reserve(batches.size());
    for (size_t i = 0; i < batches.size(); ++i) {
      inspections.push_back(std::async(std::launch::async, plan_.sinks[i].sink.upkeep.inspect,
                                       std::cref(around), Batch{batches[i]},
                                       std::ref(part(plan_.delivery.sinks[i].title)), deadline));
    }
    for (auto& inspection : inspections) inspection.get();
  }

  void check_admin_port(Findings& findings) const {
    const auto listener = network::listen_on(plan_.admin->listen);
    if (listener) return findings.ok("{} is free", plan_.admin->listen);
    findings.warn("cannot listen on {}: {}; that is no fault if this pipeline is running here",
                  plan_.admin->listen, listener.error());
  }

  const Plan& plan_;
  std::deque<CheckedPart> parts_;
};

}  // namespace

std::deque<CheckedPart> check_pipeline(const Plan& plan) { return Check{plan}.run(); }

}  // namespace penstock
