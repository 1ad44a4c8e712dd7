"""The database: tables, transactions, and handing stored work to workers."""
