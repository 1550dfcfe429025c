"""The one way that a query is answered. `answering.answer` has the steps in their order."""
