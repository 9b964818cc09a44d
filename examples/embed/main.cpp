// Prints how close two sentences are. Its argument, if any, is the model.

#include <mpnet/mpnet.h>

#include <iostream>

int main(int argc, char** argv) try {
  const mpnet::TextEmbedding model(argc > 1 ? argv[1] : mpnet::kDefaultModel);
  const mpnet::Matrix vectors = model.embed({"The ferry leaves at noon.", "The boat goes at 12."});
  std::cout << model.similarity(vectors, vectors).row(0)[1] << '\n';
} catch (const mpnet::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
