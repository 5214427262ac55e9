"""A front end says what a program does, and where in its source."""
