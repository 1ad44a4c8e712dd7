"""The loop that ties tools and permissions to a conversation."""
