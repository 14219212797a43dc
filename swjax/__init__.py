"""How wiring and optimiser change learning: small-world networks and ESLA in JAX.

Importing this has no side effects.
Each public name loads its module when it is first used; `__init__.pyi` lists them.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
