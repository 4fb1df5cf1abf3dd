/* The same ratio with no loop to hold the work in place, and the last part in a function. */
#define X4(s) s s s s
#define WORK(x) X4(X4(X4(x = (x ^ x >> 7) * 2654435761u;)))

uint dear(uint x)
{
	X4(X4(WORK(x)))
	return x;
}

kernel void k(global uint *out, int n)
{
	uint a = get_global_id(0) + n;
	struct { uint b[2]; } s = { { a + 1, 0 } };
	WORK(a)
	X4(WORK(s.b[0]))
	uint c = dear(n + get_global_id(0) * 3);
	out[get_global_id(0)] += a + s.b[0] + c;
}
