"""What decides a run: the program, its parameters, the chip and the timing."""
