"""Results as tables, files and figures. Computes nothing."""
