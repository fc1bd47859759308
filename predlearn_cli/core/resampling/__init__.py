"""Splitting rows, and choosing and assessing models on the splits."""
