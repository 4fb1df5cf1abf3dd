#version 450
layout(constant_id = 0) const int rounds = 1;
layout(location = 0) out vec4 color;

void main()
{
	vec4 v = gl_FragCoord;

	for (int i = 0; i < rounds; i++)
		v = sin(v.yzwx) + v;
	color = fract(v);
}
