"""Importing this loads what the notebooks would otherwise each spend seconds on."""

import gc
import pkgutil
from importlib import import_module

import fairsynth_edu

LIBRARIES = [
    "matplotlib.backends.backend_agg",
    "matplotlib_inline.backend_inline",
    "nbdev.test",
    "pandas.io.formats.style",
    "torch._dynamo",  # torch loads it when the first optimizer is made
]
OURS = [module.name for module in pkgutil.walk_packages(fairsynth_edu.__path__, "fairsynth_edu.")]

gc.disable()
for name in LIBRARIES + OURS:
    import_module(name)
# A collection that visited the libraries' objects would copy their memory into every fork.
gc.freeze()
gc.set_threshold(50_000)
gc.enable()
