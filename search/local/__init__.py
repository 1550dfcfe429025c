"""Search by local features: BoW, SVT, BoP and AVP, as presets of one pipeline."""

import cv2

# Whole images run side by side, which scales better than OpenCV's own threads.
cv2.setNumThreads(0)
