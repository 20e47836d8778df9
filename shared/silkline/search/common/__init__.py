"""What every back end does alike: reading a query, suggesting, and presenting results. Each gives it a `Lookup`."""
