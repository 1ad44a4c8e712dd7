"""Prompt tokens over whole conversations, beside a plain loop."""
