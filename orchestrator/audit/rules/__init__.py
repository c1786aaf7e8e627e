"""One rule in each file, as `RULE`: its check, messages, fix and explanation."""
