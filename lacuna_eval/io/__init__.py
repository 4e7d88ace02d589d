"""Reading and writing: checkpoints, users' files, the Hub, output folders and the cache."""
