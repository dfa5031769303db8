"""The spool is in `store`, where sources can reach it too."""

from lidartools.store.spool import Spool, Spooled

__all__ = ["Spool", "Spooled"]
