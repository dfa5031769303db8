"""The release, and the version of the HDF5 format that it writes."""

VERSION = "0.2.0"
FORMAT_VERSION = 1
