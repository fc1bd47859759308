"""The program: its commands, and the exit status for each way of ending."""

import atexit
import gc
import io
import os
import signal
import sys
from collections.abc import Callable
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from predlearn_cli import __version__
from predlearn_cli.base.errors import UserError, system_errors
from predlearn_cli.commands import explore, model, plot, validate
from predlearn_cli.commands.output import tell

BAD_INPUT, INTERRUPTED = 2, 130


class Command(TyperCommand):
    """In its help a flag takes no value. Typer would show `<bool>` beside each, even beside --help."""

    def get_params(self, ctx: Any) -> list[Any]:
        return _with_bare_flags(super().get_params(ctx))


class Program(TyperGroup):
    def get_params(self, ctx: Any) -> list[Any]:
        return _with_bare_flags(super().get_params(ctx))


def _with_bare_flags(parameters: list[Any]) -> list[Any]:
    for parameter in parameters:
        if getattr(parameter, "is_flag", False):
            parameter.metavar = ""
    return parameters


app = typer.Typer(
    cls=Program,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
COMMANDS: dict[str, Callable[..., None]] = {
    "init": explore.init,
    "describe": explore.describe,
    "cv": validate.cv,
    "select": validate.select,
    "nested-cv": validate.nested_cv,
    "fit": model.fit,
    "predict": model.predict,
    "evaluate": model.evaluate,
    "plot": plot.plot,
    "verify": validate.verify,
    "list": explore.list_,
}
for name, function in COMMANDS.items():
    app.command(name, cls=Command)(function)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"predlearn {__version__}")
        raise typer.Exit


@app.callback()
def _about(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Experiments in predictive learning: complexity control, and test errors that can be trusted.

    Example: predlearn select haberman
    """


def run(arguments: list[str] | None = None) -> int:
    """One command, and its exit status."""
    try:
        with system_errors():
            app(arguments, prog_name="predlearn")
    except SystemExit as ending:
        # Typer turns a closed pipe under --help into status 1, which is kept for our own bugs.
        return 0 if isinstance(ending.__context__, BrokenPipeError) else int(ending.code or 0)
    except KeyboardInterrupt:
        return INTERRUPTED
    except UserError as error:
        tell(f"Error: {error}")
        return BAD_INPUT
    return 0


def _replace_closed_streams() -> None:
    """After `>&-`, Python has None for the stream, and the next file to be opened would take its descriptor."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            stream = open(os.devnull, mode)  # noqa: SIM115
            os.set_inheritable(stream.fileno(), True)
            setattr(sys, name, stream)


def main() -> None:
    gc.set_threshold(100_000)  # importing makes many lasting objects and no garbage, so collecting then is wasted
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # as for every fit; idle threads would spin while NumPy loads
    _replace_closed_streams()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    status = run()
    if status in (BAD_INPUT, INTERRUPTED):  # an ordinary exit would wait for threads that are deep in a fit
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        gc.collect()
        atexit._run_exitfuncs()
        os._exit(status)
    gc.freeze()  # spares the exit a last collection
    sys.exit(status)
