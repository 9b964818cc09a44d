#include "io/logistic_head.h"

#include <charconv>
#include <cmath>
#include <cstring>
#include <map>
#include <set>

#include "base/utf8.h"
#include "io/pickled_array.h"

namespace mpnet {
namespace {

constexpr std::string_view kRegression = "sklearn.linear_model._logistic.LogisticRegression";
constexpr std::string_view kOneVsRest = "sklearn.multiclass.OneVsRestClassifier";
constexpr std::string_view kMultiOutput = "sklearn.multioutput.MultiOutputClassifier";
constexpr std::string_view kConstant = "sklearn.multiclass._ConstantPredictor";
constexpr std::string_view kArrayWrapper = "joblib.numpy_pickle.NumpyArrayWrapper";
constexpr std::string_view kJoblibGlobals[] = {kRegression,
                                               kOneVsRest,
                                               kConstant,
                                               kMultiOutput,
                                               kArrayWrapper,
                                               kReconstructArray,
                                               kEncode,
                                               "sklearn.preprocessing._label.LabelBinarizer",
                                               "numpy.ndarray",
                                               "numpy.dtype",
                                               "numpy.core.multiarray.scalar"};

// joblib puts an array's bytes, or another pickle if it holds objects, right after its wrapper.
class JoblibFile {
 public:
  struct Array {
    PickledArray description;
    std::size_t count = 1;
    std::size_t element_size = 0;
    std::string_view bytes{};
  };

  explicit JoblibFile(const std::filesystem::path& path)
      : file_(map_weights(path)), reader_(file_->text(), path.string(), kJoblibGlobals) {
    if (file_->text().contains("SetFitHead")) {
      fail<ModelError>(
          "{} is a differentiable head, but only SetFit's default, logistic one is supported",
          path.string());
    }
  }

  const Pickled& load() {
    return reader_.load([&](const Pickled& object) {
      if (object.is_call_of(kArrayWrapper)) arrays_[&object] = read_array(object);
    });
  }

  const Array& array(const Pickled& wrapper) const {
    const auto found = arrays_.find(&wrapper);
    if (found == arrays_.end()) wrapper.reject("an array that joblib saved");
    return found->second;
  }

 private:
  Array read_array(const Pickled& wrapper) {
    Array array{{.type = PickledArray::type_of(wrapper.at("dtype")),
                 .shape = wrapper.at("shape").as_sizes(),
                 .fortran_order = wrapper.at("order").as_text() == "F"}};
    const std::string_view type = array.description.type;
    if (type.starts_with('O')) return {PickledArray::from(reader_.load())};

    if (type.empty()) wrapper.reject("a NumPy type");
    std::from_chars(type.data() + 1, type.data() + type.size(), array.element_size);
    if (type.starts_with('U')) array.element_size *= sizeof(char32_t);
    const std::size_t most = file_->bytes().size();
    for (const std::size_t extent : array.description.shape) {
      if (__builtin_mul_overflow(array.count, extent, &array.count))
        wrapper.reject("a smaller array");
    }
    if (array.element_size == 0 || array.count > most / array.element_size)
      wrapper.reject("an array that fits in the file");
    const Pickled* const alignment = wrapper.find("numpy_array_alignment_bytes");
    if (alignment != nullptr && alignment->kind != Pickled::Kind::none)
      reader_.take(reader_.take_unsigned(1));
    array.bytes = reader_.take(array.count * array.element_size);
    return array;
  }

