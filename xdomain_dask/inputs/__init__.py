"""Archives in, articles out: find the files, cut them into units of work, and read each unit."""

import lazy_loader

# Every command imports the settings, and most of them never read an archive.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
