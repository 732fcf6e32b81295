"""Talking to a laboratory's other systems: importers that pull, and webhooks that push."""
