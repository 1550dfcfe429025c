"""Search by typed words: by the words themselves, by their meaning, and together with photos."""
