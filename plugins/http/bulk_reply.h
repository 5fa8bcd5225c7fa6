#pragma once

#include <optional>
#include <string>
#include <vector>

#include "record/path.h"
#include "requests/verdicts.h"

namespace penstock::http {

struct ResponseSettings {
  void declare(config::Binder& bind);

  config::Setting<std::string> items;
  config::Setting<std::string> status;
  config::Setting<std::string> message;
  config::Setting<std::vector<std::string>> ok;
};

// Reads a verdict for each record out of a reply, as `response` describes it.
class BulkReply {
 public:
  // Empty without the setting, or if it is faulty.
  [[nodiscard]] static std::optional<BulkReply> read(
      const config::Section<ResponseSettings>& response, const Secrets& secrets);

  // The most bytes that a reply to this many records may have.
  [[nodiscard]] static size_t limit(size_t records);
  // A reply that does not account for each record is an outage.
  [[nodiscard]] WriteResult judge(const Reply& reply, size_t records,
                                  const Verdicts& verdicts) const;

 private:
  [[nodiscard]] std::unexpected<Failure> unreadable(std::string_view why, const Reply& reply) const;

  Secrets secrets_;
  Path items_;
  Path status_;
  std::optional<Path> message_;
  std::vector<std::string> ok_words_;
};

}  // namespace penstock::http
