"""Models without coefficients: scikit-learn's, and Chow-Liu trees."""
