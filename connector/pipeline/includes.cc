#include "pipeline/includes.h"

#include <algorithm>
#include <span>

#include "base/files.h"
#include "base/units.h"

namespace penstock {
namespace {

using config::Yaml;

constexpr const char* include_key = "include";

// Adds what `own` lacks.
void merge_under(Yaml& own, Yaml base) {
  if (own.kind == Yaml::Kind::empty && base.kind == Yaml::Kind::map) own.kind = base.kind;
  if (own.kind != Yaml::Kind::map || base.kind != Yaml::Kind::map) return;
  // The included keys come first, since the order of `columns` counts.
  std::map<std::string, size_t> places;
  for (size_t i = 0; i < base.children.size(); ++i) places[base.children[i].key] = i;
  for (Yaml& child : own.children) {
    if (const auto place = places.find(child.key); place != places.end()) {
      merge_under(child, std::move(base.children[place->second]));
      base.children[place->second] = std::move(child);
    } else {
      base.children.push_back(std::move(child));
    }
  }
  own.children = std::move(base.children);
}

class Includer {
 public:
  enum class Level : uint8_t { pipeline, section };

  Includer(const config::Variables& variables, const Secrets& secrets, config::Problems& problems)
      : variables_(variables), secrets_(secrets), problems_(problems) {}

  IncludedFiles included;

  void resolve(Yaml& map, Level level) {
    if (map.kind != Yaml::Kind::map) return;
    open_files_.push_back(identity_of(map.where.file));
    if (level == Level::pipeline) resolve_sections(map);
    if (const auto found = std::ranges::find(map.children, include_key, &Yaml::key);
        found != map.children.end()) {
      const Yaml names = std::move(*found);
      map.children.erase(found);
      const auto entries =
          names.kind == Yaml::Kind::list ? std::span{names.children} : std::span{&names, 1};
      for (size_t i = entries.size(); i-- > 0;) {
        auto base = load(entries[i], level);
        included.are_complete &= base.has_value();
        if (base) merge_under(map, std::move(*base));
      }
    }
    open_files_.pop_back();
  }

 private:
  void resolve_sections(Yaml& pipeline) {
    for (Yaml& section : pipeline.children) {
      if (section.key == "source") resolve(section, Level::section);
      if (section.key != "sinks") continue;
      for (Yaml& sink : section.children) resolve(sink, Level::section);
    }
  }

  Result<std::filesystem::path> path_in(const Yaml& name) const {
    if (name.kind != Yaml::Kind::scalar)
      return fail(R"("include" takes the path of a file, or a list of paths)");
    const auto text = variables_.expand(name.scalar, name.where.folder(), secrets_);
    if (!text) return std::unexpected(text.error().message);
    return (name.where.folder() / *text).lexically_normal();
  }

  Result<std::string> text_of(const std::filesystem::path& file) {
    constexpr size_t most_files = 100;
    const auto identity = identity_of(file);
    included.files.insert(identity);
    if (std::ranges::count(open_files_, identity) > 0)
      return fail("{} includes itself by way of this line; remove it", file.string());
    if (++files_read_ > most_files)
      return fail("a pipeline may include up to {} files", most_files);
    // It is read more than once, and a pipe would hang the search for pipelines.
    if (std::error_code ignored; is_other(file, ignored))
      return fail("{} is no regular file, so it cannot be included", file.string());
    auto text = read_file(file, MiB);
    if (!text) return fail("{}; the path starts at this file's folder", text.error());
    return text;
  }

  std::optional<Yaml> load(const Yaml& name, Level level) {
    const auto file = path_in(name);
    const auto text = file ? text_of(*file) : std::unexpected(file.error());
    if (!text) {
      problems_.error(name.where, "{}", text.error());
      return std::nullopt;
    }
    auto yaml = config::parse_yaml(*text, *file, problems_);
    if (yaml && yaml->kind != Yaml::Kind::map) {
      problems_.error(yaml->where, R"(an included file needs "key: value" lines)");
      return std::nullopt;
    }
    if (yaml) resolve(*yaml, level);
    return yaml;
  }

  const config::Variables& variables_;
  const Secrets& secrets_;
  config::Problems& problems_;
  std::vector<std::filesystem::path> open_files_;
  size_t files_read_ = 0;
};

}  // namespace

config::Option include_option() {
  return {.name = include_key,
          .type = config::Type::list,
          .help =
              "Files whose keys are added here; see [Shared "
              "settings](many-pipelines.md#shared-settings).",
          .children = {{.name = "file", .type = config::Type::path}}};
}

IncludedFiles resolve_includes(Yaml& pipeline, const config::Variables& variables,
                               const Secrets& secrets, config::Problems& problems) {
  Includer includer{variables, secrets, problems};
  includer.resolve(pipeline, Includer::Level::pipeline);
  return std::move(includer.included);
}

std::filesystem::path identity_of(const std::filesystem::path& file) {
  std::error_code error;
  const auto canonical = weakly_canonical(absolute(file, error), error);
  return error ? file : canonical;
}

}  // namespace penstock
