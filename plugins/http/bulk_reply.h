#pragma once

#include <optional>
#include <string>
#include <vector>

#include "record/path.h"
#include "requests/verdicts.h"

namespace penstock::http {

struct ResponseSettings {
  enum class Per : uint8_t { record, batch };

  void declare(config::Binder& bind);

  config::Setting<Per> per;
  config::Setting<std::string> items;
  config::Setting<std::string> status;
  config::Setting<std::string> message;
  config::Setting<std::vector<std::string>> ok;
};

// Reads a verdict for each record, or one for all, out of a reply, as `response` describes it.
class BulkReply {
 public:
  // Empty without the setting, or if it is faulty.
  [[nodiscard]] static std::optional<BulkReply> read(
      const config::Section<ResponseSettings>& response, const Secrets& secrets,
      config::Problems& problems);

  // Requires a 2xx reply. If it does not match the settings, the service may well have the records.
  // So they are all rejected, which never sends them again.
  [[nodiscard]] WriteResult judge(const Reply& reply, size_t records,
                                  const Verdicts& verdicts) const;

 private:
  [[nodiscard]] Written mismatch(std::string_view why, const Reply& reply, size_t records) const;
  // Empty if the entry has no status.
  [[nodiscard]] std::optional<SinkResult<>> judge_entry(Document& document, NodeId entry,
                                                        const Reply& reply,
                                                        const Verdicts& verdicts) const;

  bool is_per_batch_ = false;
  Secrets secrets_;
  Path items_;
  Path status_;
  std::optional<Path> message_;
  std::vector<std::string> ok_words_;
};

}  // namespace penstock::http
