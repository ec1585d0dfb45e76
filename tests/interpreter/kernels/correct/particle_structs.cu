// grid=3,1,1 block=64,1,1 shared=0 output=1728 compare=exact
// Simulates particles in a box. A non-inlined function takes and returns structs by value.
#include "../common.cuh"

struct particle {
    float3 position;
    float3 velocity;
    uint8_t bounces;
    double path_length;
};

__device__ void advance_axis(float& position, float& velocity, uint8_t& bounces) {
    position = fmaf(velocity, 0.3f, position);
    if (fabsf(position) > 1.0f) {
        position = copysignf(2.0f, position) - position;
        velocity = -velocity;
        ++bounces;
    }
}

__device__ __noinline__ particle advance_particle(particle state, kernel_parameters parameters) {
    advance_axis(state.position.x, state.velocity.x, state.bounces);
    advance_axis(state.position.y, state.velocity.y, state.bounces);
    advance_axis(state.position.z, state.velocity.z, state.bounces);
    state.path_length = fma(parameters.weight, double(parameters.taps[state.bounces % 3]), state.path_length);
    return state;
}

extern "C" __global__ void run(const uint32_t* input, uint32_t* output, kernel_parameters parameters) {
    const uint32_t* in = input + 6 * get_global_index();
    particle state{{to_signed_float(in[0]), to_signed_float(in[1]), to_signed_float(in[2])},
                   {to_signed_float(in[3]), to_signed_float(in[4]), to_signed_float(in[5])},
                   0,
                   0.0};
    for (int step = 0; step < 30; ++step) state = advance_particle(state, parameters);
    output_writer out{output + 9 * get_global_index()};
    const float3 vectors[] = {state.position, state.velocity};
    for (float3 vector : vectors) {
        out.write_float(vector.x);
        out.write_float(vector.y);
        out.write_float(vector.z);
    }
    out.write_u32(state.bounces);
    out.write_float(state.path_length);
}
