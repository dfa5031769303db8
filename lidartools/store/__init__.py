"""Our HDF5: plain files, the pipe form and atomic writes."""
