"""How often the intervals hold the truth, and how wide they are: python -m benchmarks.intervals"""
