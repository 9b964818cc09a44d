// Our side of the benchmark. bench/workers.py describes the requests.

#include <mpnet/mpnet.h>

#include <algorithm>
#include <chrono>
#include <iostream>
#include <string>

#include "peak.h"

namespace {

template <class Work>
double seconds_of(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

mpnet::Matrix embed_singly(const mpnet::TextEmbedding& model,
                           const std::vector<std::string>& texts) {
  mpnet::Matrix vectors(texts.size(), model.dimension());
  for (std::size_t i = 0; i < texts.size(); ++i) {
    std::copy_n(model.embed(texts[i]).row(0).data(), model.dimension(), vectors.row(i).data());
  }
  return vectors;
}

void serve(const std::string& name, const mpnet::Settings& settings) {
  const mpnet::TextEmbedding model(name, settings);
  for (std::string verb, input, output; std::getline(std::cin, verb, '\t') &&
                                        std::getline(std::cin, input, '\t') &&
                                        std::getline(std::cin, output);) {
    if (verb == "peak") {
      std::cout << measure_peak(model.instruction_set(), model.compute_type(), model.threads())
                << '\n'
                << std::flush;
      continue;
    }
    const std::vector<std::string> texts = mpnet::read_texts(input);
    mpnet::Matrix result;
    double seconds = 0;
    if (verb == "tokenize") {
      const auto tokenizer = mpnet::MPNetTokenizer::from_pretrained(name, settings);
      result = mpnet::Matrix(texts.size(), 1);
      seconds = seconds_of([&] {
        for (std::size_t i = 0; i < texts.size(); ++i) {
          const auto ids = tokenizer.encode(texts[i], {.offsets = mpnet::OffsetUnit::none}).ids;
          result.row(i)[0] = static_cast<float>(ids.size());
        }
      });
    } else {
      seconds = seconds_of(
          [&] { result = verb == "batch" ? model.embed(texts) : embed_singly(model, texts); });
    }
    mpnet::write_npy(output, result);
    std::cout << seconds << '\n' << std::flush;
  }
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 4) throw mpnet::InputError("usage: mpnet_bench_worker MODEL COMPUTE_TYPE THREADS");
  serve(argv[1],
        {.compute_type = mpnet::parse_compute_type(argv[2]), .threads = std::stoul(argv[3])});
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
