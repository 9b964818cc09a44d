#pragma once

#include <span>

#include "body.h"
#include "metrics.h"
#include "served_model.h"
#include "service.h"

namespace mpnet::server {

struct Site {
  const ServedModel& model;
  const Options& options;
  Metrics& metrics;
};

/// A request, translated: the work, and how its outcome is written.
struct Call {
  Work work;
  std::function<void(const Outcome& outcome, std::string& out)> write;
};

/// What a route reads. All of it lasts until the answer is written.
struct Asked : Site {
  Body& body;
  Reservation& memory;
};

/// A GET route. It does no work, so it is answered however busy the server is.
struct Page {
  const char* path;
  std::string (*text)(const Site&);
  bool needs_key;
  const char* schema;  ///< In schemas.json; null for plain text.
  const char* summary;
};

/// A POST route.
struct Endpoint {
  const char* path;
  Call (*translate)(const Asked&);
  const char* schema;  ///< schemas.json has it with Request after it, and with Response.
  const char* summary;
};

std::span<const Page> pages();
std::span<const Endpoint> endpoints();

std::string openapi(const Site& site);

namespace tei {
Call embed(const Asked& asked);
Call embed_all(const Asked& asked);
Call similarity(const Asked& asked);
Call predict(const Asked& asked);
Call rerank(const Asked& asked);
Call tokenize(const Asked& asked);
Call decode(const Asked& asked);
std::string info(const Site& site);
}  // namespace tei

namespace openai {
void refuse_ids(const Field& input);
Call embeddings(const Asked& asked);
std::string models(const Site& site);
}  // namespace openai

namespace ollama {
Call embed(const Asked& asked);
Call embeddings(const Asked& asked);
std::string tags(const Site& site);
}  // namespace ollama

namespace heads {
Call tag(const Asked& asked);
Call answer(const Asked& asked);
Call choose(const Asked& asked);
Call fill_mask(const Asked& asked);
}  // namespace heads

/// Work on a field that is one text or a list of them, cut as the request or else the server says.
Work work_on_texts(const Asked& asked, Operation operation, const Field& texts);
bool may_truncate(const Asked& asked);

}  // namespace mpnet::server
