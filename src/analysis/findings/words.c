/* Says what each bottleneck is, what shows it, and what to do. */
#include "analysis/findings/words.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>

#include "analysis/output.h"

#define LABEL_BYTES 48

#define TIME(ns) phrase_of_time(ns).text
#define COUNT(count, singular) phrase_of_count(count, singular).text

struct phrase
phrase_of(const char *format, ...)
{
	struct phrase phrase;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(phrase.text, sizeof(phrase.text), format, arguments);
	va_end(arguments);
	return phrase;
}

static struct phrase
phrase_of_number(double number, const char *unit)
{
	struct phrase phrase;

	output_format_cell(&cell_uint((uint64_t)fmin(fmax(0, number + 0.5), 1e19)), unit,
			   phrase.text, sizeof(phrase.text));
	return phrase;
}

struct phrase
phrase_of_time(double ns)
{
	return phrase_of_number(ns, "ns");
}

struct phrase
phrase_of_count(double count, const char *singular)
{
	if (count > 0 && count < 0.95)
		return phrase_of("%.2g %ss", count, singular);
	return phrase_of("%s %s%s", phrase_of_number(count, NULL).text, singular,
			 round(count) == 1 ? "" : "s");
}

struct phrase
phrase_of_rate(double frame_ns)
{
	double rate = NS_PER_S / fmax(1, frame_ns);

	return phrase_of("%.*f frames/s", rate < 100, rate);
}

const char *
topic_get_name(enum topic topic)
{
	static const char *const names[TOPIC_COUNT] = {
		[TOPIC_PASS] = "gpu",	    [TOPIC_VERTICES] = "gpu",
		[TOPIC_MIPMAPS] = "gpu",    [TOPIC_COPY] = "gpu",
		[TOPIC_UPLOAD] = "upload",  [TOPIC_COMPILE] = "compile",
		[TOPIC_SYNC] = "sync",	    [TOPIC_SMALL_DRAWS] = "driver",
		[TOPIC_DRIVER] = "driver",  [TOPIC_SWAP] = "driver",
		[TOPIC_VSYNC] = "vsync",    [TOPIC_PROGRAM] = "program",
		[TOPIC_ASLEEP] = "program",
	};

	return names[topic];
}

static const char *
get_api(const struct bottlenecks *bottlenecks)
{
	return bottlenecks->is_vulkan ? "Vulkan" : "GL";
}

static struct phrase
quote(const char *noun, const char *label)
{
	size_t length = strnlen(label, LABEL_BYTES);

	while (length && (label[length] & 0xc0) == 0x80)
		length--;
	return phrase_of("%s \"%.*s%s\"", noun, (int)length, label, label[length] ? "..." : "");
}

static struct phrase
name_scope(const char *path)
{
	char text[FRAME_SCOPE_BYTES];

	return phrase_of("%s", frame_scope_describe(path, text));
}

static struct phrase
name_object(const struct frame_cost *what)
{
	const char *noun = what->kind == PQ_CALL_BUFFER_UPLOAD ? "buffer" : "texture";

	if (what->label)
		return quote(noun, what->label);
	if (!what->object && what->function && strncmp(what->function, "vk", 2) == 0)
		return phrase_of("various %ss", noun);
	return what->object ? phrase_of("%s %" PRIu32, noun, what->object)
			    : phrase_of("the default %s", noun);
}

/* A shader, or else the function. */
static struct phrase
name_work(const struct frame_cost *what)
{
	if (!call_kind_is_shaded(what->kind))
		return phrase_of("%s", what->function);
	if (what->label)
		return quote("shader", what->label);
	return what->shader ? phrase_of("shader %08" PRIx64, what->shader >> 32)
			    : phrase_of("fixed-function drawing");
}

static struct phrase
name_call(const struct frame_cost *what)
{
	if (what->object)
		return phrase_of("%s on %s", what->function, name_object(what).text);
	return what->shader ? phrase_of("%s with %s", what->function, name_work(what).text)
			    : phrase_of("%s", what->function);
}

