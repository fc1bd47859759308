"""Warnings about the data and about results."""
