#version 450
layout(local_size_x = 64) in;
layout(constant_id = 0) const int rounds = 1;
layout(binding = 0) buffer Numbers { uint numbers[]; };

void main()
{
	uint number = numbers[gl_GlobalInvocationID.x];

	for (int i = 0; i < rounds; i++)
		number = number * 1664525u + gl_GlobalInvocationID.x;
	numbers[gl_GlobalInvocationID.x] = number;
}
