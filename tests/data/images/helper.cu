// A translation unit that the linker tests use as an input. See scripts/make-test-images.
extern "C" __device__ int triple(int value) { return 3 * value; }
