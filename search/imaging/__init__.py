"""Work on pixels: crops, barcodes, and generated and synthetic pictures."""
