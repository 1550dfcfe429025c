"""Understands a table of products: which column means what, and which rows make a product."""
