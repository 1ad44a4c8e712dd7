"""Who may do what: pure functions over plain values."""
