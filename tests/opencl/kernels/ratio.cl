/* Three lines whose work is as 1 : 4 : 16, and which a compiler is free to move to the last. */
#define STEP(x) x = (x ^ x >> 7) * 2654435761u

kernel void k(global uint *out, int n)
{
	uint a = get_global_id(0), b = a + 1, c = a + 2;
	for (int i = 0; i < n; i++) STEP(a);
	for (int i = 0; i < 4 * n; i++) STEP(b);
	for (int i = 0; i < 16 * n; i++) STEP(c);
	out[get_global_id(0)] += a + b + c;
}
