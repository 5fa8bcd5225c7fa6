#pragma once

#include "sink/slot.h"

// What a record must be for the bulk API. The server would refuse a whole request for one bad name
// or id, so these refuse the record first. See `Slot` for their contracts.
namespace penstock::elasticsearch {

RecordResult<> escape_for_index(std::string_view text, std::string& name);
RecordResult<> check_index(std::string_view name);

RecordResult<Cell::Kind> encode_id(Document& document, const Record& record, NodeId node,
                                   std::string& out);
RecordResult<Cell::Kind> encode_version(Document& document, const Record& record, NodeId node,
                                        std::string& out);
RecordResult<Cell::Kind> encode_document(Document& document, const Record& record, NodeId node,
                                         std::string& out);
// A document for a data stream, which gets the record's timestamp if it has no `@timestamp`.
RecordResult<Cell::Kind> encode_event(Document& document, const Record& record, NodeId node,
                                      std::string& out);

}  // namespace penstock::elasticsearch
