"""What a catalogue holds, and every way in which that changes."""
