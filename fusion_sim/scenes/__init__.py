"""What passes between a world and a recogniser, neither of which imports the other."""
