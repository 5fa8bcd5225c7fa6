#include "decode/protobuf_files.h"

#include <google/protobuf/compiler/parser.h>
#include <google/protobuf/descriptor.pb.h>
#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include <algorithm>
#include <map>

#include "decode/protobuf_imports.h"

namespace penstock::protobuf {
namespace {

namespace pb = google::protobuf;

#if GOOGLE_PROTOBUF_VERSION >= 4022000
using Text = absl::string_view;
#define ON_ERROR RecordError
#else
using Text = const std::string&;
#define ON_ERROR AddError
#endif

// Keeps the first error, of the parser or of the pool.
struct Errors final : pb::io::ErrorCollector, pb::DescriptorPool::ErrorCollector {
  void ON_ERROR(int line, int /*column*/, Text message) override {
    if (first.empty()) first = fmt::format("line {}: {}", line + 1, std::string{message});
  }
  void ON_ERROR(Text /*file*/, Text element, const pb::Message* /*descriptor*/,
                ErrorLocation /*location*/, Text message) override {
    if (first.empty()) first = fmt::format("{}: {}", std::string{element}, std::string{message});
  }

  std::string first;
};

// The registry prints a map as a list of a message with `option map_entry = true`, which current
// parsers refuse. So that option's name is replaced with this one before parsing.
constexpr const char* printed_entry_option = "printed_map_entry";

// The text as every version of the parser takes it, with each token on the line that it was on.
Result<std::string> prepare(const std::string& text) {
  // Older parsers recurse without a limit.
  constexpr int deepest = 30;
  Errors errors;
  pb::io::ArrayInputStream input{text.data(), static_cast<int>(text.size())};
  pb::io::Tokenizer tokens{&input, &errors};
  std::string prepared;
  for (int depth = 0, line = 0; tokens.Next();) {
    const std::string& token = tokens.current().text;
    if (token == "}" || token == ">") depth = std::max(depth - 1, 0);
    if ((token == "{" || token == "<") && ++depth > deepest)
      return fail("its definitions are nested too deeply");
    // The registry leaves this out, and the parser would then write a warning to standard error.
    if (prepared.empty() && token != "syntax" && token != "edition")
      prepared = R"(syntax = "proto2"; )";
    for (; line < tokens.current().line; ++line) prepared += '\n';
    const bool is_entry_option = token == "map_entry" && tokens.previous().text == "option";
    prepared.append(is_entry_option ? printed_entry_option : token).append(" ");
  }
  if (!errors.first.empty()) return std::unexpected(errors.first);
  return prepared.empty() ? R"(syntax = "proto2";)" : prepared;
}

void restore_map_entry(pb::DescriptorProto& message) {
  if (!message.has_options()) return;
  auto& options = *message.mutable_options()->mutable_uninterpreted_option();
  const auto found = std::find_if(options.begin(), options.end(), [](const auto& option) {
    return option.name(0).name_part() == printed_entry_option;
  });
  if (found == options.end()) return;
  message.mutable_options()->set_map_entry(found->identifier_value() == "true");
  options.erase(found);
}

// Message indexes count the messages that stand in the text. The parser adds one for each `map<>`
// and each group, and those go last here.
void arrange_nested(pb::DescriptorProto& message) {
  const auto is_in_text = [&](const pb::DescriptorProto* nested) {
    return !nested->options().map_entry() &&
           std::none_of(message.field().begin(), message.field().end(), [&](const auto& field) {
             return field.type() == pb::FieldDescriptorProto::TYPE_GROUP &&
                    field.type_name() == nested->name();
           });
  };
  auto& all = *message.mutable_nested_type();
  std::stable_partition(all.pointer_begin(), all.pointer_end(), is_in_text);
  for (pb::DescriptorProto& nested : all) {
    restore_map_entry(nested);
    arrange_nested(nested);
  }
}

Result<pb::FileDescriptorProto> parse(const std::string& name, const std::string& source) {
  const auto text = prepare(source);
  if (!text) return std::unexpected(text.error());
  Errors errors;
  pb::io::ArrayInputStream input{text->data(), static_cast<int>(text->size())};
  pb::io::Tokenizer tokens{&input, &errors};
  pb::compiler::Parser parser;
  parser.RecordErrorsTo(&errors);
  pb::FileDescriptorProto file;
  file.set_name(name);
  if (!parser.Parse(&tokens, &file)) return std::unexpected(errors.first);
  for (pb::DescriptorProto& message : *file.mutable_message_type()) arrange_nested(message);
  return file;
}

// Builds each file after those that it imports, in whatever order the registry has listed them.
class FileBuilder {
 public:
  FileBuilder(std::span<const SchemaText> references, pb::DescriptorPool& pool) : pool_(pool) {
    for (const SchemaText& each : references) unbuilt_.emplace(each.name, each.text);
  }

  Result<const pb::FileDescriptor*> build(const Result<pb::FileDescriptorProto>& file) {
    if (!file) return std::unexpected(file.error());
    for (const std::string& name : file->dependency()) {
      if (const auto added = add_import(name); !added)
        return fail("in {}, {}", name, added.error());
    }
    Errors errors;
    const pb::FileDescriptor* built = pool_.BuildFileCollectingErrors(*file, &errors);
    if (built == nullptr) return std::unexpected(errors.first);
    return built;
  }

 private:
  Result<> add_import(const std::string& name) {
    if (pool_.FindFileByName(name) != nullptr) return {};
    // The library's own comes first, since it may be unable to parse a later release's.
    if (const auto* known = pb::DescriptorPool::generated_pool()->FindFileByName(name)) {
      pb::FileDescriptorProto copy;
      known->CopyTo(&copy);
      std::ignore = build(copy);
    } else if (const auto reference = unbuilt_.extract(name)) {
      if (const auto built = build(parse(name, reference.mapped())); !built)
        return std::unexpected(built.error());
    } else if (const auto text = built_in_import(name)) {
      std::ignore = build(parse(name, *text));
    }
    return {};
  }

  pb::DescriptorPool& pool_;
  std::map<std::string, std::string> unbuilt_;
};

}  // namespace

Result<const pb::FileDescriptor*> build_files(std::span<const SchemaText> texts,
                                              pb::DescriptorPool& pool) {
  pool.AllowUnknownDependencies();
  auto file = FileBuilder{texts.first(texts.size() - 1), pool}.build(
      parse(texts.back().name, texts.back().text));
  while (file && (*file)->message_type_count() == 0 && (*file)->public_dependency_count() > 0)
    file = (*file)->public_dependency(0);
  return file;
}

}  // namespace penstock::protobuf
