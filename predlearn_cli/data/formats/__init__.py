"""Bytes to cells: one file per format, and what the text formats share."""
