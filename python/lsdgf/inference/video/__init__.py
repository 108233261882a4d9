"""Labelling sequences by STD2P: one pass through the net a frame, then pooling over regions."""
