"""Each module runs in the peers' own environment, with one framework set up as its docs advise."""
