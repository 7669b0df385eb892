// A factor lies in local memory in lines of up to 128 bytes, whose pieces are shuffled so that the same piece of eight
// lines falls in different banks. A line runs along k; or else across, and each block of lines then has a whole step.
#define swizzled(offset, line) ((offset) ^ (offset) >> 3 & 2 * (line) - 16)
#define tile_offset(index, k, along_k, line, step) \
    swizzled(2 * ((along_k) ? (index) * (line) + (k) : ((index) / (line) * (step) + (k)) * (line) + (index) % (line)), line)
#define local_address(pointer) ((uint)(size_t)(pointer))
#define start_copy_in(cache, to, from, bytes, exists) asm volatile("cp.async." cache ".shared.global [%0], [%1], %2, %3;" \
    :: "r"(local_address(to)), "l"(from), "n"(bytes), "r"((exists) ? (bytes) : 0) : "memory")
#define end_copies() asm volatile("cp.async.commit_group;" ::: "memory")
#define await_copies(later) asm volatile("cp.async.wait_group %0;" :: "n"(later) : "memory")
#define read_after_products(sum) asm volatile("" : "+f"(sum) :: "memory")