static struct phrase
name_pass(const struct frame_cost *what)
{
	struct phrase phrase;

	if (what->pass_label)
		return quote("pass", what->pass_label);
	frame_cost_describe_pass(what, phrase.text, sizeof(phrase.text));
	return phrase;
}

struct phrase
bottleneck_get_pass(const struct bottleneck *bottleneck)
{
	const struct frame_cost *what = &bottleneck->sum.what;

	if (!what->is_in_pass)
		return (struct phrase){ "" };
	if (what->pass_label)
		return phrase_of("%s", what->pass_label);
	if (what->framebuffer)
		return phrase_of("framebuffer %" PRIu32, what->framebuffer);
	return phrase_of(what->kind == PQ_CALL_DISPATCH ? "dispatches" : "window");
}

static struct phrase
name_gpu_work(const struct bottleneck *bottleneck)
{
	const struct frame_cost *what = &bottleneck->sum.what;

	return bottleneck->is_whole_pass
		       ? name_pass(what)
		       : phrase_of("%s in %s", name_work(what).text, name_pass(what).text);
}

/* With the others, if they are of any weight. */
static struct phrase
name_objects(const struct bottleneck *bottleneck)
{
	bool has_others = bottleneck->is_stutter
				  ? bottleneck->part_count > 1
				  : bottleneck->costliest->lost_ns < 0.9 * bottleneck->sum.lost_ns;

	return phrase_of("%s%s", name_object(&bottleneck->sum.what).text,
			 has_others ? " and others" : "");
}

/* The costliest parts from the one at @first on. */
static struct phrase
list_parts(const struct bottleneck *bottleneck, size_t first, const char *opening)
{
	struct phrase list = { "" };
	bool is_pass = bottleneck->topic == TOPIC_PASS;

	for (size_t i = first; i < MIN(bottleneck->part_count, BOTTLENECK_PARTS); i++) {
		const struct part *part = &bottleneck->costliest[i];

		if (bottleneck->part_count == 1 ||
		    bottleneck->costliest[MAX(i, 1)].lost_ns < bottleneck->sum.lost_ns / 50)
			break;
		list = phrase_of("%s%s%s %s", list.text, i == first ? opening : ", ",
				 (is_pass ? name_work : name_call)(&part->what).text,
				 TIME(is_pass ? part->gpu_ns : fmax(part->cpu_ns, part->lost_ns)));
	}
	return *list.text ? phrase_of("%s.", list.text) : list;
}

static const char *
advise_on_pass(const struct bottleneck *bottleneck)
{
	const struct frame_cost *what = &bottleneck->sum.what;

	if (what->kind == PQ_CALL_DISPATCH)
		return "Dispatch fewer work groups, or give each less to compute and to read.";
	if (bottleneck->is_whole_pass)
		return "Give the pass a smaller target, draw less in it, or run it less often.";
	if (what->kind != PQ_CALL_DRAW)
		return "Use a smaller target or fewer samples, or leave the call out where every "
		       "pixel is drawn anyway.";
	return what->shader
		       ? "Halve the target's size. If that helps, simplify the fragment shader "
			 "or cut overdraw; if not, draw fewer vertices."
		       : "Halve the target's size. If that helps, cut overdraw, blending and "
			 "texture filtering; if not, draw fewer vertices.";
}

static const char *
advise_on_sync(const struct frame_cost *what)
{
	if (what->kind != PQ_CALL_WAIT)
		return "The GPU still uses the object. Take turns among two or three, or orphan it "
		       "before writing.";
	if (strstr(what->function, "Query"))
		return "Ask for the result a frame or two later, once GL_QUERY_RESULT_AVAILABLE is "
		       "true.";
	if (strstr(what->function, "WaitSync"))
		return "Wait for the fence of an earlier frame, so that CPU and GPU work at once.";
	if (strstr(what->function, "Finish") || strstr(what->function, "Wait"))
		return "Remove the call, so that CPU and GPU work at once. To limit latency, wait "
		       "for a fence of the frame before.";
	return "Read less, or read into a buffer object and map that a frame or two later.";
}

