"""Any package: finds its entry points, and learns by trial how to call them."""
