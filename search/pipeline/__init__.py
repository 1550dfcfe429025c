"""The one way that a query is answered. `index.Index.rank` has the steps in their order."""
