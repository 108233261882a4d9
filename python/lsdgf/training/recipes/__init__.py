"""The built-in recipes, and the keys of each family of nets."""
