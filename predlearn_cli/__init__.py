"""An experiment runner for predictive learning."""

__version__ = "0.2.0"
