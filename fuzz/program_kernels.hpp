#pragma once

#include "modeled_memory.hpp"

namespace custody::fuzz {
struct pointer_pair {
    const word* in;
    word* out;
};
}  // namespace custody::fuzz
template <>
inline constexpr bool custody::holds_views<custody::fuzz::pointer_pair> = true;

namespace custody::fuzz {

// accumulate computes out[thread] += in[thread]. accumulate_pair takes the two pointers in a struct, and
// accumulate_through takes a pointer to that struct. blit copies element 0 of a texture to a surface.
inline constexpr std::string_view program_ptx = R"(.version 8.0 .target sm_75 .address_size 64
.func add_each(.param .u64 in, .param .u64 out) {
    .reg .b64 from, to; .reg .b32 a, b;
    ld.param.u64 from, [in]; ld.param.u64 to, [out];
    mov.u32 a, %tid.x; mad.wide.u32 from, a, 4, from; mad.wide.u32 to, a, 4, to;
    ld.global.u32 a, [from]; ld.global.u32 b, [to]; bar.sync 0; add.u32 a, a, b; st.global.u32 [to], a; ret;
}
.visible .entry accumulate(.param .u64 in, .param .u64 out) {
    .reg .b64 from, to; .param .u64 a; .param .u64 b;
    ld.param.u64 from, [in]; ld.param.u64 to, [out];
    st.param.u64 [a], from; st.param.u64 [b], to; call add_each, (a, b); ret;
}
.visible .entry accumulate_pair(.param .align 8 .b8 ends[16]) {
    .reg .b64 from, to; .param .u64 a; .param .u64 b;
    ld.param.u64 from, [ends]; ld.param.u64 to, [ends+8];
    st.param.u64 [a], from; st.param.u64 [b], to; call add_each, (a, b); ret;
}
.visible .entry accumulate_through(.param .u64 ends) {
    .reg .b64 both, from, to; .param .u64 a; .param .u64 b;
    ld.param.u64 both, [ends]; ld.global.u64 from, [both]; ld.global.u64 to, [both+8];
    st.param.u64 [a], from; st.param.u64 [b], to; call add_each, (a, b); ret;
}
.visible .entry blit(.param .u64 from, .param .u64 to) {
    .reg .b64 source, target; .reg .b32 zero, r, g, b, a;
    ld.param.u64 source, [from]; ld.param.u64 target, [to]; mov.u32 zero, 0;
    tex.1d.v4.u32.s32 {r, g, b, a}, [source, {zero}]; sust.b.1d.b32.trap [target, {zero}], {r}; ret;
})";

inline const image& get_program_image() {
    static const image cached_image = image::from_ptx(program_ptx).value();
    return cached_image;
}

inline const image& get_program_image_with_table() {
    static const image cached_image =
        image::from_ptx(std::string{program_ptx} + "\n.visible .global .align 4 .b32 table[24];").value();
    return cached_image;
}

struct program_kernels {
    static result<program_kernels> from_module(const custody::module& loaded_module) {
        program_kernels kernels;
        CUSTODY_TRY_ASSIGN(kernels.accumulate, loaded_module.kernel<void(const word*, word*)>("accumulate"));
        CUSTODY_TRY_ASSIGN(kernels.accumulate_pair,
                           loaded_module.kernel<void(pointer_pair)>("accumulate_pair"));
        CUSTODY_TRY_ASSIGN(kernels.accumulate_through,
                           loaded_module.kernel<void(const pointer_pair*)>("accumulate_through"));
        CUSTODY_TRY_ASSIGN(kernels.blit, loaded_module.kernel<void(texture_object, surface_object)>("blit"));
        CUSTODY_TRY_ASSIGN(kernels.supports_clusters,
                           loaded_module.device().value().get(attribute::cluster_launch));
        return kernels;
    }

    kernel<void(const word*, word*)> accumulate;
    kernel<void(pointer_pair)> accumulate_pair;
    kernel<void(const pointer_pair*)> accumulate_through;
    kernel<void(texture_object, surface_object)> blit;
    bool supports_clusters = false;
};

}  // namespace custody::fuzz
