"""`--vary`: asking one command's question at every point of a grid."""
