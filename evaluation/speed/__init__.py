"""Times the product through the interfaces that users call."""
