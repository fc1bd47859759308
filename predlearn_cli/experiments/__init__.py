"""Config and data in, a typed result out. Each command has a file here."""
