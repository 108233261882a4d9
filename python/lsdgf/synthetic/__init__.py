"""Rendered, labelled rooms and sequences, for the demo and for tests."""

from lsdgf.synthetic.dataset import write_rooms
from lsdgf.synthetic.sequences import Shot, film, true_flow, write_sequence

__all__ = ["Shot", "film", "true_flow", "write_rooms", "write_sequence"]
