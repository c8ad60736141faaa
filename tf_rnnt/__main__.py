"""The process entry point. It handles Ctrl-C from before the first large import."""

import os
import signal
import sys
from typing import Any

INTERRUPTED_STATUS = 130


def main() -> None:
    """Run the command line. Exit with status 130 on Ctrl-C."""
    was_interrupted = False

    def handle_interrupt(*_: object) -> None:
        nonlocal was_interrupted
        was_interrupted = True
        raise KeyboardInterrupt

    def report_unraisable(unraisable: Any) -> None:
        """Python would print an interrupt that arrives in a callback, such as importlib's, and continue."""
        if unraisable.exc_type is KeyboardInterrupt:
            os._exit(INTERRUPTED_STATUS)
        sys.__unraisablehook__(unraisable)

    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:  # a background job ignores it
        signal.signal(signal.SIGINT, handle_interrupt)
        sys.unraisablehook = report_unraisable
    try:
        from tf_rnnt import cli

        cli.main()
    except BaseException:
        if not was_interrupted:  # an extension module turns an interrupt of its import into an ImportError
            raise
        raise SystemExit(INTERRUPTED_STATUS) from None


if __name__ == "__main__":
    main()
