"""What decides a run: the options, the program, its parameters, the chip and the timing."""
