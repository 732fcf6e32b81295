"""The use cases, free of HTTP: one module for each thing that a user works with."""
