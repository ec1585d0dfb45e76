// Arrays, and the texture and surface objects through which kernels access them.
#include "simulator/driver_api/array.hpp"

#include "common/string_format.hpp"
#include "simulator/driver_api/capture.hpp"
#include "simulator/driver_api/context.hpp"
#include "simulator/driver_api/entry_points.hpp"
#include "simulator/driver_api/memory.hpp"

namespace custody::mock {
namespace {

std::uint64_t get_texel_size(finding_log& findings, const CUarray_format& format, unsigned channels) {
    require(channels == 1 || channels == 2 || channels == 4);
    switch (read_enum_value(format)) {
        case CU_AD_FORMAT_UNSIGNED_INT8:
        case CU_AD_FORMAT_SIGNED_INT8: return channels;
        case CU_AD_FORMAT_UNSIGNED_INT16:
        case CU_AD_FORMAT_SIGNED_INT16:
        case CU_AD_FORMAT_HALF: return std::uint64_t{2} * channels;
        case CU_AD_FORMAT_UNSIGNED_INT32:
        case CU_AD_FORMAT_SIGNED_INT32:
        case CU_AD_FORMAT_FLOAT: return std::uint64_t{4} * channels;
        default:
            require(read_enum_value(format) >= CU_AD_FORMAT_BC1_UNORM &&
                    read_enum_value(format) <= CU_AD_FORMAT_SNORM_INT16X4);
            findings.fail_unmodeled_call(concatenate("uses array format ", hex{read_enum_value(format)},
                                                     ", which is compressed, planar or normalized"));
    }
}

/// Returns true if the extent is valid according to the table in the documentation of cuArray3DCreate.
bool has_valid_extent(const device_model& devices, const CUDA_ARRAY3D_DESCRIPTOR& descriptor) {
    const auto is_within_limits =
        [&](std::initializer_list<std::pair<std::size_t, CUdevice_attribute>> limits) {
            return std::ranges::all_of(limits, [&](const auto& axis) {
                return axis.first != 0 && axis.first <= devices.get_limit(axis.second);
            });
        };
    const auto has_flag = [&](unsigned flag) { return (descriptor.Flags & flag) != 0; };
    const std::size_t width = descriptor.Width;
    const std::size_t height = descriptor.Height;
    const std::size_t depth = descriptor.Depth;
#define CUSTODY_LIMIT(name)                                                          \
    (has_flag(CUDA_ARRAY3D_SURFACE_LDST) ? CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE##name \
                                         : CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE##name)
    if (has_flag(CUDA_ARRAY3D_TEXTURE_GATHER))
        return depth == 0 && !has_flag(CUDA_ARRAY3D_LAYERED | CUDA_ARRAY3D_CUBEMAP) &&
               is_within_limits({{width, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_GATHER_WIDTH},
                                 {height, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_GATHER_HEIGHT}});
    if (has_flag(CUDA_ARRAY3D_CUBEMAP) && has_flag(CUDA_ARRAY3D_LAYERED))
        return width == height && depth % 6 == 0 &&
               is_within_limits({{width, CUSTODY_LIMIT(CUBEMAP_LAYERED_WIDTH)},
                                 {depth, CUSTODY_LIMIT(CUBEMAP_LAYERED_LAYERS)}});
    if (has_flag(CUDA_ARRAY3D_CUBEMAP))
        return width == height && depth == 6 && is_within_limits({{width, CUSTODY_LIMIT(CUBEMAP_WIDTH)}});
    if (has_flag(CUDA_ARRAY3D_LAYERED) && height == 0)
        return is_within_limits(
            {{width, CUSTODY_LIMIT(1D_LAYERED_WIDTH)}, {depth, CUSTODY_LIMIT(1D_LAYERED_LAYERS)}});
    if (has_flag(CUDA_ARRAY3D_LAYERED))
        return is_within_limits({{width, CUSTODY_LIMIT(2D_LAYERED_WIDTH)},
                                 {height, CUSTODY_LIMIT(2D_LAYERED_HEIGHT)},
                                 {depth, CUSTODY_LIMIT(2D_LAYERED_LAYERS)}});
    if (height == 0 && depth == 0) return is_within_limits({{width, CUSTODY_LIMIT(1D_WIDTH)}});
    if (depth == 0)
        return is_within_limits({{width, CUSTODY_LIMIT(2D_WIDTH)}, {height, CUSTODY_LIMIT(2D_HEIGHT)}});
    return is_within_limits({{width, CUSTODY_LIMIT(3D_WIDTH)},
                             {height, CUSTODY_LIMIT(3D_HEIGHT)},
                             {depth, CUSTODY_LIMIT(3D_DEPTH)}}) ||
           (!has_flag(CUDA_ARRAY3D_SURFACE_LDST) &&
            is_within_limits({{width, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_WIDTH_ALTERNATE},
                              {height, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_HEIGHT_ALTERNATE},
                              {depth, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_DEPTH_ALTERNATE}}));
#undef CUSTODY_LIMIT
}

void bind_array(const object_registry& objects, simulated_texture& texture_object, CUarray handle) {
    require(handle != nullptr);
    const simulated_array& array = objects.arrays[handle];
    const CUDA_ARRAY3D_DESCRIPTOR& descriptor = array.descriptor;
    texture_object.storage = array.storage;
    texture_object.descriptor = {texture_object.descriptor.kind,
                                 array.storage->base,
                                 {descriptor.Width, descriptor.Height, descriptor.Depth},
                                 array.row_bytes,
                                 array.row_bytes * array.get_row_count(),
                                 descriptor.Format,
                                 descriptor.NumChannels};
    if ((descriptor.Flags & (CUDA_ARRAY3D_LAYERED | CUDA_ARRAY3D_CUBEMAP)) != 0)
        texture_object.unmodeled_feature = "a layered array or a cubemap";
}

void bind_linear_memory(const device_model& devices, const address_space& memory, finding_log& findings,
                        simulated_texture& texture_object, const ptx::texture_descriptor& descriptor) {
    require(descriptor.address % devices.get_limit(CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT) == 0);
    const std::uint64_t row_bytes =
        descriptor.extent[0] * get_texel_size(findings, descriptor.format, descriptor.channels);
    const std::uint64_t row_count = std::max<std::uint64_t>(descriptor.extent[1], 1);
    require(row_bytes <= descriptor.row_pitch);
    // The real driver does not validate the end of the range. A fetch beyond the allocation is a finding.
    texture_object.storage = memory.resolve_device_range(descriptor.address, 1);
    texture_object.descriptor = descriptor;
    texture_object.descriptor.slice_pitch = row_count * descriptor.row_pitch;
}

void bind_resource(driver_model& model, simulated_texture& texture_object) {
    const auto& linear = texture_object.resource.res.linear;
    const auto& pitched = texture_object.resource.res.pitch2D;
    switch (read_enum_value(texture_object.resource.resType)) {
        case CU_RESOURCE_TYPE_ARRAY:
            return bind_array(model.get_objects(), texture_object, texture_object.resource.res.array.hArray);
        case CU_RESOURCE_TYPE_LINEAR: {
            const std::uint64_t width =
                linear.sizeInBytes / get_texel_size(model.get_findings(), linear.format, linear.numChannels);
            require(width <=
                    model.get_devices().get_limit(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_LINEAR_WIDTH));
            return bind_linear_memory(model.get_devices(), model.get_memory(), model.get_findings(),
                                      texture_object,
                                      {ptx::texture_kind::linear_texture,
                                       linear.devPtr,
                                       {width},
                                       linear.sizeInBytes,
                                       0,
                                       linear.format,
                                       linear.numChannels});
        }
        case CU_RESOURCE_TYPE_PITCH2D:
            // This validates the format first, so that its error takes precedence over the limits below.
            get_texel_size(model.get_findings(), pitched.format, pitched.numChannels);
            require(pitched.width <=
                        model.get_devices().get_limit(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_WIDTH) &&
                    pitched.height != 0 &&
                    pitched.height <=
                        model.get_devices().get_limit(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_HEIGHT) &&
                    pitched.pitchInBytes <=
                        model.get_devices().get_limit(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_PITCH) &&
                    pitched.pitchInBytes %
                            model.get_devices().get_limit(CU_DEVICE_ATTRIBUTE_TEXTURE_PITCH_ALIGNMENT) ==
                        0);
            return bind_linear_memory(model.get_devices(), model.get_memory(), model.get_findings(),
                                      texture_object,
                                      {ptx::texture_kind::texture,
                                       pitched.devPtr,
                                       {pitched.width, pitched.height},
                                       pitched.pitchInBytes,
                                       0,
                                       pitched.format,
                                       pitched.numChannels});
        case CU_RESOURCE_TYPE_MIPMAPPED_ARRAY:
            model.get_findings().fail_unmodeled_call("uses resType CU_RESOURCE_TYPE_MIPMAPPED_ARRAY");
        default: throw driver_error{CUDA_ERROR_INVALID_VALUE};
    }
}

std::shared_ptr<simulated_texture> make_texture_object(driver_model& model,
                                                       const CUDA_RESOURCE_DESC* resource,
                                                       ptx::texture_kind kind) {
    auto texture_object = std::make_shared<simulated_texture>();
    texture_object->resource = require_pointee(resource);
    texture_object->descriptor.kind = kind;
    require(resource->flags == 0);
    bind_resource(model, *texture_object);
    return texture_object;
}

/// Destroys a texture or surface. Queued kernels run first, because they look up the object by its handle,
/// which becomes reusable.
void destroy_texture_object(scheduler& work_scheduler, access_checker& checker,
                            handle_table<CUtexObject, simulated_texture>& table, CUtexObject handle) {
    if (handle == 0) return;
    const auto texture_object = table.get_shared(handle, finding_kind::double_free);
    work_scheduler.run_ready_device_work();
    if (work_scheduler.get_sticky_error() == CUDA_SUCCESS)
        checker.record_object_access(*texture_object, work_scheduler.create_call_operation(),
                                     access_kind::free);
    table.remove(handle);
}

}  // namespace

void destroy_array(driver_model& model, CUarray array) {
    free_immediately(model.get_memory(), model.get_scheduler(), model.get_access_checker(),
                     model.get_objects().arrays.remove(array)->storage);
}

void entry_points::array_create(driver_model& model, CUarray* array,
                                const CUDA_ARRAY3D_DESCRIPTOR* descriptor) {
    constexpr unsigned modeled_flags =
        CUDA_ARRAY3D_LAYERED | CUDA_ARRAY3D_SURFACE_LDST | CUDA_ARRAY3D_CUBEMAP | CUDA_ARRAY3D_TEXTURE_GATHER;
    const context_ptr context = model.get_threads().get_current_context();
    const auto new_array = std::make_shared<simulated_array>();
    new_array->descriptor = require_pointee(descriptor);
    require(array != nullptr && descriptor->Flags < 2 * CUDA_ARRAY3D_DEFERRED_MAPPING &&
            has_valid_extent(model.get_devices(), *descriptor));
    if ((descriptor->Flags & ~modeled_flags) != 0)
        model.get_findings().fail_unmodeled_call(
            concatenate("sets Flags ", hex{descriptor->Flags & ~modeled_flags},
                        ", which request a sparse, deferred-mapping or graphics array"));
    new_array->row_bytes =
        descriptor->Width * get_texel_size(model.get_findings(), descriptor->Format, descriptor->NumChannels);
    reject_unsafe_call_during_capture(model.get_threads(), model.get_captures());
    new_array->storage = model.get_memory().allocate(
        memory_kind::array, new_array->row_bytes * new_array->get_row_count() * new_array->get_slice_count(),
        context->device, context);
    *array = model.get_objects().arrays.add(new_array, context);
}

void entry_points::array_create_2d(driver_model& model, CUarray* array,
                                   const CUDA_ARRAY_DESCRIPTOR* descriptor) {
    CUDA_ARRAY3D_DESCRIPTOR descriptor_3d{
        require_pointee(descriptor).Width, descriptor->Height, 0, {}, descriptor->NumChannels, 0};
    write_untyped_output<unsigned>(&descriptor_3d.Format, read_enum_value(descriptor->Format));
    array_create(model, array, &descriptor_3d);
}

void entry_points::array_get_descriptor(driver_model& model, CUDA_ARRAY3D_DESCRIPTOR* descriptor,
                                        CUarray array) {
    require_pointee(descriptor) = model.get_objects().arrays[array].descriptor;
}

void entry_points::array_get_descriptor_2d(driver_model& model, CUDA_ARRAY_DESCRIPTOR* descriptor,
                                           CUarray array) {
    const CUDA_ARRAY3D_DESCRIPTOR& descriptor_3d = model.get_objects().arrays[array].descriptor;
    require_pointee(descriptor) = {descriptor_3d.Width, descriptor_3d.Height, descriptor_3d.Format,
                                   descriptor_3d.NumChannels};
}

void entry_points::array_destroy(driver_model& model, CUarray array) {
    const context_ptr owner =
        get_owning_context(*model.get_objects().arrays.get_shared(array, finding_kind::double_free));
    reject_unsafe_call_during_capture(model.get_threads(), model.get_captures());
    wait_for_context(model.get_scheduler(), owner, sync_guarantee::undocumented);
    destroy_array(model, array);
}

void entry_points::tex_object_create(driver_model& model, CUtexObject* texture,
                                     const CUDA_RESOURCE_DESC* resource, const CUDA_TEXTURE_DESC* sampling,
                                     const CUDA_RESOURCE_VIEW_DESC* view) {
    context_ptr context = model.get_threads().get_current_context();
    require(texture != nullptr && sampling != nullptr &&
            read_enum_value(sampling->filterMode) <= CU_TR_FILTER_MODE_LINEAR);
    for (const CUaddress_mode& mode : sampling->addressMode)
        require(read_enum_value(mode) <= CU_TR_ADDRESS_MODE_BORDER);
    if (view != nullptr)
        model.get_findings().fail_unmodeled_call("is passed a resource view; only a null view is supported");
    const auto texture_object = make_texture_object(model, resource, ptx::texture_kind::texture);
    texture_object->descriptor.sampling = *sampling;
    *texture = model.get_objects().textures.add(texture_object, std::move(context));
}

void entry_points::surf_object_create(driver_model& model, CUsurfObject* surface,
                                      const CUDA_RESOURCE_DESC* resource) {
    context_ptr context = model.get_threads().get_current_context();
    require(surface != nullptr &&
            read_enum_value(require_pointee(resource).resType) == CU_RESOURCE_TYPE_ARRAY);
    *surface = model.get_objects().surfaces.add(
        make_texture_object(model, resource, ptx::texture_kind::surface), std::move(context));
}

void entry_points::tex_object_destroy(driver_model& model, CUtexObject texture) {
    destroy_texture_object(model.get_scheduler(), model.get_access_checker(), model.get_objects().textures,
                           texture);
}
void entry_points::surf_object_destroy(driver_model& model, CUsurfObject surface) {
    destroy_texture_object(model.get_scheduler(), model.get_access_checker(), model.get_objects().surfaces,
                           surface);
}

void entry_points::tex_object_get_resource_desc(driver_model& model, CUDA_RESOURCE_DESC* resource,
                                                CUtexObject texture) {
    require_pointee(resource) = model.get_objects().textures[texture].resource;
}

void entry_points::tex_object_get_texture_desc(driver_model& model, CUDA_TEXTURE_DESC* sampling,
                                               CUtexObject texture) {
    require_pointee(sampling) = model.get_objects().textures[texture].descriptor.sampling;
}

void entry_points::surf_object_get_resource_desc(driver_model& model, CUDA_RESOURCE_DESC* resource,
                                                 CUsurfObject surface) {
    require_pointee(resource) = model.get_objects().surfaces[surface].resource;
}

}  // namespace custody::mock
