/*
 * usage: problems PROBLEM edit FRAME_MS SECONDS EDIT...
 *        problems PROBLEM play FRAME_MS SECONDS BASE AMOUNT
 * A frame has some ordinary shading, and then a problem, which is the shader "problem": shader,
 * texture, overdraw, or idle, where the program's own work hides the GPU's. Two frames are in
 * flight, as in a swap chain.
 *
 * `edit` sizes the two parts to 40 % and 60 % of FRAME_MS, and prints those sizes for `play`. It
 * then takes turns between the program as it is and with each EDIT, and prints the median gain of
 * each in percent, and last the frame time in milliseconds.
 */
#include <math.h>

#include "stage.h"

#define TARGET_SIDE 1024
#define TEXTURE_SIDE 2048
#define DRAWS 8
#define MOST_LAYERS 20000
#define TURN_NS (100 * NS_PER_MS)
#define MOST_TURNS 1000

static const char arithmetic[] = "vec4 v = gl_FragCoord; for (int i = 0; i < 16; i++) v = "
				 "sin(v.yzwx) + v; color = fract(v);";
static const char texturing[] =
	"color = vec4(0); for (int i = 0; i < 8; i++)\n"
	"color += 0.125 * texture(noisy, gl_FragCoord.xy * vec2(0.0037, 0.00051) + 0.11 * i);";
static const char plain[] = "color = vec4(0.2, 0.4, 0.6, 0.5);";

static struct {
	struct stage stage;
	GLuint base, problem, mended, large_texture, small_texture;
	double base_amount, amount; /* in whole targets */
	uint64_t spin_ns;
	GLsync fence;
} scene;

static GLuint
link_shader(const char *label, const char *body)
{
	char fragment[512];
	const char *sources[] = {
		"#version 330\nvoid main() {\n"
		"  gl_Position = vec4(gl_VertexID == 1 ? 3 : -1, gl_VertexID == 2 ? 3 : -1, 0, "
		"1);\n}\n",
		fragment,
	};
	GLuint program = glCreateProgram();
	GLint is_linked = 0;

	snprintf(fragment, sizeof(fragment),
		 "#version 330\n// %s\nuniform sampler2D noisy;\nout vec4 color;\nvoid main() { %s "
		 "}\n",
		 label, body);
	for (size_t i = 0; i < ARRAY_SIZE(sources); i++) {
		GLuint shader = glCreateShader(i ? GL_FRAGMENT_SHADER : GL_VERTEX_SHADER);

		glShaderSource(shader, 1, &sources[i], NULL);
		glCompileShader(shader);
		glAttachShader(program, shader);
		glDeleteShader(shader);
	}
	glLinkProgram(program);
	glGetProgramiv(program, GL_LINK_STATUS, &is_linked);
	CHECK(is_linked);
	glObjectLabel(GL_PROGRAM, program, -1, label);
	return program;
}

static GLuint
make_noise(int side, GLint filter)
{
	size_t count = (size_t)side * side;
	uint32_t *texels = calloc(count, sizeof(*texels)), state = 1;
	GLuint texture = stage_make_texture("noise", side);

	CHECK(texels);
	for (size_t i = 0; i < count; i++)
		texels[i] = state = state * 1664525 + 1013904223;
	glTexSubImage2D(GL_TEXTURE_2D, 0, 0, 0, side, side, GL_RGBA, GL_UNSIGNED_BYTE, texels);
	glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, filter);
	glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MAG_FILTER, filter);
	free(texels);
	return texture;
}

/* Blending keeps a driver from dropping layers that later ones cover. */
static void
set_up(const char *problem)
{
	bool has_texture = strcmp(problem, "texture") == 0;
	GLuint array, framebuffer;

	scene.stage = stage_open(EGL_OPENGL_API, EGL_NO_CONTEXT);
	glGenVertexArrays(1, &array);
	glBindVertexArray(array);
	glGenFramebuffers(1, &framebuffer);
	glBindFramebuffer(GL_FRAMEBUFFER, framebuffer);
	glFramebufferTexture(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0,
			     stage_make_texture("target", TARGET_SIDE), 0);
	CHECK(glCheckFramebufferStatus(GL_FRAMEBUFFER) == GL_FRAMEBUFFER_COMPLETE);
	glBlendFunc(GL_SRC_ALPHA, GL_ONE_MINUS_SRC_ALPHA);
	scene.base = link_shader("base", arithmetic);
	scene.mended = link_shader("mended", plain);
	scene.problem = link_shader("problem", has_texture			  ? texturing
					       : strcmp(problem, "overdraw") == 0 ? plain
										  : arithmetic);
	scene.large_texture = make_noise(has_texture ? TEXTURE_SIDE : 4, GL_LINEAR);
	scene.small_texture = make_noise(4, GL_NEAREST);
}

