"""What neural generators share. This module does not import torch, so that they are listed without it.

`runtime` seeds and picks the device, `training` has the loop, and `networks` builds and stores the layers.
"""

from sosynth.plugin import Generator


class NeuralGenerator(Generator):
    """Import torch, and the other modules of this package, inside `fit` and `sample`."""

    needs = ("torch",)
    install = 'pip install ".[neural]" in the sosynth checkout'
