#pragma once

// From text to answer. Each class loads a folder or a hub id, and throws ModelError if the
// checkpoint lacks its head. Copies share one model, and any number of threads may call it.
// Result k belongs to input k.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "mpnet/config.h"
#include "mpnet/matrix.h"
#include "mpnet/progress.h"
#include "mpnet/settings.h"
#include "mpnet/text_model.h"
#include "mpnet/texts.h"
#include "mpnet/tokenizer.h"
#include "mpnet/vectors.h"

namespace mpnet {

/// A part of a user's text.
struct TextSpan {
  std::string text;
  Offsets bytes;
  Offsets characters;  ///< In code points.
};

struct ClassifyOptions {
  bool raw_scores = false;  ///< Logits rather than probabilities.
  ProgressCallback on_progress{};
  std::optional<bool> truncate_left{};  ///< Unset means the tokenizer's own side.
};

/// For a sequence classification head, or a SetFit folder with a logistic one. An input is cut at
/// the model's length.
class TextClassifier : public TextModel {
 public:
  explicit TextClassifier(std::string_view model, const Settings& settings = {});

  /// Inputs × labels. The scores are a softmax; a sigmoid each for a multi-label model or a lone
  /// label; or as they are for regression.
  Matrix classify(const Texts& texts, const ClassifyOptions& options = {}) const;
  Matrix classify_pairs(const Texts& first, const Texts& second,
                        const ClassifyOptions& options = {}) const;

  /// Every document, the most relevant first. The model must have a single label.
  std::vector<Scored> rerank(std::string_view query, const Texts& documents,
                             const ClassifyOptions& options = {}) const;

  /// The same from the documents' raw scores, for a caller that has those already.
  std::vector<Scored> rank(std::span<const float> logits, bool raw_scores = false) const;

  /// From one input's scores: the best label, every output of a regression in order, or all that a
  /// multi-label model affirms.
  std::vector<Scored> decide(std::span<const float> scores, bool raw_scores = false) const;

  InputSize measure(std::string_view first, std::optional<std::string_view> second = {},
                    const ClassifyOptions& options = {}) const;

  const std::string& prompt() const;  ///< What a cross-encoder puts before each first text.
  const std::vector<std::string>& labels() const;
  ProblemType problem_type() const;

  class Model;

 private:
  std::shared_ptr<const Model> model_;
};

struct ChoiceQuestion {
  std::string prompt;
  std::vector<std::string> choices;
};

class MultipleChooser : public TextModel {
 public:
  explicit MultipleChooser(std::string_view model, const Settings& settings = {});

  /// Each choice's probability. A prompt and its choice are cut at the model's length.
  std::vector<std::vector<float>> choose(const std::vector<ChoiceQuestion>& questions,
                                         const ProgressCallback& on_progress = {}) const;

  InputSize measure(const ChoiceQuestion& question) const;
};

struct MaskFill {
  struct Candidate {
    std::int32_t id = 0;
    std::string token;  ///< As the vocabulary has it.
    std::string text;   ///< Decoded.
    float score = 0;
  };

  TextSpan mask;
  std::vector<Candidate> candidates;  ///< The likeliest first.
};

struct FillOptions {
  std::size_t top_k = 5;
  ProgressCallback on_progress{};
};

class MaskFiller : public TextModel {
 public:
  explicit MaskFiller(std::string_view model, const Settings& settings = {});

  /// Each <mask> of each text, which may be of any length but must have one.
  std::vector<std::vector<MaskFill>> fill_mask(const Texts& texts,
                                               const FillOptions& options = {}) const;

  InputSize measure(std::string_view text) const;
};

struct Entity {
  std::string label;  ///< Without its B- or I-.
  float score = 0;    ///< The mean over its words.
  TextSpan span;
};

struct TagOptions {
  std::optional<std::size_t> stride{};  ///< Tokens that windows share: 128, or half a short window.
  ProgressCallback on_progress{};
};

/// For a token classification head. A word takes its first piece's label. Texts may be of any
/// length.
class Tagger : public TextModel {
 public:
  explicit Tagger(std::string_view model, const Settings& settings = {});

  /// Merges words into entities by their IOB, IOBES or BILOU labels.
  std::vector<std::vector<Entity>> tag(const Texts& texts, const TagOptions& options = {}) const;

  /// A label for each word. A word with no tokens gets "O".
  std::vector<std::vector<std::string>> tag_words(
      const std::vector<std::vector<std::string>>& sentences, const TagOptions& options = {}) const;

  std::vector<std::string> labels() const;

  InputSize measure(std::string_view text, const TagOptions& options = {}) const;
};

struct Answer {
  std::optional<TextSpan> span;  ///< Whole words of the context. Unset means that it has no answer.
  float score = 0;               ///< The probability of the start times that of the end.
};

struct AnswerOptions {
  std::size_t top_k = 1;
  bool allow_no_answer = true;
  std::size_t max_answer_length = 30;   ///< In tokens.
  std::optional<std::size_t> stride{};  ///< As in TagOptions.
  ProgressCallback on_progress{};
};

/// For an extractive question answering head. Contexts may be of any length. Windows hold 384
/// tokens unless `max_length` is set, and a question is cut at half of that.
class QuestionAnswerer : public TextModel {
 public:
  explicit QuestionAnswerer(std::string_view model, const Settings& settings = {});

  /// For each question, from 1 to `top_k` answers, the best first.
  std::vector<std::vector<Answer>> answer(const Texts& questions, const Texts& contexts,
                                          const AnswerOptions& options = {}) const;

  InputSize measure(std::string_view question, std::string_view context,
                    const AnswerOptions& options = {}) const;
};

}  // namespace mpnet
