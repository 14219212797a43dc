"""From arms to compiled groups to pieces, with estimates of memory and time."""
