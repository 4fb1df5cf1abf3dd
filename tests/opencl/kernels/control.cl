/* A comment that begins with '=' tells how often its line runs, in 64 work-items with n = 10. */
typedef struct { int low, high; } pair;

pair split(int x);
int __attribute__((overloadable)) twice(int x) { return 2 * x; } /* = 64 */
int __attribute__((overloadable)) twice(float x) { return (int)(x + x); } /* = 64 */

void nothing(void) {}

global uint *place(global uint *out)
{
	return out + get_global_id(0); /* = 48 */
}

kernel void store(global uint *out, int value)
{
	if (value < 0) /* = 64 */
		return; /* = 16 */
	*place(out) += value; /* = 48 */
}

kernel void k(global uint *out, int n)
{
	int unset;
	const int id = get_global_id(0); /* = 64 */
	int sum = twice(id) + as_int(twice(1.5f)); /* = 64 */
#pragma unroll 2
	for (int i = 0; i < n; i++) { /* = 64 */
		if (i == 7) /* = 512 */
			break; /* = 64 */
		else if (i & 1) /* = 448 */
			continue; /* = 192 */
		int sum = i; /* = 256 */
		out[id] += sum; /* = 256 */
	}
	if (id % 4 == 0) /* = 64 */
		if (id % 8 == 0) /* = 16 */
			sum += 3; /* = 8 */
		else
			sum += ';' + sizeof("})"); /* = 8 */
	switch (id % 4) { /* = 64 */
	case 0:
		sum++; /* = 16 */
	case 1: sum += 2; /* = 32 */
		break; /* = 32 */
	default:
		nothing(); /* = 32 */
	}
	unset = 0; /* = 64 */
	do { /* = 64 */
		unset++; /* = 192 */
	} while (unset < 3); /* = 192 */
	while (unset < 8) unset++; /* = 320 */
	for (;;) { /* = 64 */
		if (++unset > 9) /* = 128 */
			goto again; /* = 64 */
	}
again:
	sum += split(id).high; /* = 128 */
	if (unset++ == 10) /* = 128 */
		goto again; /* = 64 */
	if (n < 0) /* = 64 */
		sum = 0; /* = 0 */
	store(out, id < 16 ? -1 : sum); /* = 64 */
}

pair split(int x)
{
	pair p = { x & 15, /* = 128 */
		   x >> 4 };
	return p; /* = 128 */
}
