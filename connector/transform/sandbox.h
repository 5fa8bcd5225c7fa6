#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "base/clock.h"
#include "base/result.h"
#include "record/record.h"
#include "transform/script_log.h"

struct lua_State;

namespace penstock {

namespace lua {
struct Context;
}
class ScriptTimer;

// As in "Lua 5.4.4".
[[nodiscard]] const char* lua_release();

struct ScriptLimits {
  // For one call.
  Duration time{1000};
  // For all scripts of one worker together.
  size_t memory = 64 * MiB;
};

struct ScriptSource {
  // As errors name it.
  std::string file;
  std::string text;
  // Where `require` looks.
  std::filesystem::path folder;
};

// One Lua state, in which scripts and expressions run under the limits and reach nothing but the
// records in `document`. Must be made, used and destroyed on one thread.
class Sandbox {
 public:
  // Compiled code, bound to its `params`. Valid for the sandbox that made it.
  struct Function {
    int slot = 0;
    // The fields that an expression reads, which are its arguments.
    std::vector<Field> fields;
    bool reads_record = false;
    // The script returned `include_tombstones = true`.
    bool includes_tombstones = false;
  };

  Sandbox(Document& document, ScriptLimits limits, ScriptLog& log);
  Sandbox(const Sandbox&) = delete;
  Sandbox& operator=(const Sandbox&) = delete;
  ~Sandbox();

  // `params` is JSON, or empty. A script's top level runs now, and must return a function.
  Result<Function> load_script(const ScriptSource& source, std::string_view params);
  // Refuses a name that is neither a record's field nor a global.
  Result<Function> compile_expression(const std::string& text, std::string_view params);

  // Appends what becomes of the record: nothing if it is dropped, its parts if it is split.
  RecordResult<> run_script(const Function& script, const Record& record, std::vector<Record>& out);
  // `name` is what messages call the result.
  RecordResult<NodeId> evaluate(const Function& expression, Record& record, std::string_view name);
  RecordResult<bool> test(const Function& expression, Record& record);

  // Scripts hold so much memory that the next record could fail. The caller must make a new
  // sandbox.
  [[nodiscard]] bool is_spent() const { return spent_; }

  // Of the files that `require` has loaded so far.
  [[nodiscard]] const std::string& modules_fingerprint() const;

  [[nodiscard]] Document& document() const;
  // How large the document may grow in one step.
  [[nodiscard]] size_t document_limit() const;
  [[nodiscard]] RecordError memory_error() const;

 private:
  template <class Body>
  RecordResult<> protect(const Body& body);
  RecordResult<> call_protected(int (*function)(lua_State*), void* argument);
  template <class Use>
  RecordResult<> call_expression(const Function& expression, Record& record, const Use& use);
  void set_expression_mode(bool on);
  bool is_global(const std::string& name);
  // Pops a function. Returns its place in the registry; its `params` take the next.
  int keep_function(std::string_view params);
  // Applies the table that a script returns after its function. The table must be first on the
  // stack.
  void apply_traits(Function& script);

  ScriptLimits limits_;
  std::unique_ptr<lua::Context> context_;
  lua_State* lua_;
  std::unique_ptr<ScriptTimer> timer_;
  int next_slot_;
  bool spent_ = false;
};

}  // namespace penstock
