#include "transform/sandbox.h"

#include <algorithm>
#include <cstdlib>
#include <stdexcept>

#include "base/text.h"
#include "transform/expression_names.h"
#include "transform/expression_slips.h"
#include "transform/lua_results.h"
#include "transform/lua_values.h"

namespace penstock {
namespace {

using namespace lua;

constexpr const char* script_shape =
    "a script must return its function: return function(record, params) ... end";

void* allocate(void* owner, void* block, size_t old_size, size_t new_size) {
  Context& context = *static_cast<Context*>(owner);
  if (block == nullptr) old_size = 0;
  if (new_size == 0) {
    context.lua_memory -= old_size;
    std::free(block);
    return nullptr;
  }
  if (new_size > old_size && new_size - old_size > context.memory_limit - context.lua_memory) {
    return nullptr;
  }
  void* moved = block == nullptr ? std::malloc(new_size) : std::realloc(block, new_size);
  if (moved != nullptr) context.lua_memory += new_size - old_size;
  return moved;
}

int missing_field(lua_State* /*lua*/) { return 0; }

// Lua's messages are strings, but a script can raise anything.
std::string error_text(lua_State* lua) {
  if (lua_type(lua, -1) == LUA_TSTRING) return std::string{to_view(lua, -1).substr(0, 64 * KiB)};
  return fmt::format("the script raised a {} as its error; pass a string", luaL_typename(lua, -1));
}

// Pushes the chunk as a function with its own globals.
void load_chunk(lua_State* lua, std::string_view text, const char* name, const char* folder) {
  if (luaL_loadbufferx(lua, text.data(), text.size(), name, "t") != LUA_OK) lua_error(lua);
  push_environment(lua, folder);
  lua_setupvalue(lua, -2, 1);
}

}  // namespace

const char* lua_release() { return LUA_RELEASE; }

template <class Body>
RecordResult<> Sandbox::protect(const Body& body) {
  return call_protected(
      [](lua_State* lua) {
        const Body& callable = *static_cast<const Body*>(lua_touserdata(lua, 1));
        lua_pop(lua, 1);
        callable();
        return 0;
      },
      const_cast<Body*>(&body));
}

RecordResult<> Sandbox::call_protected(int (*function)(lua_State*), void* argument) {
  Context& context = *context_;
  ++context.generation;
  context.has_foreign = context.has_links = context.has_aliases = context.out_of_memory = false;
  context.document_memory = context.document->memory();

  lua_pushcfunction(lua_, function);
  lua_pushlightuserdata(lua_, argument);
  timer_->start_call();
  const int status = lua_pcall(lua_, 1, 0, 0);
  const bool overdue = timer_->end_call();
  if (context.has_foreign) {
    lua_pushboolean(lua_, 0);
    lua_rawseti(lua_, LUA_REGISTRYINDEX, foreign_tables);
  }
  if (status == LUA_OK) return {};

  std::string message = error_text(lua_);
  lua_settop(lua_, 0);
  if (status == LUA_ERRMEM || context.out_of_memory) {
    lua_gc(lua_, LUA_GCCOLLECT);
    spent_ = context.lua_memory > limits_.memory / 2;
    return std::unexpected(memory_error());
  }
  if (!overdue) return refuse("script_error", std::move(message));
  return refuse("script_timeout",
                fmt::format("{}it ran longer than {}; look for an endless loop, or raise "
                            "limits.script_time",
                            message, format_duration(limits_.time)));
}

Sandbox::Sandbox(Document& document, ScriptLimits limits, ScriptLog& log)
    : limits_(limits),
      context_(new Context{.document = &document, .log = &log, .memory_limit = limits.memory}),
      lua_(lua_newstate(allocate, context_.get())),
      timer_(std::make_unique<ScriptTimer>(lua_, limits.time)),
      next_slot_(first_function) {
  *static_cast<Context**>(lua_getextraspace(lua_)) = context_.get();
  context_->timer = timer_.get();
  const auto opened = protect([lua = lua_] {
    for (auto* open :
         {open_base, open_views, open_exact_numbers, open_tables, open_patterns, open_helpers,
          open_raw, open_paths, open_reshaping, open_connect, open_time, open_hashes}) {
      open(lua);
    }
    lua_newtable(lua);
    luaL_setfuncs(
        lua,
        std::to_array<luaL_Reg>({{"__index", missing_field}, {"__metatable", nullptr}, {}}).data(),
        0);
    lua_rawseti(lua, LUA_REGISTRYINDEX, nil_metatable);
  });
  if (!opened) throw std::runtime_error{"cannot start Lua: " + opened.error().message};
}

Sandbox::~Sandbox() {
  timer_.reset();
  lua_close(lua_);
}

const std::string& Sandbox::modules_fingerprint() const { return context_->modules_fingerprint; }

Document& Sandbox::document() const { return *context_->document; }

size_t Sandbox::document_limit() const { return document().memory() + limits_.memory; }

RecordError Sandbox::memory_error() const {
  return {"script_memory", fmt::format("it needs more than {} of memory; keep less, or raise "
                                       "limits.script_memory",
                                       format_size(limits_.memory))};
}

int Sandbox::keep_function(std::string_view params) {
  const NodeId node = params.empty() ? no_node : document().parse(params).value_or(no_node);
  if (node == no_node || document().is(node, Kind::null)) {
    lua_newtable(lua_);
  } else {
    push_plain(lua_, node);
  }
  lua_rawseti(lua_, LUA_REGISTRYINDEX, next_slot_ + 1);
  lua_rawseti(lua_, LUA_REGISTRYINDEX, next_slot_);
  return std::exchange(next_slot_, next_slot_ + 2);
}

void Sandbox::apply_traits(Function& script) {
  lua_getfield(lua_, 1, "include_tombstones");
  script.includes_tombstones = lua_toboolean(lua_, -1) != 0;
  if (lua_getfield(lua_, 1, "prepare") == LUA_TNIL) return;
  lua_rawgeti(lua_, LUA_REGISTRYINDEX, script.slot + 1);
  lua_call(lua_, 1, 1);
  if (!lua_isnil(lua_, -1)) lua_rawseti(lua_, LUA_REGISTRYINDEX, script.slot + 1);
}

Result<Sandbox::Function> Sandbox::load_script(const ScriptSource& source,
                                               std::string_view params) {
  const std::string chunk_name = "@" + source.file;
  Function function;
  context_->records.clear();
  set_expression_mode(false);
  const auto loaded = protect([&] {
    load_chunk(lua_, without_bom(source.text), chunk_name.c_str(), source.folder.c_str());
    lua_call(lua_, 0, 2);
    if (!lua_isfunction(lua_, 1)) luaL_error(lua_, script_shape);
    lua_insert(lua_, 1);
    function.slot = keep_function(params);
    if (lua_istable(lua_, 1)) apply_traits(function);
  });
  if (!loaded) {
    const std::string& message = loaded.error().message;
    return message.contains("global 'record'") ? fail("{}; {}", message, script_shape)
                                               : fail("{}", message);
  }
  return function;
}

Result<Sandbox::Function> Sandbox::compile_expression(const std::string& text,
                                                      std::string_view params) {
  if (auto checked = check_for_slips(text, params); !checked)
    return std::unexpected(checked.error());
  const auto names = expression_names(text);
  if (!names) return std::unexpected(names.error());
  Function function;
  std::string arguments = "params";
  for (const std::string& name : *names) {
    if (const auto field = field_named(name)) {
      function.fields.push_back(*field);
      arguments += ", " + name;
    } else if (name == "record") {
      function.reads_record = true;
    } else if (name != "params" && !is_global(name)) {
      return fail(R"(unknown name "{}"{})", name, unknown_name_hint(name));
    }
  }
  if (function.reads_record) arguments += ", record";
  const std::string code = fmt::format("return function({}) return ({}\n) end", arguments, text);
  const auto compiled = protect([&] {
    load_chunk(lua_, code, expression_chunk_name, "");
    lua_call(lua_, 0, 1);
    function.slot = keep_function(params);
  });
  if (!compiled) return std::unexpected(compiled.error().message);
  return function;
}

bool Sandbox::is_global(const std::string& name) {
  bool found = false;
  return protect([&] { found = lua_getglobal(lua_, name.c_str()) != LUA_TNIL; }) && found;
}

// In an expression, a field of nil, a boolean or a number is nil.
void Sandbox::set_expression_mode(bool on) {
  if (std::exchange(context_->in_expression, on) == on) return;
  lua_pushnil(lua_);
  lua_pushboolean(lua_, 0);
  lua_pushinteger(lua_, 0);
  for (int index = 1; index <= 3; ++index) {
    if (on) {
      lua_rawgeti(lua_, LUA_REGISTRYINDEX, nil_metatable);
    } else {
      lua_pushnil(lua_);
    }
    lua_setmetatable(lua_, index);
  }
  lua_settop(lua_, 0);
}

RecordResult<> Sandbox::run_script(const Function& script, const Record& record,
                                   std::vector<Record>& out) {
  const size_t before = out.size();
  set_expression_mode(false);
  context_->records.assign(1, record);
  auto result = protect([&] {
    lua_rawgeti(lua_, LUA_REGISTRYINDEX, script.slot);
    push_handle(lua_, Tag::record, 0);
    lua_rawgeti(lua_, LUA_REGISTRYINDEX, script.slot + 1);
    lua_call(lua_, 2, 1);
    collect_records(lua_, out);
  });
  if (!result) out.resize(before);
  return result;
}

template <class Use>
RecordResult<> Sandbox::call_expression(const Function& expression, Record& record,
                                        const Use& use) {
  set_expression_mode(true);
  context_->records.assign(1, record);
  auto result = protect([&] {
    lua_rawgeti(lua_, LUA_REGISTRYINDEX, expression.slot);
    lua_rawgeti(lua_, LUA_REGISTRYINDEX, expression.slot + 1);
    for (const Field field : expression.fields)
      push_record_field(lua_, context_->records.front(), field);
    if (expression.reads_record) push_handle(lua_, Tag::record, 0);
    lua_call(lua_, lua_gettop(lua_) - 1, 1);
    use();
    record.headers = context_->records.front().headers;
  });
  if (!result) result.error().message = without_chunk_name(std::move(result.error().message));
  return result;
}

RecordResult<NodeId> Sandbox::evaluate(const Function& expression, Record& record,
                                       std::string_view name) {
  NodeId node = no_node;
  auto result = call_expression(expression, record, [&] {
    node = resolve(lua_, to_root_node(lua_, -1, {.name = name}), {.name = name});
  });
  if (!result) return std::unexpected(std::move(result.error()));
  return node;
}

RecordResult<bool> Sandbox::test(const Function& expression, Record& record) {
  bool holds = false;
  auto result = call_expression(expression, record, [&] {
    holds = lua_toboolean(lua_, -1) != 0 && tag_of(lua_, -1) != Tag::null;
  });
  if (!result) return std::unexpected(std::move(result.error()));
  return holds;
}

}  // namespace penstock
