"""Random effects of one grouping factor. Groups are independent, so all algebra is small."""
