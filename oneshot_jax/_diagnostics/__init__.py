"""Convergence checks: draws for ArviZ, comparisons with NUTS, and the report."""
