"""How a command's process meets its surroundings: Ctrl-C, closed pipes, and the exit status.

This is imported before Ctrl-C is handled, so it imports next to nothing itself.
"""

import gc
import io
import os
import signal
import sys
import warnings
from importlib import import_module
from types import FrameType

lazy import click

lazy from cgra_map.dfg.errors import CgraError

_OBJECTS_BETWEEN_COLLECTIONS = 200_000  # Python's 700 spends a fifth of a run on objects that all stay in use


def is_terminal() -> bool:
    return sys.stdout is not None and sys.stdout.isatty()


def say(text: str, *, err: bool = False) -> None:
    """Prints a line. A reader that has gone, as `head` does, changes neither the work nor its exit status."""
    stream = sys.stderr if err else sys.stdout
    if stream is None:
        return
    try:
        print(text.encode(stream.encoding, "backslashreplace").decode(stream.encoding), file=stream, flush=True)
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        if not err and not isinstance(error, BrokenPipeError):
            sys.exit(f"error: cannot write to standard output: {error.strerror}")


def _importer(frame: FrameType | None) -> FrameType | None:
    """The outermost frame that is waiting for an import, if any is."""
    found = None
    while frame:
        if frame.f_globals.get("__name__") == "importlib._bootstrap":
            found = frame.f_back
        frame = frame.f_back
    return found


def _interrupt_on_resuming(frame: FrameType) -> None:
    def interrupt(*_: object) -> None:
        raise KeyboardInterrupt

    frame.f_trace = interrupt
    sys.settrace(lambda *_: None)  # without this no frame is traced; raising turns it off again


class _Interrupts:
    """Raises KeyboardInterrupt, but not inside an import, where native modules lose it or crash."""

    def __init__(self) -> None:
        self.has_come = False

    def on_signal(self, _number: int, frame: FrameType | None) -> None:
        self.has_come = True
        if not (importer := _importer(frame)):
            raise KeyboardInterrupt
        _interrupt_on_resuming(importer)

    def on_unraisable(self, lost: sys.UnraisableHookArgs) -> None:
        """Python drops what a destructor or a callback from LLVM raises."""
        if isinstance(lost.exc_value, KeyboardInterrupt):
            _interrupt_on_resuming(sys._getframe(1))
        elif not self.has_come:
            sys.__unraisablehook__(lost)


def _explain(error: BaseException, is_interrupted: bool) -> tuple[str, int]:
    """The message and the exit status."""
    if isinstance(error, CgraError):
        return str(error), error.exit_status
    if is_interrupted:  # libraries turn an interrupt into errors of their own
        return "interrupted", 1
    if os.environ.get("CGRA_MAP_TRACEBACK"):
        raise error
    return f"a fault in cgra-map ({error!r}); CGRA_MAP_TRACEBACK=1 shows where", 1


def _run_command(module: str) -> None:
    """Calls click by hand, since it would answer Ctrl-C with words of its own."""
    command, name = import_module(module).command, os.path.basename(sys.argv[0])
    try:
        with command.make_context(name, sys.argv[1:]) as context:
            command.invoke(context)
    except click.ClickException as error:
        error.show(message := io.StringIO())
        say(message.getvalue().rstrip(), err=True)
        sys.exit(error.exit_code)
    except click.exceptions.Exit as done:
        sys.exit(done.exit_code)


def run(module: str) -> None:
    """Runs that module's `command` as the whole of this process."""
    interrupts = _Interrupts()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    try:
        try:
            if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:  # as it is in a background job
                signal.signal(signal.SIGINT, interrupts.on_signal)
            sys.unraisablehook = interrupts.on_unraisable
            warnings.showwarning = lambda message, *_, **__: say(f"note: {message}", err=True)
            _run_command(module)
        finally:
            signal.signal(signal.SIGINT, signal.SIG_IGN)
            gc.freeze()  # or the exit would walk them all
    except (Exception, KeyboardInterrupt) as error:
        message, status = _explain(error, interrupts.has_come or isinstance(error, KeyboardInterrupt))
        say(f"error: {message}", err=True)
        sys.exit(status)
