#include "pipeline/pipeline_files.h"

#include <algorithm>

#include "base/files.h"
#include "base/text.h"
#include "base/units.h"
#include "pipeline/includes.h"

namespace penstock {
namespace {

namespace fs = std::filesystem;
using Files = std::vector<fs::path>;

Result<Files> files_in(const fs::path& folder) {
  constexpr size_t most_files = 1000;
  Files files;
  std::error_code error;
  for (fs::directory_iterator entry{folder, error}, end; !error && entry != end;
       entry.increment(error)) {
    const fs::path& file = entry->path();
    // A broken link stays, so that it is reported.
    if ((file.extension() != ".yaml" && file.extension() != ".yml") ||
        file.filename().native().starts_with('.') || is_case_file(file) || is_folder(file))
      continue;
    if (files.size() == most_files)
      return fail("{} has over {} pipeline files; divide them among folders", folder.string(),
                  format_count(most_files));
    files.push_back(file.lexically_normal());
  }
  if (error) return fail("cannot read the folder {}: {}", folder.string(), error.message());
  std::ranges::sort(files);
  return files;
}

// Each word outside the comments, as a path from that folder.
std::set<fs::path> paths_named_in(std::string text, const fs::path& folder) {
  std::ranges::replace_if(
      text, [](char c) { return std::string_view{"\t\r\"'[]{},:"}.contains(c); }, ' ');
  std::set<fs::path> paths;
  for (const std::string_view line : split(text, '\n')) {
    for (const std::string_view word : split(line.substr(0, line.find('#')), ' ')) {
      if (word.ends_with(".yaml") || word.ends_with(".yml"))
        paths.insert(identity_of(folder / word));
    }
  }
  return paths;
}

// A file with an error may not say what it includes. A shared file must not then run as a pipeline
// of its own, so any file that its text names counts as included.
std::set<fs::path> included_by(const fs::path& file) {
  std::error_code ignored;
  // A pipe could be read only once.
  const auto text = fs::is_regular_file(file, ignored) ? read_file(file, MiB) : "";
  if (!text || !text->contains("include")) return {};
  config::Problems problems;
  if (auto yaml = config::parse_yaml(*text, file, problems)) {
    std::set<fs::path> included = resolve_includes(*yaml, {}, {}, problems).files;
    if (!problems.has_errors() || included.contains(identity_of(file))) return included;
  }
  return paths_named_in(*text, file.parent_path());
}

}  // namespace

bool is_folder(const fs::path& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

bool names_many(std::span<const std::string> paths) {
  return paths.size() != 1 || is_folder(paths.front());
}

Result<Files> find_pipeline_files(std::span<const std::string> paths) {
  if (!names_many(paths)) return Files{paths.front()};
  Files files;
  for (const std::string& path : paths) {
    const auto found = is_folder(path) ? files_in(path) : Files{path};
    if (!found) return found;
    std::ranges::remove_copy_if(*found, std::back_inserter(files), is_case_file);
  }
  std::set<fs::path> left_out;
  Files in_cycles;
  for (const fs::path& file : files) {
    auto included = included_by(file);
    if (included.contains(identity_of(file))) in_cycles.push_back(file);
    left_out.merge(included);
  }
  // They stay, so that the cycle is reported.
  for (const fs::path& file : in_cycles) left_out.erase(identity_of(file));
  Files pipelines;
  for (const fs::path& file : files) {
    if (left_out.insert(identity_of(file)).second) pipelines.push_back(file);
  }
  return pipelines;
}

}  // namespace penstock
