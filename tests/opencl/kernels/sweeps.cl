/* Barriers in a loop of a function that is called from several places, after divergent work. */
uint stir(uint *state, uint by)
{
	*state = *state * 5 + by;
	if (*state & 8)
		*state ^= by;
	return *state & 15;
}

uint sweep(local uint *ring, uint by, uint rounds)
{
	uint id = get_local_id(0), state = id, sum = 0;

	if (id < 2) {
		sum += stir(&state, by);
		sum += stir(&state, by + 1);
		sum += stir(&state, by + 2);
		sum += stir(&state, by + 3);
		sum += stir(&state, by + 4);
		sum += stir(&state, by + 5);
	}
	for (uint round = 0; round < rounds; round++) {
		ring[id] = sum + id;
		barrier(CLK_LOCAL_MEM_FENCE);
		if (id < 2)
			for (uint i = 0; i < rounds; i++)
				sum += ring[stir(&state, by)];
		barrier(CLK_LOCAL_MEM_FENCE);
		for (uint i = 0; i < rounds; i++)
			sum += ring[stir(&state, by)];
		barrier(CLK_LOCAL_MEM_FENCE);
	}
	return sum;
}

kernel void k(global uint *out, int n)
{
	local uint ring[16];
	uint rounds = n / 4, sum;

	if (n == 1)
		sum = sweep(ring, 3, rounds);
	else if (n == 2)
		sum = sweep(ring, 5, rounds);
	else
		sum = sweep(ring, 7, rounds);
	out[get_global_id(0)] = sum;
}
