"""The mpnet command."""

import os
import signal
import sys

from . import _core


def main() -> None:
    if sys.argv[1:2] == ["ray"]:
        from ._ray_command import run

        sys.exit(run(sys.argv[2:]))
    # As for any native program, Ctrl-C and a closed pipe end it at once.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    sys.exit(_core.run_command([os.fsencode(word) for word in sys.argv[1:]]))


if __name__ == "__main__":
    main()
