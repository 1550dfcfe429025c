"""What names a product outright: its codes, and its part numbers in print."""
