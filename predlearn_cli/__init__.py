"""An experiment runner for predictive learning."""

__version__ = "0.4.0"
