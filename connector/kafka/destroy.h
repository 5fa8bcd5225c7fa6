#pragma once

#include "kafka/handles.h"

namespace penstock::kafka {

// Ends the client's threads and connections and frees it, without leaving its group. It is safe at
// any point of a join.
void destroy_client(rd_kafka_t* client);

}  // namespace penstock::kafka
