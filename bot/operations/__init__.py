"""What an operator uses: checks, explanations, the audit log, telemetry, and care of stored data."""
