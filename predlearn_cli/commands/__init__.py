"""The command line: parse, call the API, show its result, and set the exit status."""
