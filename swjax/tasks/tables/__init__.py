"""A user's file or frame, to typed columns, to inputs and targets."""
