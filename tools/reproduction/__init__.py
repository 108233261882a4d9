"""The parts of tools/reproduce.py. docs/reproducing.md is its manual."""
