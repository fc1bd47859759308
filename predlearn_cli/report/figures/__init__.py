"""Figures, in one style. They are drawn without pyplot, so no display is needed."""
