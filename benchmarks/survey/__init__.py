"""Times and peak memory of every feature, as the rows, columns, levels and groups grow."""
