/* The same ratio between barriers, at which a CPU runs the rest of the group. */
#define STEP(x) x = (x ^ x >> 7) * 2654435761u

kernel void k(global uint *out, int n)
{
	local uint shared[16];
	uint a = get_global_id(0), id = get_local_id(0);
	for (int i = 0; i < n + (id & 1); i++) STEP(a);
	shared[id] = a;
	barrier(CLK_LOCAL_MEM_FENCE);
	a = shared[15 - id];
	for (int i = 0; i < 4 * n + (id & 1); i++) STEP(a);
	barrier(CLK_LOCAL_MEM_FENCE);
	for (int i = 0; i < 16 * n + (id & 1); i++) STEP(a);
	out[get_global_id(0)] += a;
}