static const char *
advise_on_driver(const struct bottleneck *bottleneck)
{
	const struct frame_cost *what = &bottleneck->sum.what;

	if (bottleneck->is_stutter && call_kind_is_shaded(what->kind))
		return "The driver may be compiling the shader for a new state. Draw once in that "
		       "state while loading.";
	if (what->kind == PQ_CALL_CLEAR && what->is_in_pass && !what->framebuffer)
		return "A frame's first clear waits for the window system's buffer. Try "
		       "vblank_mode=0, or full screen.";
	if (strcmp(what->function, "glFlush") == 0)
		return "Each flush submits a batch to the kernel. Leave that to the swap.";
	return "Make that call less often. `report --by function` has every function's time.";
}

static const char *
advise(const struct bottleneck *bottleneck)
{
	const struct frame_cost *what = &bottleneck->sum.what;

	if (*bottleneck->state_advice)
		return bottleneck->state_advice;
	switch (bottleneck->topic) {
	case TOPIC_PASS:
		return bottleneck->is_stutter ? "Spread that work over several frames, or do less."
					      : advise_on_pass(bottleneck);
	case TOPIC_VERTICES:
		return "This renderer shades vertices on the CPU. Draw fewer, by culling or levels "
		       "of detail, or simplify the vertex shader.";
	case TOPIC_MIPMAPS:
		return "Make mipmaps only when the texture has changed, make fewer levels, or "
		       "filter without them.";
	case TOPIC_COPY:
		return "Draw straight into the texture, or copy only what has changed.";
	case TOPIC_UPLOAD:
		return bottleneck->is_stutter
			       ? "Upload while loading, in pieces over several frames, or from "
				 "another thread."
			       : "Upload only what has changed, in few calls and a smaller format; "
				 "or write into a persistently mapped buffer.";
	case TOPIC_COMPILE:
		return "Compile, link and draw once with each shader while loading, and keep it.";
	case TOPIC_SYNC:
		return advise_on_sync(what);
	case TOPIC_SMALL_DRAWS:
		return "Merge draws that share their state, by instancing, multi-draw or one "
		       "vertex buffer; and cull what is not seen.";
	case TOPIC_DRIVER:
		return advise_on_driver(bottleneck);
	case TOPIC_SWAP:
		return "The window system copies the image or holds it back. Try vblank_mode=0, "
		       "a smaller window, or full screen.";
	case TOPIC_VSYNC:
		return "Nothing needs mending. To measure the headroom, run with vblank_mode=0.";
	case TOPIC_ASLEEP:
		return "If it paces itself or waits for input, nothing needs mending. Otherwise "
		       "look for sleeps, locks and file reads.";
	default:
		if (bottleneck->is_stutter && bottleneck->cause->lacks_calls &&
		    bottleneck->example->record.thread_cpu_ns == PQ_CALL_UNKNOWN)
			return "Put more scopes inside that one, or run the program under "
			       "`analyze`, "
			       "which tells work from waits and the driver's calls.";
		return bottleneck->is_stutter && !bottleneck->was_running
			       ? "Look for sleeps, locks and file reads on the thread that draws."
			       : "Profile the program's own code, as with `perf record -g`.";
	}
}

static struct phrase
name_stutter_cause(const struct bottleneck *bottleneck, const char *api)
{
	const struct frame_cost *what = &bottleneck->sum.what;

	switch (bottleneck->topic) {
	case TOPIC_PASS:
		return phrase_of("GPU work: %s", name_gpu_work(bottleneck).text);
	case TOPIC_MIPMAPS:
		return phrase_of("making mipmaps of %s", name_objects(bottleneck).text);
	case TOPIC_UPLOAD:
		if (cost_is_allocation(what))
			return phrase_of("allocating memory");
		return phrase_of("uploading %s", name_objects(bottleneck).text);
	case TOPIC_COMPILE:
		return what->shader ? phrase_of("compiling %s%s", name_work(what).text,
						bottleneck->part_count > 1 ? " and others" : "")
				    : phrase_of("compiling shaders");
	case TOPIC_SYNC:
	case TOPIC_SWAP:
		return phrase_of("waiting in %s", name_call(what).text);
	case TOPIC_PROGRAM:
		if (bottleneck->cause->scope || bottleneck->cause->other_scope)
			return name_scope(bottleneck->cause->scope
						  ? bottleneck->cause->scope
						  : bottleneck->cause->other_scope);
		return bottleneck->was_running ? phrase_of("the program's own code")
					       : phrase_of("the program waiting outside %s", api);
	default:
		return name_call(what);
	}
}

