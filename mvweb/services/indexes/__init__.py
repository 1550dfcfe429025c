"""Building, storing and opening a catalogue's indexes."""
