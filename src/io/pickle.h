#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace mpnet {

/// A value in a pickle. Calls are recorded and never made. Each accessor throws ModelError if the
/// value is of another kind.
struct Pickled {
  enum class Kind { none, integer, real, text, bytes, sequence, dict, global, object, reference };

  std::int64_t as_integer() const;
  std::size_t as_size() const;
  std::vector<std::size_t> as_sizes() const;
  std::string_view as_text() const;

  /// An item of a sequence, or an argument of an object's call or of a reference.
  const Pickled& operator[](std::size_t i) const;

  /// The value under a key, in a dict or else in an object's state. Null if there is none.
  const Pickled* find(std::string_view key) const;
  const Pickled& at(std::string_view key) const;

  bool is_call_of(std::string_view global) const { return kind == Kind::object && text == global; }

  [[noreturn]] void reject(std::string_view expected) const;

  Kind kind = Kind::none;
  const std::string* source = nullptr;
  std::int64_t integer = 0;  ///< Also a bool.
  std::string_view text{};   ///< Also bytes, and "module.name" of a global or of an object's maker.
  std::vector<const Pickled*> items{};
  std::vector<std::pair<const Pickled*, const Pickled*>>
      entries{};  ///< Of a dict, or an OrderedDict.
  const Pickled* state = nullptr;
};

/// Reads pickles of protocols 2 to 5, one after another. The values view `bytes`, and live as long
/// as the reader.
class Unpickler {
 public:
  /// Any global but the `allowed` ones is an error. NumPy's go by their names in NumPy 1.
  Unpickler(std::string_view bytes, std::string source, std::span<const std::string_view> allowed);
  Unpickler(const Unpickler&) = delete;
  Unpickler& operator=(const Unpickler&) = delete;

  /// `on_state` is called as each object gets its state, and may read on from there.
  const Pickled& load(const std::function<void(Pickled&)>& on_state = {});

  /// The next bytes, for formats that put raw data between or inside pickles.
  std::string_view take(std::size_t count);
  std::uint64_t take_unsigned(std::size_t bytes);

 private:
  class Machine;

  std::string_view rest_;
  std::size_t size_;
  std::string source_;
  std::span<const std::string_view> allowed_;
  std::deque<Pickled> values_;  // Flat, so that neither depth nor cycles matter.
  std::size_t steps_ = 0;
};

}  // namespace mpnet
