"""Cells to types: numbers, dates and labels."""
