// The C++ API's own behaviour. tests/cli compares its numbers with the reference libraries'.

#include <gmock/gmock.h>
#include <mpnet/mpnet.h>
#include <rapidcheck.h>
#include <unistd.h>

#include <cmath>
#include <numeric>

#include "base/base64.h"
#include "tasks/chunks.h"
#include "text/encoding.h"

namespace mpnet {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

MPNetConfig small() {
  return {.vocab_size = 300,
          .hidden_size = 12,
          .num_hidden_layers = 2,
          .num_attention_heads = 3,
          .intermediate_size = 20,
          .initializer_range = 0.5};
}

TEST(Array, TakesItsShapeFromTheBraces) {
  EXPECT_THAT((IntArray{4, 5}).shape(), ElementsAre(2));
  EXPECT_THAT((IntArray{{4, 5, 6}}).shape(), ElementsAre(1, 3));
  const IntArray cube{{{1, 2}, {3, 4}}, {{5, 6}, {7, 8}}};
  EXPECT_THAT(cube.shape(), ElementsAre(2, 2, 2));
  EXPECT_EQ(cube.at({1, 0})[1], 6);
  EXPECT_THROW(cube.at({2}), InputError);
  EXPECT_THROW((IntArray{{1, 2}, {3, 4, 5}}), InputError);
}

TEST(Config, NamesTheFieldThatIsWrong) {
  const auto expect_refused = [](const MPNetConfig& config, const char* phrase) {
    EXPECT_THAT([&] { MPNetModel{config}; }, ThrowsMessage<InputError>(HasSubstr(phrase)));
  };
  expect_refused({.num_attention_heads = 7}, "divisor");
  expect_refused({.num_attention_heads = 0}, "num_attention_heads");
  expect_refused({.hidden_act = "mish"}, "hidden_act");
  expect_refused({.hidden_dropout_prob = NAN}, "hidden_dropout_prob");
  expect_refused({.relative_attention_num_buckets = 64}, "32");
  expect_refused({.id2label = {"only one"}}, "id2label");
}

TEST(Models, ASavedModelGivesItsConfigurationAndItsBitsBack) {
  MPNetConfig config = small();
  config.num_labels = 11;
  config.id2label = {"a", "b", "c", "d", "e", "f", "g", "h", "i", "j", "\"é"};
  config.problem_type = ProblemType::regression;
  config.classifier_dropout = 0.25;
  config.architectures = {"MPNetForSequenceClassification"};
  config.other_fields = R"({"note":[1]})";
  const MPNetForSequenceClassification model(config, 5);
  const std::filesystem::path folder =
      std::filesystem::path(::testing::TempDir()) / ("mpnet_saved_" + std::to_string(getpid()));
  model.save_pretrained(folder);
  const auto loaded = MPNetForSequenceClassification::from_pretrained(folder.string());
  EXPECT_EQ(MPNetConfig::from_pretrained(folder.string()), config);
  loaded.save_pretrained(folder);  // Over the very file that it reads from.
  std::filesystem::remove_all(folder);

  const ModelInputs inputs{{{0, 9, 8, 2}}};
  EXPECT_EQ(loaded.config(), config);
  EXPECT_EQ(loaded(inputs).logits, model(inputs).logits);
}

TEST(Models, RandomWeightsDependOnTheSeedAlone) {
  const ModelInputs inputs{{{0, 9, 8, 2}}};
  const FloatArray first = MPNetForMaskedLM(small(), 1, {.threads = 1})(inputs).logits;
  EXPECT_EQ(MPNetForMaskedLM(small(), 1, {.threads = 4})(inputs).logits, first);
  EXPECT_NE(MPNetForMaskedLM(small(), 2, {.threads = 1})(inputs).logits, first);
}

TEST(Models, NeitherPaddingNorAskingForLayersChangesABit) {
  const auto tokenizer = MPNetTokenizer::from_pretrained(MPNET_TINY_MODEL);
  const MPNetModel model(small());
  const ModelOutput alone = model(ModelInputs::from(tokenizer.encode_batch("the ferry")));
  ASSERT_TRUE(alone.pooled_output);
  EXPECT_TRUE(rc::check([&](bool left, bool layers) {
    const TokenizeOptions options{.padding = Padding::longest,
                                  .pad_to_multiple_of = *rc::gen::inRange<std::size_t>(1, 600),
                                  .pad_left = left};
    const auto encodings = tokenizer.encode_batch({"the ferry", "a train is late"}, options);
    ModelInputs inputs = ModelInputs::from(encodings);
    if (*rc::gen::arbitrary<bool>()) inputs.attention_mask.reset();
    inputs.output_attentions = inputs.output_hidden_states = layers && encodings[0].ids.size() < 50;
    const ModelOutput padded = model(inputs);
    RC_ASSERT(std::ranges::equal(padded.pooled_output.value().at({0}),
                                 alone.pooled_output.value().at({0})));
    RC_ASSERT(std::ranges::equal(padded.sequence_output.at({0, encodings[0].first.begin}),
                                 alone.sequence_output.at({0, 1})));
  }));
}

TEST(Models, ThoseWithAResultForEachTokenUseFloat32ByDefault) {
  EXPECT_EQ(MPNetModel(small()).compute_type(), ComputeType::float32);
  EXPECT_EQ(MPNetForMaskedLM(small()).compute_type(), ComputeType::float32);
  EXPECT_EQ(MPNetForTokenClassification(small()).compute_type(), ComputeType::float32);
  EXPECT_EQ(MPNetForMultipleChoice(small()).compute_type(),
            TextEmbedding(MPNET_TINY_MODEL).compute_type());
}

TEST(Models, AnEmptyBatchGivesEmptyOutputs) {
  EXPECT_THAT(MPNetModel(small())({IntArray::filled({0, 7})}).sequence_output.shape(),
              ElementsAre(0, 7, 12));
}

TEST(Tokenizer, GoesBetweenTokensIdsAndText) {
  const auto tokenizer = MPNetTokenizer::from_pretrained(MPNET_TINY_MODEL);
  EXPECT_THAT(tokenizer.tokenize("The ferrys"), ElementsAre("the", "ferry", "##s"));
  EXPECT_EQ(tokenizer.id_to_token(tokenizer.token_to_id("ferry")), "ferry");
  EXPECT_EQ(tokenizer.token_to_id("zeppelin"), tokenizer.special_ids().unknown);
  EXPECT_EQ(tokenizer.decode(tokenizer.encode_pair("The ferrys", "late.").ids),
            "<s> the ferrys </s> </s> late. </s>");
  EXPECT_THAT(tokenizer.wrap(std::vector{7, 8}, std::vector{9}).ids,
              ElementsAre(0, 7, 8, 2, 2, 9, 2));
  EXPECT_THROW(tokenizer.decode(std::vector{-1}), InputError);
  EXPECT_THROW(tokenizer.encode_batch({"a", "b"}, Texts("c")), InputError);
}

TEST(Windows, CoverEveryTokenWithTheOverlapAskedFor) {
  EXPECT_TRUE(rc::check([] {
    const auto count = *rc::gen::inRange<std::size_t>(0, 300);
    const auto length = *rc::gen::inRange<std::size_t>(1, 40);
    const auto overlap = *rc::gen::inRange<std::size_t>(0, length);
    const std::vector<Offsets> windows = windows_over(count, length, overlap);
    RC_ASSERT(windows.front().begin == 0U && windows.back().end == count &&
              windows.back().size() <= length);
    for (std::size_t w = 1; w < windows.size(); ++w) {
      RC_ASSERT(windows[w - 1].size() == length &&
                windows[w].begin + overlap == windows[w - 1].end);
    }
  }));
}

TEST(Chunks, FollowEachLabellingScheme) {
  const std::vector<std::string> labels{"I-a", "I-a", "B-a", "I-b", "O", "S-a",   "B-a",
                                        "E-a", "I-a", "U-c", "c",   "c", "B-x-y", "L-x-y"};
  EXPECT_EQ(chunks_in(labels), (std::vector<Chunk>{{"a", {0, 2}},
                                                   {"a", {2, 3}},
                                                   {"b", {3, 4}},
                                                   {"a", {5, 6}},
                                                   {"a", {6, 8}},
                                                   {"a", {8, 9}},
                                                   {"c", {9, 10}},
                                                   {"c", {10, 12}},
                                                   {"x-y", {12, 14}}}));
}

TEST(TopK, IsAStableSortCutShort) {
  EXPECT_TRUE(rc::check([](const std::vector<std::int8_t>& values, std::uint8_t count) {
    const std::vector<float> scores(values.begin(), values.end());
    std::vector<std::size_t> order(scores.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater{}, [&](std::size_t i) { return scores[i]; });
    order.resize(std::min<std::size_t>(count, order.size()));
    RC_ASSERT(std::ranges::equal(top_k(scores, count), order, {}, &Scored::index));
  }));
}

TEST(Base64, ReadsWhatItWrites) {
  EXPECT_EQ(encode_base64("ferry"), "ZmVycnk=");
  EXPECT_EQ(decode_base64("Zm!="), std::nullopt);
  EXPECT_TRUE(rc::check(
      [](const std::string& bytes) { RC_ASSERT(decode_base64(encode_base64(bytes)) == bytes); }));
}

}  // namespace
}  // namespace mpnet
