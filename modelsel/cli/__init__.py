"""The command line. Results go to standard output; progress and errors go to standard error."""

import atexit
import gc
import io
import sys

from modelsel.errors import ModelselError


def main(arguments: list[str] | None = None) -> None:
    """Run one command, and exit with 2 after bad input."""
    # Searching the libraries' own objects for garbage would take a sixth of a short command.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)

    from modelsel.cli.commands import app
    from modelsel.cli.output import complain

    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # a Windows console lacks most of Unicode
            stream.reconfigure(errors="backslashreplace")
    try:
        app(arguments, prog_name="modelsel")
    except ModelselError as error:
        complain(f"Error: {error}")
        sys.exit(2)
    except MemoryError:
        complain("Error: out of memory. Use fewer rows, terms or levels.")
        sys.exit(2)
