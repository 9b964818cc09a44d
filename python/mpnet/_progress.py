"""Progress on standard error."""

import sys
import time


class ProgressBar:
    """Redraws one line on a terminal or in a notebook. A log gets a line every ten seconds."""

    def __init__(self, label: str, unit: str, unit_size: float = 1) -> None:
        self.label, self.unit, self.unit_size = label, unit, unit_size
        self.redraws = _redraws()
        self.start = self.drawn = time.monotonic()
        self.done_at_start = 0

    def __call__(self, done: int, total: int, detail: str = "") -> None:
        now = time.monotonic()
        if done < total and now - self.drawn < (0.2 if self.redraws else 10):
            return
        self.drawn = now
        cells = "#" * (20 * done // total if total else 20)
        amount = f"{done / self.unit_size:.0f}/{total / self.unit_size:.0f} {self.unit}"
        left = (now - self.start) * (total - done) / max(done - self.done_at_start, 1)
        minutes, seconds = divmod(round(left), 60)
        line = f"{self.label} [{cells:<20}] {amount}, {minutes}:{seconds:02} left{detail} "
        _write(
            ("\r" if self.redraws else "") + line + ("" if self.redraws and done < total else "\n")
        )


def _redraws() -> bool:
    return "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())


def _write(text: str) -> None:
    if sys.stderr:
        print(text, end="", file=sys.stderr, flush=True)


def note(message: str) -> None:
    """A line of its own, in place of any bar."""
    _write(f"\r{'mpnet: ' + message:<80}\n" if _redraws() else f"mpnet: {message}\n")


_downloads: dict[str, ProgressBar] = {}


def report_download(file: str, received: int, total: int, delay: str) -> None:
    if delay:
        note(f"{file}: {delay}")
    elif total >= 1e6:
        _downloads.setdefault(file, ProgressBar(f"downloading {file}", "MB", 1e6))(received, total)
        if received == total:
            _downloads.pop(file, None)
