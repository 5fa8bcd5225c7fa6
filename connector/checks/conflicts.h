#pragma once

#include "pipeline/plan.h"

namespace penstock {

// Something that two pipelines cannot both have.
struct Conflict {
  // The cause and the remedy.
  std::string message;
  config::Where where;
  // Otherwise they have one group, and brokers that were asked have not said which cluster they
  // are.
  bool is_certain = true;
};

class ConflictFinder {
 public:
  // Two pipelines are on one cluster if they name a broker in common, or a variable is unset. With
  // `asks_brokers`, also if their brokers say so, which may take ten seconds for each list.
  explicit ConflictFinder(bool asks_brokers) : asks_brokers_(asks_brokers) {}

  // Whether `plan` has the group, the admin port or the name of `other`, which is in `other_file`.
  [[nodiscard]] std::optional<Conflict> find(const Plan& plan, const Plan& other,
                                             const std::string& other_file);

 private:
  using Brokers = std::vector<std::string>;

  const Brokers& advertised_brokers(const Plan& plan);
  // Empty if the brokers do not answer.
  std::optional<bool> share_cluster(const Plan& plan, const Plan& other);

  bool asks_brokers_;
  std::map<Brokers, Brokers> advertised_;
};

}  // namespace penstock
