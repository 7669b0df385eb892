// Hints to the caches, where the compiler is known to take them. OpenCL's own prefetch does nothing on PoCL.
#if defined(__clang__) && (defined(__x86_64__) || defined(__aarch64__))
#define prefetch_line(address) __builtin_prefetch((const void *)(size_t)(address))
#define store_past_caches(vector, address) __builtin_nontemporal_store(vector, address)
#else
#define prefetch_line(address)
#define store_past_caches(vector, address) *(address) = vector
#endif
