"""A robot's functions, compiled functions and the physical laws, as C99 that allocates nothing and needs only libm."""

from torsor.export.folder import export_c

__all__ = ["export_c"]
