"""Everything that is kept, in Postgres or SQLite. The only part of core that knows a database."""
