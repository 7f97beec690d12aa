"""Measures of speed, memory and quality. `make bench` runs the main ones."""
