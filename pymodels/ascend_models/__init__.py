"""Python models of the Ascend host, AI cores and libraries: what a kernel author imports."""
