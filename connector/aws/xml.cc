#include "aws/xml.h"

#include <pugixml.hpp>

namespace penstock::aws {

Xml::Xml(std::string_view text) : document_(std::make_unique<pugi::xml_document>()) {
  if (!document_->load_buffer(text.begin(), text.size())) document_->reset();
}

Xml::~Xml() = default;

std::string_view Xml::root() const { return document_->document_element().name(); }

std::string Xml::text(const char* xpath) const {
  return document_->select_node(xpath).node().child_value();
}

std::vector<std::pair<std::string, std::string>> Xml::pairs(const char* xpath, const char* first,
                                                            const char* second) const {
  std::vector<std::pair<std::string, std::string>> found;
  for (const pugi::xpath_node& each : document_->select_nodes(xpath))
    found.emplace_back(each.node().child_value(first), each.node().child_value(second));
  return found;
}

}  // namespace penstock::aws
