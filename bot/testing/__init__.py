"""Testing tools and rules as scenes: the real bot between a stand-in chat and a scripted model."""
