"""Charts as shapes and text, laid out once and written as SVG or PDF. It knows nothing of runs."""
