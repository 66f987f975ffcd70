"""Results, plots and the report."""
