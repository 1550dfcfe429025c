"""Search by local features: BoW, SVT, BoP and AVP, as presets of one pipeline."""
