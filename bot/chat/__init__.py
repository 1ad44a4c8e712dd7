"""Events, views and the contract that each chat platform meets."""