static struct phrase
add_scopes(struct phrase where, const struct frame_cause *cause)
{
	if (cause->lacks_calls)
		where = phrase_of("in %s",
				  cause->scope ? name_scope(cause->scope).text : "no scope");
	else if (cause->scope)
		where = phrase_of("%s, in %s", where.text, name_scope(cause->scope).text);
	return cause->other_scope ? phrase_of("%s, while another thread was in %s", where.text,
					      name_scope(cause->other_scope).text)
				  : where;
}

static void
describe_stutter(const struct bottleneck *bottleneck, const char *api, struct words *words)
{
	const struct part *worst = &bottleneck->sum;
	const struct frame *frame = bottleneck->example;
	struct phrase where = phrase_of("between %s calls", api);

	if (bottleneck->topic == TOPIC_PASS)
		where = phrase_of("on the GPU");
	else if (bottleneck->topic == TOPIC_COMPILE && worst->what.shader)
		where = phrase_of("in compiling and the shader's first draw");
	else if (worst->size_bytes > 0)
		where = phrase_of("in %s, for %s", worst->what.function,
				  phrase_of_number(worst->size_bytes, "bytes").text);
	else if (worst->what.function)
		where = phrase_of("in %s", worst->what.function);
	where = add_scopes(where, bottleneck->cause);
	words->title = phrase_of("%s from %s", COUNT((double)bottleneck->count, "stutter"),
				 name_stutter_cause(bottleneck, api).text);
	words->extent = phrase_of("%s lost", TIME(bottleneck->lost_ns));
	words->evidence =
		phrase_of("Frame %" PRIu32 " took %s, not the usual %s: %s more %s.",
			  frame->record.frame, TIME((double)frame->duration_ns),
			  TIME((double)frame->usual_ns), TIME(worst->lost_ns), where.text);
	if (bottleneck->period)
		words->detail =
			phrase_of("They come every %" PRIu32 " frames.", bottleneck->period);
}

static void
describe_pass(const struct bottleneck *bottleneck, bool is_vulkan, struct words *words)
{
	const struct part *sum = &bottleneck->sum;
	double frame_ns = bottleneck->usual.duration_ns;
	bool is_estimate = sum->what.is_gpu_estimated && !bottleneck->is_whole_pass;
	bool is_of_draws = sum->what.kind == PQ_CALL_DRAW;
	double count =
		is_of_draws && bottleneck->is_whole_pass ? bottleneck->draw_count : sum->count;

	words->title =
		phrase_of("%s: %s", bottleneck->is_limit ? "GPU-bound" : "Waiting for the GPU",
			  name_gpu_work(bottleneck).text);
	words->evidence = phrase_of(
		"It takes the GPU %s%s in %s, %s.", is_estimate ? "about " : "", TIME(sum->gpu_ns),
		COUNT(count, is_of_draws ? "draw" : "call"),
		sum->gpu_ns > frame_ns ? "for each frame, and so keeps it busy"
				       : phrase_of("for each frame of %s", TIME(frame_ns)).text);
	words->detail = bottleneck->is_whole_pass ? list_parts(bottleneck, 0, "Most of all: ")
						  : list_parts(bottleneck, 1, "Also in the pass: ");
	if (!*words->detail.text && !*bottleneck->state && sum->what.shader && !sum->what.label)
		words->detail =
			phrase_of("%s would give it a name here.",
				  is_vulkan ? "vkSetDebugUtilsObjectNameEXT on its pipeline"
					    : "The page has the shader's source. glObjectLabel");
}

static void
describe_program(const struct bottlenecks *bottlenecks, const struct bottleneck *bottleneck,
		 struct words *words)
{
	const struct usual_frame *usual = &bottleneck->usual;
	const char *api = get_api(bottlenecks);

