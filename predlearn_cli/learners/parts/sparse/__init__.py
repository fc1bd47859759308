"""The lasso's mathematics: smooth losses, an active-set solver, the walk along λ, ties, and the fitted path."""
