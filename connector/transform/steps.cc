#include "transform/steps.h"

#include <algorithm>
#include <set>

#include "base/files.h"
#include "config/variables.h"
#include "transform/library.h"

namespace penstock {
namespace {

using config::Option;
using config::Problems;
using config::Type;
using config::Value;

std::unexpected<RecordError> step_error(std::string message) {
  return refuse("script_error", std::move(message));
}

Step::Action make_filter(const StepPlan& plan, Sandbox& sandbox, Problems& problems) {
  return [keep = Expression{plan.settings.action, plan.settings.params, sandbox, problems}](
             Record& record, std::vector<Record>& out) -> RecordResult<> {
    const auto kept = keep.test(record);
    if (!kept) return std::unexpected(kept.error());
    if (*kept) out.push_back(record);
    return {};
  };
}

RecordResult<> assign(const Path& path, const Expression& expression, Sandbox& sandbox,
                      Record& record) {
  Document& document = sandbox.document();
  const auto node = expression.evaluate(record, path.text());
  if (!node) return std::unexpected(node.error());
  // A copy, so that a later step can change one place without the other.
  const auto copy = document.clone(*node, sandbox.document_limit());
  if (!copy) return std::unexpected(sandbox.memory_error());
  const auto done = path.set(document, record, *copy);
  return done ? RecordResult<>{} : step_error(done.error());
}

Step::Action make_set(const StepPlan& plan, Sandbox& sandbox, Problems& problems) {
  std::vector<std::pair<Path, Expression>> assignments;
  for (const Value& entry : plan.settings.action.children) {
    const Expression expression{entry, plan.settings.params, sandbox, problems};
    if (auto path = writable_path(entry.key, entry.where, problems)) {
      assignments.emplace_back(std::move(*path), expression);
    }
  }
  return [&sandbox, assignments](Record& record, std::vector<Record>& out) -> RecordResult<> {
    for (const auto& [path, expression] : assignments) {
      if (auto done = assign(path, expression, sandbox, record); !done) return done;
    }
    out.push_back(record);
    return {};
  };
}

Step::Action make_rename(const StepPlan& plan, Sandbox& sandbox, Problems& problems) {
  std::vector<std::pair<Path, Path>> moves;
  for (const Value& entry : plan.settings.action.children) {
    auto from = writable_path(entry.key, entry.where, problems);
    auto to = entry ? writable_path(entry.text, entry.where, problems) : std::nullopt;
    if (from && to) moves.emplace_back(std::move(*from), std::move(*to));
  }
  return [&sandbox, moves](Record& record, std::vector<Record>& out) -> RecordResult<> {
    for (const auto& [from, to] : moves) {
      if (auto done = from.move_to(to, sandbox.document(), record); !done)
        return step_error(done.error());
    }
    out.push_back(record);
    return {};
  };
}

Step::Action make_remove(const StepPlan& plan, Sandbox& sandbox, Problems& problems) {
  std::vector<Path> paths;
  for (const Value& entry : plan.settings.action.children) {
    if (auto path = entry ? writable_path(entry.text, entry.where, problems) : std::nullopt) {
      paths.push_back(std::move(*path));
    }
  }
  return [&sandbox, paths](Record& record, std::vector<Record>& out) -> RecordResult<> {
    for (const Path& path : paths) path.remove(sandbox.document(), record);
    out.push_back(record);
    return {};
  };
}

struct StepKind {
  // The key that chooses it.
  Option option;
  std::string help;
  // Null for the kinds that run a script.
  Step::Action (*make)(const StepPlan&, Sandbox&, Problems&) = nullptr;
};

const std::vector<StepKind>& step_kinds() {
  static const std::vector<StepKind> kinds{
      {{.name = "use",
        .type = Type::choice,
        .help = "The script's name.",
        .words = library_scripts()},
       "Runs a script of the [library](library.md), with its `params`."},
      {{.name = "lua", .type = Type::path, .help = "The script's file."},
       "Runs a [script](lua.md), which can change, drop, reject or split the record."},
      {{.name = "script", .type = Type::script, .help = "The script's text."},
       "Runs a script that is written in the pipeline file itself."},
      {{.name = "filter", .type = Type::expression, .help = "The condition for keeping a record."},
       "Drops records.",
       make_filter},
      {{.name = "set",
        .type = Type::map,
        .help = "Paths and their new values, assigned in order. Missing parent objects are "
                "created. `nil` removes the field.",
        .children = {{.name = "field", .type = Type::expression}}},
       "Adds or changes fields.",
       make_set},
      {{.name = "rename",
        .type = Type::map,
        .help = "Each old path with its new path. A missing field is ignored.",
        .children = {{.name = "field"}}},
       "Moves fields.",
       make_rename},
      {{.name = "remove",
        .type = Type::list,
        .help = "The paths of the fields to remove. A missing field is ignored.",
        .children = {{.name = "path"}}},
       "Removes fields.",
       make_remove}};
  return kinds;
}

std::optional<ScriptSource> read_script(const Value& action, Problems& problems) {
  if (!action) return std::nullopt;
  namespace fs = std::filesystem;
  if (action.key == "script") {
    const fs::path file{action.where.file};
    // Blank lines in front make Lua's line numbers those of the pipeline file.
    const std::string padding(static_cast<size_t>(std::max(action.first_line - 1, 0)), '\n');
    return ScriptSource{file.filename(), padding + action.text, file.parent_path()};
  }
  if (action.key == "use") {
    const std::string file = action.text + ".lua";
    return ScriptSource{file, std::string{library_text(file).value()}};
  }
  if (action.key == "lua") {
    const fs::path file{action.text};
    const auto text = read_file(file, MiB);
    if (text) {
      auto plain = config::refuse_variables(*text);
      if (plain) return ScriptSource{file.filename(), std::move(*plain), file.parent_path()};
      problems.error(action.where, "{}: {}", file.filename().string(), plain.error().message);
      return std::nullopt;
    }
    problems.error(
        action.where,
        R"({}; a path starts at the pipeline file's folder, and Lua in place goes under "script")",
        text.error());
  }
  return std::nullopt;
}

}  // namespace

std::optional<Path> writable_path(std::string_view text, const config::Where& where,
                                  Problems& problems) {
  auto path = Path::parse(text);
  if (!path) {
    problems.error(where,
                   R"("{}" is not a path; start at value, key or headers, as in value.a.b, )"
                   R"(value.items[1] or value["odd-name"])",
                   text);
  } else if (!is_writable(path->field())) {
    problems.error(where, R"("{}" is read-only; only value, key and headers can change)", text);
    path.reset();
  }
  return path;
}

Option params_option() {
  return {
      .name = "params",
      .type = Type::data,
      .help =
          "Values that Lua code here can read as `params`. A `${VAR}` in them is always a string."};
}

void StepSettings::declare(config::Binder& bind, const Option& kind) {
  Option required = kind;
  required.required = true;
  bind(action, std::move(required));
  bind(name, {.name = "name",
              .help = "The step's name in logs and dead letters.",
              .computed_default = "its kind and position, as in `filter-1`"});
  bind(when, {.name = "when",
              .type = Type::expression,
              .help = "The step runs only for records that match this condition. Other "
                      "records pass unchanged."});
  bind(params, params_option());
  bind(include_tombstones, {.name = "include_tombstones",
                            .type = Type::boolean,
                            .help = "Whether the step also gets records without a value.",
                            .computed_default = "`false`, unless its script asks for them"});
}

Option transforms_option(Option look_up) {
  Option step{.name = "step", .type = Type::by_key};
  std::vector<StepKind> kinds = step_kinds();
  kinds.push_back(
      {std::move(look_up), "Calls a service for each record; see [Look-ups](look-ups.md)."});
  for (const StepKind& kind : kinds) {
    step.children.push_back({.name = kind.option.name,
                             .type = Type::section,
                             .help = kind.help,
                             .children = config::options_of<StepSettings>(kind.option)});
  }
  return {.name = "transforms",
          .type = Type::list,
          .help =
              "A list of steps, run in order. Each has one of the kinds below, and any of "
              "these keys.",
          .children = {step}};
}

std::vector<StepPlan> plan_steps(const Value& transforms, Problems& problems) {
  std::vector<StepPlan> plans;
  std::set<std::string> names;
  for (size_t i = 0; i < transforms.children.size(); ++i) {
    const Value& step = transforms.children[i];
    if (!step) continue;
    auto settings = config::fields_of<StepSettings>(step, Option{.name = step.text});
    const Value& action = settings.action;
    std::string name = *settings.name;
    if (name.empty())
      name = fmt::format("{}-{}", step.is("use") && action ? action.text : step.text, i + 1);
    if (!names.insert(name).second) {
      problems.error(step.where, R"(another step is named "{}" too; give each its own name)", name);
    }
    auto script = read_script(action, problems);
    plans.push_back({std::move(name), step, std::move(settings), std::move(script)});
  }
  return plans;
}

Step::Step(const StepPlan& plan, Sandbox& sandbox, Problems& problems)
    : includes_tombstones_(*plan.settings.include_tombstones),
      when_(plan.settings.when, plan.settings.params, sandbox, problems) {
  for (const StepKind& kind : step_kinds()) {
    if (plan.kind() == kind.option.name && kind.make != nullptr)
      action_ = kind.make(plan, sandbox, problems);
  }
  // A missing variable in `params` has already been reported. Loading the script would report it
  // again.
  if (!plan.script || (plan.settings.params.given && !plan.settings.params && plan.kind() == "use"))
    return;
  auto script = sandbox.load_script(*plan.script, plan.settings.params.text);
  if (!script) {
    problems.error(plan.section.where, "{}", script.error());
    return;
  }
  if (!plan.settings.include_tombstones.given) includes_tombstones_ = script->includes_tombstones;
  action_ = [&sandbox, function = std::move(*script)](Record& record, std::vector<Record>& out) {
    return sandbox.run_script(function, record, out);
  };
}

RecordResult<bool> Step::applies_to(Record& record) const {
  return record.is_tombstone() && !includes_tombstones_ ? false : when_.holds(record);
}

RecordResult<bool> Step::apply(Record& record, std::vector<Record>& out) const {
  auto applies = applies_to(record);
  if (!applies) return applies;
  if (!*applies) {
    out.push_back(record);
    return false;
  }
  auto done = action_(record, out);
  if (!done) return std::unexpected(std::move(done.error()));
  return true;
}

}  // namespace penstock
