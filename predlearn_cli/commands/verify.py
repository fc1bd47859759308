"""`verify`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from predlearn_cli.commands import options as o
from predlearn_cli.commands.output import Output
from predlearn_cli.commands.run import run_with


def verify(
    record: Annotated[Path, Argument(metavar="RECORD", help="A result saved as JSON.")],
    format: o.FormatOption = None,
    out: o.Out = None,
    quiet: o.Quiet = False,
    jobs: o.Jobs = None,
    scheduler: o.Scheduler = None,
    strict: o.Strict = False,
) -> None:
    """Does this result still reproduce?

    Reruns a record. Exit status 3 if the data, a choice or a number differs.

    Example: predlearn verify record.json
    """
    result = run_with("verify", record, quiet, format=format, out=out, jobs=jobs, scheduler=scheduler, strict=strict)
    Output(format, out, quiet).show(result)
