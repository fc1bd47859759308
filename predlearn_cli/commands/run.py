"""Calling the API with a command's options. It is imported only then, so that --help is quick."""

from typing import Any

from predlearn_cli.commands.progress import terminal_progress


def run_with(function: str, config: Any, quiet: bool, **options: Any) -> Any:
    """The function's result, with progress shown meanwhile. An option has the name of its keyword."""
    with terminal_progress(quiet) as progress:
        from predlearn_cli.api import runs

        return getattr(runs, function)(config, progress=progress, **options)
