"""How a tile of trials is laid out for the hardware: a file for each backend, and the choice among them."""
