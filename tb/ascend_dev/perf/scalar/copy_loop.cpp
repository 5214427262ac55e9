extern "C" __global__ __vector__ void copy(__gm__ half* dst, __gm__ half* src, int64_t n) {
    for (int64_t i = 0; i < n; i++) {
        dst[i] = src[i];
    }
    dcci(dst, ENTIRE_DATA_CACHE);
}
