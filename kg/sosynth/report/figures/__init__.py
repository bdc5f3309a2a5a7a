"""The report's figures. They load matplotlib and scikit-learn, so import them only to draw."""
