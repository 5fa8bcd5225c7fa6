#include "checks/nil_fields.h"

namespace penstock {

void NilFields::count(const std::string& subject, const FieldUse& use) {
  Tally& tally = tallies_[fmt::format("{}: {}", to_string(use.where), subject)];
  ++tally.records;
  tally.has_had_value |= use.why_missing.empty();
  // The longest is the one that names a near field, or a step.
  if (use.why_missing.size() > tally.why_missing.size()) tally.why_missing = use.why_missing;
}

void NilFields::add(const Plan& plan, const TrialResult& result) {
  constexpr size_t most_outputs = 100;
  const auto& entries = result.trace.entries();
  for (size_t entry = 0; entry < entries.size(); ++entry) {
    for (const FieldUse& use : fields_of_step(result.trace, entry))
      count(fmt::format(R"({} in step "{}")", use.name, entries[entry].step->name), use);
  }
  for (const SinkOutput& output :
       std::span{result.outputs}.first(std::min(result.outputs.size(), most_outputs))) {
    for (const FieldUse& use : fields_of_output(result.trace, plan, output))
      count(fmt::format(R"(column "{}" of sink "{}")", use.name, output.sink), use);
  }
}

void NilFields::report(Findings& findings) const {
  for (const auto& [subject, tally] : tallies_) {
    if (!tally.has_had_value)
      findings.warn("{} has no value in the {}: {}", subject,
                    count_of(tally.records, "sampled record"), tally.why_missing);
  }
}

}  // namespace penstock
