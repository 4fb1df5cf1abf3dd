/* GL programs for the tests of light frames and of the GPU's timer: calls-light SCENE COUNT */
#include <pthread.h>
#include <unistd.h>

#include "stage.h"

#define HITCH_FRAME 30

static struct stage stage;
static int count;

static GLuint
link_labelled(int rounds, const char *label)
{
	GLuint program = stage_link(rounds);

	glObjectLabel(GL_PROGRAM, program, -1, label);
	return program;
}

static GLuint
make_target(const char *label)
{
	GLuint framebuffer;

	glGenFramebuffers(1, &framebuffer);
	glBindFramebuffer(GL_FRAMEBUFFER, framebuffer);
	glFramebufferTexture2D(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D,
			       stage_make_texture("target", 16), 0);
	glObjectLabel(GL_FRAMEBUFFER, framebuffer, -1, label);
	return framebuffer;
}

static void
draw(GLuint program, int times, int vertices)
{
	glUseProgram(program);
	for (int i = 0; i < times; i++) {
		glLineWidth(1);
		glDrawArrays(GL_TRIANGLES, 0, vertices);
	}
}

static void
end_frame(void)
{
	glFinish();
	stage_swap(&stage);
}

/* 20 draws in one pass, and 10 and 30 in another. One frame has 100 more in the first. */
static void
passes(void)
{
	static const char bytes[100];
	GLuint shadow = make_target("shadow");
	GLuint depth = link_labelled(1, "depth"), sky = link_labelled(2, "sky");
	GLuint ground = link_labelled(3, "ground");

	glViewport(0, 0, 4, 4);
	glBindBuffer(GL_ARRAY_BUFFER, 5);
	glObjectLabel(GL_BUFFER, 5, -1, "bones");
	for (int frame = 0; frame < count; frame++) {
		glBindFramebuffer(GL_FRAMEBUFFER, shadow);
		draw(depth, frame == HITCH_FRAME ? 120 : 20, 3);
		glBindFramebuffer(GL_FRAMEBUFFER, 0);
		glBufferData(GL_ARRAY_BUFFER, sizeof(bytes), bytes, GL_STREAM_DRAW);
		draw(sky, 10, 3);
		glPushDebugGroup(GL_DEBUG_SOURCE_APPLICATION, 0, -1, "terrain");
		draw(ground, 30, 3);
		glPopDebugGroup();
		end_frame();
	}
}

/* More changes of shader than a light frame can time. One has thrice the vertices of the other. */
static void
mixed(void)
{
	GLuint small = link_labelled(1, "small"), large = link_labelled(2, "large");

	for (int frame = 0; frame < count; frame++) {
		for (int i = 0; i < 200; i++) {
			draw(small, 1, 3000);
			draw(large, 1, 9000);
		}
		end_frame();
	}
}

/* A long row of draws. */
static void
row(void)
{
	GLuint program = stage_link(1);

	glViewport(0, 0, 1, 1);
	for (int frame = 0; frame < count; frame++) {
		draw(program, 1000, 3);
		end_frame();
	}
}

/* The driver fills a batch now and then, and the GPU is done with it long before the next. */
static void
pauses(void)
{
	GLuint program = stage_link(1);

	for (int frame = 0; frame < count; frame++) {
		for (int i = 0; i < 40; i++) {
			draw(program, 400, 3); /* in all, several batches of any driver */
			usleep(2000);
		}
		end_frame();
	}
}

static void
heavy(void)
{
	GLuint program = stage_link(200);

	for (int frame = 0; frame < count; frame++) {
		draw(program, 1, 3);
		end_frame();
	}
}

/* A small upload waits for the draw to its texture. */
static void
stall(void)
{
	static const char texel[4];
	GLuint program = stage_link(200);

	make_target("busy");
	glFramebufferTexture2D(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D,
			       stage_make_texture("in use", STAGE_SIZE), 0);
	for (int frame = 0; frame < count; frame++) {
		draw(program, 1, 3);
		glTexSubImage2D(GL_TEXTURE_2D, 0, 0, 0, 1, 1, GL_RGBA, GL_UNSIGNED_BYTE, texel);
		end_frame();
	}
}

/* A read-back waits for the draw, after more waits than a light frame ends its runs for. */
static void
late_wait(void)
{
	GLuint program = stage_link(200);
	char pixel[4];

	for (int frame = 0; frame < count; frame++) {
		for (int i = 0; i <= 20; i++) {
			glViewport(0, 0, i < 20 ? 1 : STAGE_SIZE, i < 20 ? 1 : STAGE_SIZE);
			draw(program, 1, 3);
			glReadPixels(0, 0, 1, 1, GL_RGBA, GL_UNSIGNED_BYTE, pixel);
		}
		end_frame();
	}
}

/* One context shows two windows in turns. The second has all the waiting. */
static void
windows(void)
{
	struct stage second = stage_open(EGL_OPENGL_API, EGL_NO_CONTEXT);

	second.context = stage.context;
	for (int i = 0; i < 2 * count; i++) {
		const struct stage *shown = i % 2 ? &second : &stage;

		CHECK(eglMakeCurrent(shown->display, shown->surface, shown->surface,
				     shown->context));
		glClear(GL_COLOR_BUFFER_BIT);
		usleep(i % 2 * 5000);
		stage_swap(shown);
	}
}

static void *
load(void *unused)
{
	const struct stage own = stage_open(EGL_OPENGL_API, stage.context);

	draw(0, 500, 0);
	glFinish();
	stage_close(&own);
	return NULL;
}

/* A second thread makes its calls in a light frame, and ends. */
static void
loader(void)
{
	pthread_t thread;

	for (int frame = 0; frame < count; frame++) {
		if (frame == 1)
			CHECK(!pthread_create(&thread, NULL, load, NULL) &&
			      !pthread_join(thread, NULL));
		glClear(GL_COLOR_BUFFER_BIT);
		end_frame();
	}
}

int
main(int argc, char **argv)
{
	static const struct stage_scene scenes[] = {
		{ "passes", passes },	{ "mixed", mixed }, { "row", row },
		{ "pauses", pauses },	{ "heavy", heavy }, { "loader", loader },
		{ "windows", windows }, { "stall", stall }, { "late-wait", late_wait },
	};

	CHECK(argc == 3);
	count = (int)strtol(argv[2], NULL, 10);
	return stage_play(&stage, scenes, ARRAY_SIZE(scenes), argv[1]);
}
