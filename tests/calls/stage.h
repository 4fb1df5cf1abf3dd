/* What the scenes of scene.c stand on. Any failure ends the program. */
#pragma once

#define GL_GLEXT_PROTOTYPES
#include <EGL/egl.h>
#include <GL/gl.h>
#include <GL/glext.h>
#include <stdio.h>

#include "util/util.h"

#define STAGE_SIZE 256

#define CHECK(condition) ((condition) ? (void)0 : stage_fail(#condition, __LINE__))

struct stage {
	EGLDisplay display;
	EGLContext context;
	EGLSurface surface;
};

_Noreturn void
stage_fail(const char *what, int line);

/* Makes a context with a surface, and makes it current. */
struct stage
stage_open(EGLenum api, EGLContext shared_with);
void
stage_swap(const struct stage *stage);
void
stage_close(const struct stage *stage);

struct stage_scene {
	const char *name;
	void (*play)(void);
};

/* Plays the scene of that name on a new stage, and returns the program's exit status. */
int
stage_play(struct stage *stage, const struct stage_scene *scenes, size_t count, const char *name);

/* A program whose three vertices cover the viewport. Its fragments loop @rounds times. */
GLuint
stage_link(int rounds);
GLuint
stage_link_into(GLuint program, int rounds);
GLuint
stage_link_compute(void);
GLuint
stage_make_texture(const char *label, int size);
