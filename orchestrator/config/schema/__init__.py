"""JSON Schemas for editors. Their keys and choices are the readers' own lists."""
