"""What a turn costs, beside four agent frameworks."""
