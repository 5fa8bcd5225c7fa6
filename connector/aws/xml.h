#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace pugi {
class xml_document;
}

namespace penstock::aws {

// A reply from AWS. A text that is not well-formed XML has no elements.
class Xml {
 public:
  explicit Xml(std::string_view text);
  ~Xml();

  // The name of the outermost element.
  [[nodiscard]] std::string_view root() const;
  // Of the first element that the XPath finds, or empty.
  [[nodiscard]] std::string text(const char* xpath) const;
  // For each element that the XPath finds, the texts of these two children.
  [[nodiscard]] std::vector<std::pair<std::string, std::string>> pairs(const char* xpath,
                                                                       const char* first,
                                                                       const char* second) const;

 private:
  std::unique_ptr<pugi::xml_document> document_;
};

}  // namespace penstock::aws
