"""Other people's file formats and dataset layouts."""
