#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "base/result.h"
#include "record/message.h"

namespace penstock {

// How far a restore has come, kept in a file so that it can go on after a kill.
struct RestoreProgress {
  // Stands for a partition that is finished.
  static constexpr Offset finished = INT64_MAX;

  // Empty if there is no such file.
  [[nodiscard]] static Result<std::optional<RestoreProgress>> load(
      const std::filesystem::path& file);
  // Durably, and all at once.
  [[nodiscard]] Result<> store(const std::filesystem::path& file) const;

  // See `Message::restore`.
  uint32_t run = 0;
  // The flags that choose the records. A restore goes on only with the same ones.
  std::string selection;
  // By `topic-partition`: the first offset that the sinks may lack.
  std::map<std::string, Offset> next;
};

}  // namespace penstock