static void
draw_layers(GLuint program, double amount)
{
	int instances = (int)fmax(ceil(amount / DRAWS), 1), layers = DRAWS * instances;
	int side = (int)fmin(TARGET_SIDE * sqrt(amount / layers) + 1, TARGET_SIDE);

	glViewport(0, 0, side, side);
	glUseProgram(program);
	for (int i = 0; amount > 0 && i < DRAWS; i++)
		glDrawArraysInstanced(GL_TRIANGLES, 0, 3, instances);
}

static void
draw_frame(const char *edit)
{
	uint64_t start_ns = monotonic_ns();

	glEnable(GL_BLEND);
	draw_layers(scene.base, scene.base_amount);
	if (strcmp(edit, "no-blend") == 0)
		glDisable(GL_BLEND);
	glBindTexture(GL_TEXTURE_2D,
		      strcmp(edit, "small-textures") ? scene.large_texture : scene.small_texture);
	if (strcmp(edit, "skip") != 0)
		draw_layers(strcmp(edit, "flat-shader") ? scene.problem : scene.mended,
			    scene.amount);

	GLsync fence = glFenceSync(GL_SYNC_GPU_COMMANDS_COMPLETE, 0);
	glFlush();
	while (monotonic_ns() - start_ns < scene.spin_ns)
		continue;
	if (scene.fence)
		glClientWaitSync(scene.fence, 0, GL_TIMEOUT_IGNORED);
	glDeleteSync(scene.fence);
	scene.fence = fence;
	stage_swap(&scene.stage);
}

/* The mean frame, once the queue is full. */
static double
play(const char *edit, uint64_t length_ns)
{
	int count = 0;

	for (int i = 0; i < 3; i++)
		draw_frame(edit);

	uint64_t start_ns = monotonic_ns();
	for (; count < 4 || monotonic_ns() - start_ns < length_ns; count++)
		draw_frame(edit);
	return (double)(monotonic_ns() - start_ns) / count;
}

/* With the other part at 0. */
static double
calibrate(double *amount, double wanted_ns)
{
	*amount = 0.01;
	for (int i = 0; i < 8; i++)
		*amount = fmin(*amount * fmin(wanted_ns / play("", 0), 8), MOST_LAYERS);

	double found = *amount;
	*amount = 0;
	return found;
}

static int
compare_doubles(const void *left, const void *right)
{
	return ORDER(*(const double *)left, *(const double *)right);
}

static double
get_median(double *values, size_t count)
{
	qsort(values, count, sizeof(*values), compare_doubles);
	return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

static void
try_edit(const char *edit, uint64_t length_ns)
{
	double gains[MOST_TURNS], before_ns = play("", TURN_NS);
	uint64_t start_ns = monotonic_ns();
	size_t count = 0;

	while (count < MOST_TURNS && (!count || monotonic_ns() - start_ns < length_ns)) {
		double edited_ns = play(edit, TURN_NS), after_ns = play("", TURN_NS);

		gains[count++] = 100 * (1 - 2 * edited_ns / (before_ns + after_ns));
		before_ns = after_ns;
	}
	printf(" %.2f", get_median(gains, count));
}

int
main(int argc, char **argv)
{
	CHECK(argc >= 6);

	bool edits = strcmp(argv[2], "edit") == 0;
	double frame_ns = strtod(argv[3], NULL) * NS_PER_MS;
	uint64_t length_ns = (uint64_t)(strtod(argv[4], NULL) * NS_PER_S);

	CHECK(edits || argc == 7);
	set_up(argv[1]);

	double base_amount =
		edits ? calibrate(&scene.base_amount, 0.4 * frame_ns) : strtod(argv[5], NULL);
	scene.amount = edits ? calibrate(&scene.amount, 0.6 * frame_ns) : strtod(argv[6], NULL);
	scene.base_amount = base_amount;
	scene.spin_ns = strcmp(argv[1], "idle") ? 0 : (uint64_t)(2.5 * frame_ns);
	printf("%.17g %.17g", scene.base_amount, scene.amount);
	for (int i = 5; edits && i < argc; i++)
		try_edit(argv[i], length_ns / (uint64_t)(argc - 5));
	printf(" %.2f\n", play("", edits ? TURN_NS : length_ns) / NS_PER_MS);
	CHECK(glGetError() == GL_NO_ERROR);
	return 0;
}
