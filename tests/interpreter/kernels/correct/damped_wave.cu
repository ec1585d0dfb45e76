// grid=1,1,1 block=96,1,1 shared=0 output=768 compare=float64 rel=1e-13 abs=1e-14
// Evaluates a damped oscillator in double precision. out[3] takes the slow argument-reduction path of sin.
#include "../common.cuh"

extern "C" __global__ void run(const uint32_t* input, uint32_t* output, kernel_parameters parameters) {
    const uint32_t i = get_global_index();
    const double time = 10.0 * to_unit_double(load_u64(input, i));
    const double envelope = exp(-parameters.weight * time);
    double* out = reinterpret_cast<double*>(output) + 4 * i;
    out[0] = envelope * sin(7.0 * time);
    out[1] = envelope * cos(7.0 * time);
    out[2] = log(envelope + 1.0) + pow(time, 2.5);
    out[3] = sin(ldexp(time, 5 * i));
}
