#pragma once

#include <cstddef>
#include <stdexcept>
#include <string>

namespace mpnet {

/// The base of every exception that the library throws.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A setting or a text cannot be used.
class InputError : public Error {
 public:
  using Error::Error;
};

/// One of a call's texts, pairs or questions cannot be used. The message counts them from 1.
class ItemError : public InputError {
 public:
  ItemError(const std::string& noun, std::size_t index, const std::string& cause)
      : InputError(noun + ' ' + std::to_string(index + 1) + ": " + cause),
        noun(noun),
        index(index),
        cause(cause) {}

  std::string noun;
  std::size_t index;  ///< From 0.
  std::string cause;
};

/// A model's files are incomplete, damaged, or describe something that we do not run.
class ModelError : public Error {
 public:
  using Error::Error;
};

/// A model could not be fetched.
class HubError : public Error {
 public:
  using Error::Error;
};

/// The operating system refused to read or write a file.
class FileError : public Error {
 public:
  using Error::Error;
};

/// A computation gave a NaN or an infinity.
class NumericError : public Error {
 public:
  using Error::Error;
};

}  // namespace mpnet