  std::shared_ptr<MappedFile> file_;
  Unpickler reader_;
  std::map<const Pickled*, Array> arrays_;
};

template <class T>
T element(std::string_view bytes, std::size_t i) {
  T value;
  std::memcpy(&value, bytes.data() + i * sizeof value, sizeof value);
  return value;
}

std::vector<double> numbers_in(const JoblibFile& file, const Pickled& wrapper) {
  const JoblibFile::Array& array = file.array(wrapper);
  const std::string_view type = array.description.type;
  std::vector<double> numbers(array.count);
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    numbers[i] = type == "f8"   ? element<double>(array.bytes, i)
                 : type == "f4" ? element<float>(array.bytes, i)
                 : type == "i8" ? static_cast<double>(element<std::int64_t>(array.bytes, i))
                 : type == "i4" ? static_cast<double>(element<std::int32_t>(array.bytes, i))
                 : type == "b1" ? static_cast<double>(array.bytes[i])
                                : NAN;
    if (!std::isfinite(numbers[i])) wrapper.reject("an array of finite numbers");
  }
  return numbers;
}

void read_classes(const JoblibFile& file, const Pickled& wrapper, LogisticHead& head) {
  const JoblibFile::Array& array = file.array(wrapper);
  head.classes_are_numbers =
      array.description.data == nullptr && !array.description.type.starts_with('U');
  if (head.classes_are_numbers) {
    for (const double number : numbers_in(file, wrapper))
      head.classes.push_back(fmt::to_string(number));
  } else if (array.description.data != nullptr) {
    for (const Pickled* name : array.description.data->items)
      head.classes.emplace_back(name->as_text());
  } else {
    head.classes.resize(array.count);
    for (std::size_t i = 0; i < array.bytes.size() / sizeof(char32_t); ++i) {
      const auto code = element<char32_t>(array.bytes, i);
      if (code > 0x10FFFF) wrapper.reject("names in Unicode");
      if (code != 0) append_utf8(code, head.classes[i * sizeof code / array.element_size]);
    }
  }
}

// Appends the estimator's rows, and gives their number.
std::size_t append_rows(const JoblibFile& file, const Pickled& estimator, double scale,
                        LogisticHead& head) {
  if (!estimator.is_call_of(kRegression)) estimator.reject("a LogisticRegression");
  const PickledArray& matrix = file.array(estimator.at("coef_")).description;
  const std::vector<double> weights = numbers_in(file, estimator.at("coef_"));
  const std::vector<double> intercepts = numbers_in(file, estimator.at("intercept_"));
  const std::size_t rows = intercepts.size();
  if (matrix.shape.size() != 2 || matrix.shape[0] != rows || rows == 0)
    estimator.reject("an intercept for each row of 'coef_'");
  for (std::size_t r = 0; r < rows; ++r) {
    std::vector<double>& row = head.weights.emplace_back(matrix.shape[1]);
    for (std::size_t c = 0; c < row.size(); ++c)
      row[c] = scale * weights[matrix.fortran_order ? c * rows + r : r * row.size() + c];
    head.intercepts.push_back(scale * intercepts[r]);
  }
  return rows;
}

void read_single_label(const JoblibFile& file, const Pickled& estimator, LogisticHead& head) {
  const Pickled* const choice = estimator.find("multi_class");  // Gone from newer releases.
  const std::string_view method = choice == nullptr ? "" : choice->text;
  read_classes(file, estimator.at("classes_"), head);
  const bool binary = head.classes.size() == 2;
  append_rows(file, estimator, binary && method == "multinomial" ? 2 : 1, head);
  if (binary) {
    head.weights.emplace(head.weights.begin());
    head.intercepts.insert(head.intercepts.begin(), 0);
  } else if (method == "ovr" ||
             (method != "multinomial" && estimator.at("solver").as_text() == "liblinear")) {
    head.kind = LogisticHead::Kind::one_against_the_rest;
  }
  if (head.weights.size() != head.classes.size())
    estimator.reject("a row of 'coef_' for each class");
}

void read_multi_label(const JoblibFile& file, const Pickled& wrapper, LogisticHead& head) {
  if (wrapper.is_call_of(kOneVsRest) &&
      wrapper.at("label_binarizer_").at("y_type_").as_text() != "multilabel-indicator") {
    wrapper.reject("a OneVsRestClassifier that was trained on several labels a text");
  }
  head.kind = LogisticHead::Kind::multi_label;
  std::set<const Pickled*> seen;  // Repeats would let a small file take any amount of memory.
  for (const Pickled* estimator : wrapper.at("estimators_").items) {
    if (estimator->is_call_of(kConstant)) {  // The label never varied in training.
      constexpr double kCertain = 100;
      head.weights.emplace_back();
      head.intercepts.push_back(
          numbers_in(file, estimator->at("y_")) == std::vector{0.0} ? -kCertain : kCertain);
    } else if (!seen.insert(&estimator->at("coef_")).second ||
               append_rows(file, *estimator, 1, head) != 1) {
      estimator->reject("one yes-or-no estimator for each label");
    }
    head.classes.push_back(std::to_string(head.classes.size()));
  }
  if (head.classes.empty()) wrapper.reject("at least one estimator");
}

}  // namespace

LogisticHead LogisticHead::read(const std::filesystem::path& path) {
  JoblibFile file(path);
  const Pickled& estimator = file.load();
  LogisticHead head;
  const bool wrapped = estimator.is_call_of(kOneVsRest) || estimator.is_call_of(kMultiOutput);
  (wrapped ? read_multi_label : read_single_label)(file, estimator, head);
  return head;
}

}  // namespace mpnet
