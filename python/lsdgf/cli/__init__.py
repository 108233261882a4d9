"""The `lsdgf` command: arguments and printing only. Commands import their work when they run."""

import errno
import io
import sys
from collections.abc import Sequence

from lsdgf import ranks
from lsdgf.errors import InputError, RunError, Stopped
from lsdgf.ranks.team import Ending

_MACHINE_FAULTS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO, errno.ENOMEM, errno.EMFILE)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command. The status is 2 for refused input, and 1 for work that could not finish."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # Users' names may not fit the locale.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        team = ranks.join()
    except InputError as error:
        rank, _ = ranks.launched_as()
        ending = Ending(2) if rank else _fail(error, 2)
    else:
        ending = team.run(lambda: _run(arguments))
    if ending.message:
        print(ending.message, file=sys.stderr)
    return ending.status


def _run(arguments: Sequence[str] | None) -> Ending:
    from lsdgf.cli.app import build_app

    try:
        ranks.current().check_same(arguments or sys.argv[1:], "their arguments")
        build_app()(arguments, prog_name="lsdgf")
    except SystemExit as stop:
        if not isinstance(stop.code, int):
            raise
        return Ending(stop.code)
    except Stopped as stop:
        return Ending(stop.status, str(stop))
    except InputError as error:
        return _fail(error, 2)
    except RunError as error:
        return _fail(error, 1)
    except MemoryError:
        return _fail("out of memory. Close other programs, or use smaller frames.", 1)
    except OSError as error:
        path = error.filename2 or error.filename
        cause = f"{path}: {error.strerror}" if path else error.strerror or error
        if error.errno in _MACHINE_FAULTS:
            return _fail(f"{cause}. Mend that, then run the same command again.", 1)
        return _fail(f"{cause}. Check the path and its permissions.", 2)
    return Ending()


def _fail(message: object, status: int) -> Ending:
    return Ending(status, f"Error: {message}")
