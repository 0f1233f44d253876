"""What a notebook shows after its Stop button: one line, and no traceback through TensorFlow."""

import sys
import traceback
from types import TracebackType
from typing import Any

HALF_IMPORTED = "Stopped while a library was loading. Restart the kernel, and run the cells again."


class Interrupted(KeyboardInterrupt):
    """The stop button was pressed. It still ends Run All, but IPython shows only the message."""

    def _render_traceback_(self) -> list[str]:
        return [str(self)]


def shorten_stop_message() -> None:
    """Does nothing outside IPython."""
    if "IPython" in sys.modules and (shell := sys.modules["IPython"].get_ipython()):
        shell.set_custom_exc((KeyboardInterrupt,), _show_stop)


def _show_stop(
    shell: Any, _: type, error: BaseException, stack: TracebackType, tb_offset: Any = None
) -> None:
    if not isinstance(error, Interrupted):
        error = Interrupted(_where_it_stopped(stack, shell.user_ns))
    shell.showtraceback((Interrupted, error, stack))


def _where_it_stopped(stack: TracebackType, notebook_variables: dict[str, Any]) -> str:
    """The last line of the notebook's own code in the traceback."""
    message = "Stopped."
    for frame, line_number in traceback.walk_tb(stack):
        if frame.f_globals is notebook_variables:
            place = traceback.StackSummary.extract(iter([(frame, line_number)]))[0]
            message = f"Stopped at: {place.line}"
        elif frame.f_code.co_name == "<module>":  # importing it a second time may fail
            return HALF_IMPORTED
    return message
