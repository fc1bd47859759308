"""The learners, one file per family. The named learners of each file here are registered."""

from predlearn_cli.learners.registry import Registry

LEARNERS = Registry()
