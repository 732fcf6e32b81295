"""Exact nearest and farthest neighbours."""
