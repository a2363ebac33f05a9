"""Everything that is kept, in Postgres or SQLite. No other package of core knows a database."""
