"""Where all state lives: one narrow interface, on Redis and on SQLite."""
