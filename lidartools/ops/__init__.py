"""Operations: frames in, layers or tallies out. Nothing here reads, writes or prints."""