	words->title =
		bottleneck->topic == TOPIC_ASLEEP
			? phrase_of("The program sets its own pace, or waits outside %s", api)
			: phrase_of("The program's own code");
	words->evidence = phrase_of("%s of each frame of %s pass between %s calls.",
				    TIME(usual->program_ns), TIME(usual->duration_ns), api);
	if (!isnan(usual->thread_cpu_ns))
		words->evidence = phrase_of("%s Its thread runs for %s in all.",
					    words->evidence.text, TIME(usual->thread_cpu_ns));
	if (bottlenecks->is_filtered)
		words->detail =
			phrase_of("That includes the %s calls that were not recorded.", api);
	else if (usual->untimed_calls >= 1000)
		words->detail = phrase_of("That includes %s to %s, which were only counted.",
					  COUNT(usual->untimed_calls, "call"), api);
}

static struct phrase
describe_gpu_time(const struct usual_frame *usual)
{
	return isnan(usual->gpu_ns) ? phrase_of("the GPU was not timed")
				    : phrase_of("the GPU works for %s", TIME(usual->gpu_ns));
}

static struct phrase
get_title_of_calls(const struct bottleneck *bottleneck)
{
	const struct frame_cost *what = &bottleneck->sum.what;

	switch (bottleneck->topic) {
	case TOPIC_VERTICES:
		return phrase_of("Too many vertices: %s", name_gpu_work(bottleneck).text);
	case TOPIC_MIPMAPS:
		return phrase_of("Mipmaps of %s are made again and again",
				 name_objects(bottleneck).text);
	case TOPIC_COPY:
		return phrase_of("Copies to %s", name_objects(bottleneck).text);
	case TOPIC_UPLOAD:
		if (cost_is_allocation(what))
			return phrase_of("Memory is allocated while the scene runs");
		return phrase_of("Uploads to %s", name_objects(bottleneck).text);
	case TOPIC_COMPILE:
		return phrase_of("Shaders are compiled while the scene runs");
	case TOPIC_SYNC:
		return phrase_of("The program stalls in %s", name_call(what).text);
	case TOPIC_SWAP:
		return phrase_of("Presenting the frame, in %s", what->function);
	default:
		return phrase_of("The driver's work%s in %s",
				 bottleneck->part_count > 1 ? ", most of all" : "",
				 name_call(what).text);
	}
}

/* The GPU's work remains when nothing waits for it. */
static struct phrase
describe_wait(const struct bottleneck *bottleneck)
{
	const struct usual_frame *usual = &bottleneck->usual;
	struct phrase gpu = describe_gpu_time(usual);
	double gain_ns = usual->duration_ns - usual->gpu_ns;

	return bottleneck->topic == TOPIC_SYNC && gain_ns > 0 && gain_ns < bottleneck->sum.lost_ns
		       ? phrase_of("%s, so not waiting gains at most %s", gpu.text, TIME(gain_ns))
		       : gpu;
}

static void
describe_calls(const struct bottleneck *bottleneck, struct words *words)
{
	const struct part *sum = &bottleneck->sum;
	const struct usual_frame *usual = &bottleneck->usual;
	bool waits = bottleneck->topic == TOPIC_SYNC || bottleneck->topic == TOPIC_SWAP;
	struct phrase calls = phrase_of_count(sum->count, "call");

	if (bottleneck->topic == TOPIC_UPLOAD && !cost_is_allocation(&sum->what))
		calls = phrase_of("%s in %s", phrase_of_number(sum->size_bytes, "bytes").text,
				  calls.text);
	words->title = get_title_of_calls(bottleneck);
	words->evidence = phrase_of("Each frame of %s spends %s%s on %s%s%s.",
				    TIME(usual->duration_ns), sum->is_cpu_estimated ? "about " : "",
				    TIME(fmax(sum->cpu_ns, sum->lost_ns)), calls.text,
				    waits ? "; " : "", waits ? describe_wait(bottleneck).text : "");
	words->detail = list_parts(bottleneck, 0, "Most of all: ");
}

