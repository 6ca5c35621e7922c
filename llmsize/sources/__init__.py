"""Finding a model and reading it: presets, files, standard input and the Hub."""
