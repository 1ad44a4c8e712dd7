"""Scoring a model on the calls that it proposes, with none of them run."""
