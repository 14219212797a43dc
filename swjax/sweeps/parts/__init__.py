"""One table each for wirings, optimisers and tasks, built in or the user's."""
