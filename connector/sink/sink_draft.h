#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/log.h"
#include "base/result.h"
#include "config/value.h"
#include "sink/item.h"

// A sink's part of `penstock init`.
namespace penstock {

// What the operator has said about the sink, by flags or by answering questions.
struct SinkAnswers {
  std::string url;
  std::string table;
  std::vector<std::string> key;
  std::string dir;
  // Of a file sink. Empty for its default.
  std::string format;
};

struct ExistingColumn {
  std::string name;
  bool is_key = false;
  // It is NOT NULL, and has no default.
  bool needs_value = false;
};

// What a sample of the topic, and a look at the destination, have shown.
struct SampleGuesses {
  // As `source.format` spells it.
  std::string format = "bytes";
  // A field that looks like the records' id, or empty.
  std::string id_field;
  // What `Sink::schema` has given for a first draft, after the sample.
  std::vector<std::string> schema;
  // The records' values as JSON.
  std::vector<std::string> values;
  // Empty if the table is yet to be created.
  std::vector<ExistingColumn> columns;
};

// Has no state. Only `Table::read_columns` does I/O.
class SinkDraft {
 public:
  // Leaves an answer that is given. Otherwise it asks on a terminal, and falls back to `usual`.
  using Ask =
      std::function<void(std::string& answer, const char* question, const std::string& usual)>;

  // Whether these flags point to this type, when `--sink` is not given.
  [[nodiscard]] virtual bool is_implied_by(const SinkAnswers& /*answers*/) const { return false; }
  virtual void complete(SinkAnswers& /*answers*/, const std::string& /*topic*/,
                        const Ask& /*ask*/) const {}
  // The variable that stands in the file for a URL with a secret, or empty if none is needed.
  [[nodiscard]] virtual std::string url_variable(const SinkAnswers& /*answers*/) const {
    return "";
  }
  // The entry under `sinks`, indented by two spaces. `url` is YAML for the URL or its variable.
  [[nodiscard]] virtual std::string draft_entry(const SinkAnswers& answers, const std::string& url,
                                                const SampleGuesses& guesses) const = 0;

  // Whether it takes `--table`.
  [[nodiscard]] virtual bool has_table_name() const { return table() != nullptr; }

  // A sink that has a table takes `--table` and `--key`, and gets a file that creates the table.
  class Table {
   public:
    // Those that can be written. None if the table does not exist.
    [[nodiscard]] virtual Result<std::vector<ExistingColumn>> read_columns(
        const std::string& url, const std::string& table) const = 0;
    // Of that file, with the dot.
    [[nodiscard]] virtual std::string extension() const = 0;
    // `section` is the drafted entry as it was read back. `sample` is not empty.
    [[nodiscard]] virtual std::string draft(const config::Value& section, Batch sample,
                                            const Logger& log) const = 0;
    // The command that runs the file. `url` is quoted for a shell.
    [[nodiscard]] virtual std::string command(const std::string& url,
                                              const std::string& file) const = 0;

   protected:
    ~Table() = default;
  };
  [[nodiscard]] virtual const Table* table() const { return nullptr; }

 protected:
  ~SinkDraft() = default;
};

}  // namespace penstock
