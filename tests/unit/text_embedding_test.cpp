#include <gmock/gmock.h>
#include <mpnet/mpnet.h>

#include <random>
#include <thread>

namespace mpnet {
namespace {

using testing::ElementsAreArray;
using testing::HasSubstr;
using testing::ThrowsMessage;

std::vector<std::string> random_texts(std::size_t count) {
  const char* words[] = {"the ", "ferry ", "leaves ", "at ", "noon ", "<pad> ", ", "};
  std::mt19937 random(1);
  std::vector<std::string> texts(count);
  for (std::string& text : texts) {
    for (auto n = random() % (random() % 8 == 0 ? 500 : 20); n > 0; --n)
      text += words[random() % 7];
  }
  return texts;
}

TEST(TextEmbedding, TakesTextsInEveryUsualForm) {
  const TextEmbedding model(MPNET_TINY_MODEL, {.max_length = 512});
  const Matrix two = model.embed({"one", "two"});
  EXPECT_EQ(two.rows(), 2);
  EXPECT_EQ(two.columns(), model.dimension());
  EXPECT_EQ(model.embed(std::vector<std::string>{"one", "two"}), two);
  EXPECT_THAT(model.embed(std::string("two")).row(0), ElementsAreArray(two.row(1)));
  EXPECT_EQ(model.embed({}), Matrix(0, model.dimension()));
}

TEST(TextEmbedding, MeasuresWhatItThenComputes) {
  for (const Overflow overflow : {Overflow::truncate, Overflow::mean}) {
    const TextEmbedding model(MPNET_TINY_MODEL, {.max_length = 40, .overflow = overflow});
    for (const std::string& text : random_texts(50)) {
      Progress done;
      model.embed(text,
                  {.prompt_name = "query", .on_progress = [&](const Progress& p) { done = p; }});
      const InputSize size = model.measure(text, {.prompt_name = "query"});
      EXPECT_EQ(size.tokens, done.tokens);
      EXPECT_EQ(size.truncated, done.truncated == 1);
    }
  }
}

TEST(TextEmbedding, ACallCanChangeTheNormalization) {
  const TextEmbedding unit(MPNET_TINY_MODEL);
  const TextEmbedding plain(MPNET_TINY_MODEL, {.normalize = false});
  EXPECT_NE(unit.embed("the ferry"), plain.embed("the ferry"));
  EXPECT_EQ(unit.embed("the ferry", {.normalize = false}), plain.embed("the ferry"));
  EXPECT_EQ(plain.embed("the ferry", {.normalize = true}), unit.embed("the ferry"));
}

TEST(TextEmbedding, CountsTokensUncut) {
  const TextEmbedding model(MPNET_TINY_MODEL, {.max_length = 4});
  EXPECT_EQ(model.token_count(""), 2);
  EXPECT_EQ(model.token_count("the ferry leaves at noon"), 7);
}

TEST(TextEmbedding, QueriesAndPassagesGetTheCheckpointsPrompts) {
  const TextEmbedding model(MPNET_TINY_MODEL);
  EXPECT_EQ(model.query_embed("noon"), model.embed("query: noon"));
  EXPECT_EQ(model.passage_embed("noon"), model.embed("document: noon"));
  EXPECT_EQ(model.query_embed("noon", {.prompt = "at "}), model.embed("at noon"));
  EXPECT_EQ(TextEmbedding(MPNET_TINY_MODEL, {.prompt = "at "}).query_embed("noon"),
            model.embed("at noon"));
  EXPECT_THAT([&] { model.embed("", {.prompt_name = "title"}); },
              ThrowsMessage<InputError>(HasSubstr("it has: document, query")));
}

TEST(TextEmbedding, BitsDependOnNeitherTheBatchNorTheThreads) {
  const std::vector<std::string> texts = random_texts(150);
  for (const ComputeType type : {ComputeType::float32, ComputeType::int16, ComputeType::int8}) {
    const TextEmbedding model(MPNET_TINY_MODEL, {.compute_type = type, .threads = 1});
    const Matrix together = model.embed(texts);
    for (std::size_t i = 0; i < texts.size(); ++i) {
      ASSERT_THAT(model.embed(texts[i]).row(0), ElementsAreArray(together.row(i)));
    }
    for (const auto& [threads, budget] : {std::pair{2, 50}, {5, 100'000}, {64, 700}}) {
      const TextEmbedding other(MPNET_TINY_MODEL,
                                {.compute_type = type, .threads = threads, .batch_size = budget});
      EXPECT_EQ(other.embed(texts), together);
    }
  }
}

TEST(TextEmbedding, ManyThreadsMayCallAtOnce) {
  const TextEmbedding model(MPNET_TINY_MODEL, {.threads = 3});
  const std::vector<std::string> texts = random_texts(40);
  std::vector<Matrix> results(12);
  std::vector<std::thread> callers;
  callers.reserve(results.size());
  for (Matrix& result : results) callers.emplace_back([&] { result = model.embed(texts); });
  for (std::thread& caller : callers) caller.join();
  EXPECT_THAT(results, testing::Each(model.embed(texts)));
}

TEST(TextEmbedding, EqualTextsAreComputedOnceButCountedEachTime) {
  const TextEmbedding model(MPNET_TINY_MODEL, {.max_length = 4, .batch_size = 1});
  std::vector<Progress> batches;
  const Matrix vectors =
      model.embed({"the ferry leaves", "", "the ferry leaves", "the ferry leaves"},
                  {.on_progress = [&](const Progress& p) { batches.push_back(p); }});
  ASSERT_EQ(batches.size(), 2);
  EXPECT_EQ(batches.back().texts, 4);
  EXPECT_EQ(batches.back().tokens, 14);
  EXPECT_EQ(batches.back().truncated, 3);
  EXPECT_THAT(vectors.row(3), ElementsAreArray(model.embed("the ferry").row(0)));
}

TEST(TextEmbedding, RowsStayAlignedAcrossManyTexts) {
  const TextEmbedding model(MPNET_TINY_MODEL);
  std::vector<std::string> texts(20'000);
  for (std::size_t i = 0; i < texts.size(); ++i) texts[i] = std::to_string(i % 17'000);
  const Matrix vectors = model.embed(texts);
  for (const std::size_t i : {0, 8191, 8192, 16'999, 19'999}) {
    EXPECT_THAT(vectors.row(i), ElementsAreArray(model.embed(texts[i]).row(0)));
  }
}

TEST(TextEmbedding, TheProgressCallbackCanCancel) {
  const TextEmbedding model(MPNET_TINY_MODEL, {.batch_size = 1});
  const EmbedOptions cancel{.on_progress = [](const Progress&) { throw std::range_error(""); }};
  EXPECT_THROW(model.embed(random_texts(50), cancel), std::range_error);
  EXPECT_EQ(model.embed("noon").rows(), 1);
}

TEST(TextEmbedding, ErrorsAreTypedAndNameTheirCause) {
  EXPECT_THAT([] { TextEmbedding(MPNET_TINY_MODEL).embed({"fine", "caf\xE9"}); },
              ThrowsMessage<InputError>(HasSubstr("text 2: byte 4 (0xE9) is not UTF-8")));
  EXPECT_THROW(TextEmbedding(MPNET_TINY_MODEL, {.max_length = 513}), InputError);
  EXPECT_THROW(TextEmbedding(MPNET_TINY_MODEL, {.threads = 0}), InputError);
  EXPECT_THROW(TextEmbedding("./no/such/folder"), ModelError);
  EXPECT_THROW(TextEmbedding("nobody/nothing", {.offline = true}), HubError);
}

}  // namespace
}  // namespace mpnet
