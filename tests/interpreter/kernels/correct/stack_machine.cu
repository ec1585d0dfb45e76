// grid=2,1,1 block=96,1,1 shared=0 output=384 compare=exact
// Each thread interprets its own bytecode, using a dense switch and a stack in a local array.
#include "../common.cuh"

extern "C" __global__ void run(const uint32_t* input, uint32_t* output, kernel_parameters parameters) {
    const uint32_t i = get_global_index();
    const uint8_t* code = reinterpret_cast<const uint8_t*>(input) + 128 * i;
    uint32_t stack[16];
    for (uint32_t k = 0; k < 16; ++k) stack[k] = input[20000 + 16 * i + k];
    uint32_t top = 0;
    for (uint32_t pc = 0; pc < 120; ++pc) {
        const uint32_t a = stack[top % 16], b = stack[(top - 1) % 16], operand = code[pc] >> 4;
        uint32_t result = a;
        switch (code[pc] & 15) {
            case 0:
                result = a + b;
                --top;
                break;
            case 1:
                result = a - b;
                --top;
                break;
            case 2:
                result = a * (b | 1);
                --top;
                break;
            case 3: result = a ^ b; break;
            case 4: result = a / (operand + 1) + b; break;
            case 5:
                result = a % (b | 1);
                ++top;
                break;
            case 6: result = (a << operand) + b; break;
            case 7:
                result = int32_t(a) >> operand;
                ++top;
                break;
            case 8:
                result = stack[operand];
                ++top;
                break;
            case 9: stack[operand] += a; break;
            case 10: pc += a & 1 ? operand % 4 : 0; break;
            case 11: result = ~a; break;
            case 12: result = __umulhi(a, b) + pc; break;
            case 13: result = max(int32_t(a), int32_t(b)); break;
            case 14:
                result = uint32_t(parameters.seed >> operand);
                ++top;
                break;
            default: continue;
        }
        stack[top % 16] = result;
    }
    uint32_t digest = 0;
    for (uint32_t value : stack) digest = digest * 31 + value;
    output[2 * i] = digest;
    output[2 * i + 1] = top;
}
