/*
 * PoCL 3.1 moves 8 and 16 halves as if they were aligned. Whether that crashes depends on the
 * instructions chosen, which watch points change, so they go through an aligned copy.
 */
#if defined(PERFQUERY_CLOCK_X86) && defined(vstore_half8)
#define PERFQUERY_STORE_HALVES(n, store, data, offset, to) ({ \
	ushort##n perfquery_bits; \
	store(data, 0, (__private half *)&perfquery_bits); \
	(void)__builtin_memcpy((to) + n * (offset), &perfquery_bits, 2 * n); \
})
#define PERFQUERY_LOAD_HALVES(n, load, offset, from) ({ \
	ushort##n perfquery_bits; \
	__builtin_memcpy(&perfquery_bits, (from) + n * (offset), 2 * n); \
	load(0, (const __private half *)&perfquery_bits); \
})
#undef vstore_half8
#define vstore_half8(a, b, c) PERFQUERY_STORE_HALVES(8, _cl_vstore_half8, a, b, c)
#undef vload_half8
#define vload_half8(a, b) PERFQUERY_LOAD_HALVES(8, _cl_vload_half8, a, b)
#undef vstore_half16
#define vstore_half16(a, b, c) PERFQUERY_STORE_HALVES(16, _cl_vstore_half16, a, b, c)
#undef vload_half16
#define vload_half16(a, b) PERFQUERY_LOAD_HALVES(16, _cl_vload_half16, a, b)
#endif
