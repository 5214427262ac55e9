#error "ascend-cosim does not model SHMEM's SIMT calls"
