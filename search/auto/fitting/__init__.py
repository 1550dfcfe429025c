"""What `auto` learns from a catalogue. Nothing in here runs during a search."""
