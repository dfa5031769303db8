"""The release, and the newest version of the HDF5 format, which it reads and writes."""

VERSION = "0.3.0"
FORMAT_VERSION = 3
