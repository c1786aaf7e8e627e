"""The files that users and crossarm's data folders hold, read into typed records."""
