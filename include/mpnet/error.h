#pragma once

#include <stdexcept>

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
