#version 450
// The instance's square, in a grid of them.
layout(push_constant) uniform Grid { int columns; };

void main()
{
	ivec2 cell = ivec2(gl_InstanceIndex % columns, gl_InstanceIndex / columns % columns);
	vec2 corner = vec2(cell + ivec2(gl_VertexIndex & 1, gl_VertexIndex >> 1));

	gl_Position = vec4(corner * 2.0 / float(columns) - 1.0, 0.0, 1.0);
}
