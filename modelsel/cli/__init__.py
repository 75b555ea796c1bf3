"""The command line. Results go to standard output; progress and errors go to standard error."""

import atexit
import gc
import io
import sys
from contextlib import suppress

from modelsel.cli.flags import in_flags
from modelsel.errors import ModelselError


def main(arguments: list[str] | None = None) -> None:
    """Run one command. Exit with 2 after bad input, and with 130 after Ctrl-C."""
    try:
        _run(arguments)
    except KeyboardInterrupt:  # typer catches it only once the libraries have loaded
        sys.exit(130)
    finally:
        _drop_unwritten()


def _drop_unwritten() -> None:
    """Python would try once more to write it on the way out, and print a complaint of its own."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:
            with suppress(OSError):
                stream.close()


def _run(arguments: list[str] | None) -> None:
    # Searching the libraries' own objects for garbage would take a sixth of a short command.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)

    from modelsel.cli.commands import app
    from modelsel.cli.output import complain

    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # Windows gives files and pipes a code page
            encoding = stream.encoding if stream.isatty() else "utf-8"
            stream.reconfigure(encoding=encoding, errors="backslashreplace")
    try:
        # On Windows, typer would take the * ? [ ] $ % of formulas and names for a shell's.
        app(arguments, prog_name="modelsel", windows_expand_args=False)
    except ModelselError as error:
        complain(f"Error: {in_flags(str(error))}")
        sys.exit(2)
    except MemoryError:
        complain("Error: out of memory. Use fewer rows, terms or levels.")
        sys.exit(2)
    except OSError as error:
        if error.filename or not error.errno:  # A stream has no name, and files have own messages.
            raise
        complain(f"Error: cannot write the output: {error.strerror}. Send it somewhere else.")
        sys.exit(2)
