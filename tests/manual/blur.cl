/* The kernel of the manual's commands, which name its lines 12 and 20 to 24. */
kernel void blur(global uint *out, int n)
{
	size_t id = get_global_id(0);
	uint sum = 0, weight = 0;

	/* Each work-item makes up its own neighbours. */
	for (int i = -n; i <= n; i++) {
		uint distance = abs(i);
		uint neighbour = id + distance;

		sum += neighbour * (n - distance);
		weight += n - distance;
	}

	/*
	 * Rounds to the nearest, and keeps the result
	 * within one byte.
	 */
	sum += weight / 2;
	sum /= weight;
	if (sum > 255)
		sum = 255;
	out[id] = sum;
}
