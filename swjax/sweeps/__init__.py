"""Settings, to arms, to tiles on devices, to a Dataset; and storage."""
