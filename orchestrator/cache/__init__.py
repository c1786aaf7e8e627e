"""Looking after the cache: what it holds, whether that is sound, and what may go."""
