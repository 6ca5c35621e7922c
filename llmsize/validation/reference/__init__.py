"""A runnable decoder, written from the spec alone: its agreement with the inventory is evidence."""
