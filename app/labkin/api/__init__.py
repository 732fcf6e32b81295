"""The HTTP interface: one thin module for each resource, with its schemas."""
