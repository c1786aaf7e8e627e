"""`audit --run`: loading each library and starting each program."""
