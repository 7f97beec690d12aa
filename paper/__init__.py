"""Reruns the experiments of Tiwald, Ebert and Soukup (2021). Start with `python -m paper`."""
