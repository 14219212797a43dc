"""Users' graph files. A reader raises ValueError for a fault, and `formats` adds the name of the file."""
