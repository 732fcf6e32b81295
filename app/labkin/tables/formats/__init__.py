"""One module a format; each gives the shared rules its cells and what it knows of their roles."""
