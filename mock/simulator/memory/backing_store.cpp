#include "simulator/memory/backing_store.hpp"

#include "common/saturating_math.hpp"
#include "simulator/core/driver_error.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <new>

namespace custody::mock {

backing_store::backing_store(std::size_t size) : size_(size) {
    if (is_demand_paged()) {
        void* const mapping =
            mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        require(mapping != MAP_FAILED, CUDA_ERROR_OUT_OF_MEMORY);
        bytes_ = static_cast<std::byte*>(mapping);
    } else {
        bytes_ = static_cast<std::byte*>(::operator new (size, std::align_val_t{alignment}));
        std::memset(bytes_, 0xcd, size);  // A nonzero pattern exposes missing initialization.
    }
}

backing_store::~backing_store() {
    if (is_demand_paged()) {
        munmap(bytes_, size_);
    } else if (is_owned_) {
        ::operator delete (bytes_, std::align_val_t{alignment});
    }
}

void backing_store::fill_with_zero(std::size_t offset, std::size_t byte_count) const noexcept {
    static const auto page_size = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
    const std::size_t pages_begin = round_up(offset, page_size);
    const std::size_t pages_end = (offset + byte_count) / page_size * page_size;
    // Complete pages are returned to the operating system, and read as zero on the next access.
    if (is_demand_paged() && pages_begin < pages_end &&
        madvise(bytes_ + pages_begin, pages_end - pages_begin, MADV_DONTNEED) == 0) {
        std::memset(bytes_ + offset, 0, pages_begin - offset);
        std::memset(bytes_ + pages_end, 0, offset + byte_count - pages_end);
    } else {
        std::memset(bytes_ + offset, 0, byte_count);
    }
}

}  // namespace custody::mock
