#include "pipeline/fingerprints.h"

#include "base/digest.h"
#include "base/files.h"
#include "base/text.h"

namespace penstock {
namespace {

// Leaves out the defaults, which another release may add to, and where the files lie.
std::string spelled_out(const config::Value& setting) {
  std::string text = fmt::format("{}:{}{{", setting.text.size(), setting.text);
  for (const config::Value& child : setting.children) {
    const bool is_piece =
        child.key == config::literal_piece || child.key == config::expression_piece;
    if (is_piece || (child.given && child.key != "lua"))
      text += fmt::format("{}:{}{}", child.key.size(), child.key, spelled_out(child));
  }
  return text + '}';
}

std::string spelled_out(const std::vector<StepPlan>& steps) {
  std::string text;
  for (const StepPlan& step : steps) {
    // A script in the pipeline file begins with as many empty lines as precede it there.
    text +=
        spelled_out(step.section) + digest("sha256", step.script ? trim(step.script->text) : "");
  }
  return text;
}

// A renewed certificate keeps its path, and the clients read it only when they are made.
std::string with_certificates(const config::Value& setting) {
  std::string text = fmt::format("{}:{}{}:{}{}{{", setting.key.size(), setting.key,
                                 setting.text.size(), setting.text, setting.given);
  if (setting.key == "ca_file" || setting.key == "cert_file" || setting.key == "key_file") {
    std::error_code ignored;
    if (std::filesystem::is_regular_file(setting.text, ignored))
      text += read_file(setting.text, 4 * MiB).value_or("");
  }
  for (const config::Value& child : setting.children) text += with_certificates(child);
  return text + '}';
}

}  // namespace

std::string fingerprint_of_settings(const config::Value& section) {
  return digest("sha256", with_certificates(section));
}

Routing routing_of(const config::Value& sink, const SinkSettings& common, const SinkType& type) {
  Routing routing{.destination = type.name, .tombstones = common.tombstones.text};
  for (const std::string& key : type.destination_keys)
    routing.destination += spelled_out(sink[key]);
  routing.destination = digest("sha256", routing.destination);
  if (common.when.given) routing.when = common.when.text;
  if (routing.when.contains("params")) routing.when += digest("sha256", spelled_out(common.params));
  // Its own steps may drop records, as a condition does.
  if (!common.transforms.children.empty()) routing.when += " and its steps";
  return routing;
}

std::string fingerprint_of_steps(const Plan& plan, std::string_view modules) {
  std::string text = fmt::format("{} {} {}", std::to_underlying(plan.formats.value),
                                 std::to_underlying(plan.formats.key), modules);
  text += plan.value_schema.fingerprint + plan.key_schema.fingerprint + spelled_out(plan.steps);
  for (const SinkPlan& sink : plan.sinks) {
    if (!sink.steps.empty()) text += fmt::format("{}[{}]", sink.name(), spelled_out(sink.steps));
  }
  return digest("sha256", text);
}

}  // namespace penstock
