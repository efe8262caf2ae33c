"""The `tensure` command."""

import signal
import sys

from tensure import _native


def main() -> int:
    # Python would act on an interrupt only once the command had ended.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.main(["tensure", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
