"""From a file, a name, a DataFrame or an array to the windows that a model sees."""