static void
describe_small_draws(const struct bottleneck *bottleneck, struct words *words)
{
	const struct usual_frame *usual = &bottleneck->usual;

	words->title = phrase_of("Too many small draws, most with %s",
				 name_work(&bottleneck->sum.what).text);
	words->evidence = phrase_of("Each frame of %s has %s, which with their state cost %s each.",
				    TIME(usual->duration_ns), COUNT(usual->draws, "draw"),
				    TIME(bottleneck->sum.lost_ns / usual->draws));
	words->detail =
		phrase_of("That shader has %s in %s.", COUNT(bottleneck->costliest->count, "draw"),
			  name_pass(&bottleneck->sum.what).text);
}

static void
describe_vsync(const struct bottleneck *bottleneck, struct words *words)
{
	const struct usual_frame *usual = &bottleneck->usual;

	words->title = phrase_of("The display sets the pace, at %u Hz", usual->refresh_hz);
	words->evidence =
		phrase_of("Each frame of %s waits %s for it; %s.", TIME(usual->duration_ns),
			  TIME(bottleneck->sum.cpu_ns), describe_gpu_time(usual).text);
}

static struct phrase
describe_extent(const struct bottlenecks *bottlenecks, const struct bottleneck *bottleneck)
{
	const struct usual_frame *usual = &bottleneck->usual;

	if (bottlenecks->scene_count == 1)
		return phrase_of("%.0f %% of the frame time", bottleneck->share);
	return phrase_of(
		"%.0f %% of the frame time in scene %" PRIu32 "%s",
		fmin(100, 100 * bottleneck->sum.lost_ns / fmax(usual->duration_ns, usual->gpu_ns)),
		usual->scene->number, bottleneck->scene_count > 1 ? "; also in others" : "");
}

static void
add_state(const struct bottleneck *bottleneck, struct words *words)
{
	if (*bottleneck->state)
		words->evidence = phrase_of("%s %s", words->evidence.text, bottleneck->state);
}

void
bottleneck_describe(const struct bottlenecks *bottlenecks, const struct bottleneck *bottleneck,
		    struct words *words)
{
	const char *advice = bottleneck_advise_on_site(bottleneck);

	if (!advice && bottlenecks->is_vulkan)
		advice = bottleneck_advise_for_vulkan(bottleneck);
	*words = (struct words){ topic_get_name(bottleneck->topic),
				 .advice = advice ? advice : advise(bottleneck) };
	words->site = bottleneck_describe_site(bottleneck);
	if (bottleneck->is_stutter) {
		describe_stutter(bottleneck, get_api(bottlenecks), words);
		add_state(bottleneck, words);
		return;
	}
	if (bottleneck->topic == TOPIC_PASS)
		describe_pass(bottleneck, bottlenecks->is_vulkan, words);
	else if (bottleneck->topic == TOPIC_PROGRAM || bottleneck->topic == TOPIC_ASLEEP)
		describe_program(bottlenecks, bottleneck, words);
	else if (bottleneck->topic == TOPIC_SMALL_DRAWS)
		describe_small_draws(bottleneck, words);
	else if (bottleneck->topic == TOPIC_VSYNC)
		describe_vsync(bottleneck, words);
	else
		describe_calls(bottleneck, words);
	add_state(bottleneck, words);
	words->extent = describe_extent(bottlenecks, bottleneck);
}

struct phrase
bottlenecks_describe_frame(const struct bottlenecks *bottlenecks)
{
	const struct usual_frame *usual = &bottlenecks->usual;

	return phrase_of("Per frame%s: program %s, %s calls %s, waiting %s; GPU %s%s.",
			 bottlenecks->scene_count > 1
				 ? phrase_of(" in scene %" PRIu32, usual->scene->number).text
				 : "",
			 TIME(usual->program_ns), get_api(bottlenecks), TIME(usual->calls_ns),
			 TIME(usual->waiting_ns), usual->is_gpu_least ? "at least " : "",
			 isnan(usual->gpu_ns) ? "not timed" : TIME(usual->gpu_ns));
}

struct phrase
bottlenecks_describe_unexplained(const struct bottlenecks *bottlenecks)
{
	if (!bottlenecks->unexplained_stutters)
		return (struct phrase){ "" };
	return phrase_of(
		"The recording shows no cause for %s; other programs may have had the CPU.",
		COUNT((double)bottlenecks->unexplained_stutters, "stutter"));
}
