#include "restore/progress_file.h"

#include <fcntl.h>

#include <cstdio>

#include "base/files.h"
#include "base/handle.h"
#include "base/json_report.h"
#include "base/units.h"

namespace penstock {
namespace {

constexpr int progress_version = 1;

}  // namespace

Result<std::optional<RestoreProgress>> RestoreProgress::load(const std::filesystem::path& file) {
  std::error_code ignored;
  if (!std::filesystem::exists(file, ignored)) return std::nullopt;
  const auto text = read_file(file, 16 * MiB);
  if (!text) return std::unexpected(text.error());
  try {
    const Json json = Json::parse(*text);
    if (json.at("version").get<int>() > progress_version)
      return fail("{} was written by a later Penstock; upgrade this one", file.string());
    return RestoreProgress{json.at("run").get<uint32_t>(), json.at("selection").get<std::string>(),
                           json.at("next").get<std::map<std::string, Offset>>()};
  } catch (const Json::exception&) {
    return fail(
        "{} is not the progress of a restore; delete it to start again, or name another file with "
        "--progress",
        file.string());
  }
}

Result<> RestoreProgress::store(const std::filesystem::path& file) const {
  const std::string text =
      to_json_text(
          {{"version", progress_version}, {"run", run}, {"selection", selection}, {"next", next}}) +
      '\n';
  const std::string draft = file.string() + ".new";
  const Handle<FILE, fclose> out{std::fopen(draft.c_str(), "we")};
  if (out && std::fputs(text.c_str(), out.get()) >= 0 && std::fflush(out.get()) == 0 &&
      fsync(fileno(out.get())) == 0 && std::rename(draft.c_str(), file.c_str()) == 0) {
    const Descriptor folder{
        open(std::filesystem::absolute(file).parent_path().c_str(), O_RDONLY | O_CLOEXEC)};
    if (folder && fsync(folder.get()) == 0) return {};
  }
  return fail("cannot write {}: {}; name another file with --progress", file.string(),
              system_error_text());
}

}  // namespace penstock
