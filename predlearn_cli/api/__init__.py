"""The public functions. `import predlearn` names them, and the commands call them."""
