#pragma once

// Each gives an input to a family of parsers, and then uses what they made of it. Any exception
// but an mpnet::Error is a fault.

#include <mpnet/error.h>

#include <cstdio>
#include <cstdlib>

#include "input.h"

namespace mpnet::fuzz {

void read_weights(const Input& input);
void read_tokenizer(const Input& input);
void read_model(const Input& input);
void read_vectors(const Input& input);
void read_table(const Input& input);
void read_request(const Input& input);

/// So that one call's refusal does not hide the next call.
template <class Call>
void allow_refusal(Call call) {
  try {
    call();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
  }
}

inline void require(bool holds, const char* property) {
  if (holds) return;
  std::fprintf(stderr, "this does not hold: %s\n", property);
  std::abort();
}

}  // namespace mpnet::fuzz
