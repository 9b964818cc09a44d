"""What the package raises and warns of. An argument of the wrong type is a plain TypeError."""

import sys
import warnings


class Error(Exception):
    """The base of the package's own exceptions."""


class InputError(Error, ValueError):
    """A setting, a text or an input file cannot be used."""


class ItemError(InputError):
    """One of a call's texts, pairs or questions cannot be used."""

    def __init__(self, noun: str, index: int, cause: str) -> None:
        super().__init__(noun, index, cause)
        self.noun, self.index, self.cause = noun, index, cause

    def __str__(self) -> str:
        return f"the {self.noun} at index {self.index}: {self.cause}"


class ModelError(Error, OSError):
    """A model's files are missing, damaged or not supported."""


class HubError(Error, OSError):
    """A model could not be fetched."""


class FileError(Error, OSError):
    """The system refused a read or a write."""


class NumericError(Error, ArithmeticError):
    """A result came out as NaN or infinite."""


class TruncationWarning(UserWarning):
    """A call cut some of its texts at the model's length, as the reference libraries do."""


def warn_of_truncation(count: int, total: int) -> None:
    """Blames the nearest caller outside the package."""
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        level, frame = level + 1, frame.f_back
    verb = "was" if count == 1 else "were"
    message = f"{count} of {total} texts {verb} cut at the model's length"
    warnings.warn(message, TruncationWarning, stacklevel=level)
