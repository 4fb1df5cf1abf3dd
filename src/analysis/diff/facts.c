/* What the recordings say about their runs: whether they can be compared, and what differed. */
#include "analysis/diff/measures.h"

/* With different values, the same name would stand for different things. */
static const struct {
	const char *fact, *what;
} essentials[] = {
	{ "view", "what was recorded" },
	{ "calls", "the functions that were timed" },
	{ "set", "the metric set" },
	{ "scope", "whose work was counted" },
};

static const char *
get_or_none(const struct pq_reader *reader, const char *fact)
{
	const char *value = pq_reader_get_fact(reader, fact);

	return value ? value : "(none)";
}

static int
refuse(const struct comparison *comparison, struct pq_reader *const *pair, const char *what,
       const char *first, const char *second)
{
	char texts[2][128];

	output_format_cell(&cell_text(first), NULL, texts[0], sizeof(texts[0]));
	output_format_cell(&cell_text(second), NULL, texts[1], sizeof(texts[1]));
	return pq_fail(comparison->request->selection.context, -EINVAL,
		       "%s and %s cannot be compared: they differ in %s: %s and %s",
		       pq_reader_get_name(pair[0]), pq_reader_get_name(pair[1]), what, texts[0],
		       texts[1]);
}

static int
check_pair(const struct comparison *comparison, struct pq_reader *const *pair)
{
	const char *kinds[2];

	for (size_t i = 0; i < 2; i++)
		kinds[i] =
			pq_reader_get_flags(pair[i]) & PQ_RESULT_SIMULATED ? "simulated" : "real";
	if (strcmp(kinds[0], kinds[1]) != 0)
		return refuse(comparison, pair, "the kind of GPU", kinds[0], kinds[1]);
	/* Other tools' files have no facts. */
	if (!pq_reader_get_fact(pair[0], "recorder") || !pq_reader_get_fact(pair[1], "recorder"))
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(essentials); i++) {
		const char *first = get_or_none(pair[0], essentials[i].fact),
			   *second = get_or_none(pair[1], essentials[i].fact);

		if (strcmp(first, second) != 0)
			return refuse(comparison, pair, essentials[i].what, first, second);
	}
	return 0;
}

static void
note_differences(struct comparison *comparison, struct pq_reader *const *pair, bool is_within_side)
{
	const char *name, *value;

	for (size_t side = 0; side < 2; side++) {
		for (size_t i = 0; pq_reader_get_fact_at(pair[side], i, &name, &value); i++) {
			const char *other = pq_reader_get_fact(pair[!side], name);

			if (strcmp(name, "date") == 0 || view_is_missing_fact(name) ||
			    (other && (side || strcmp(other, value) == 0)))
				continue;
			if (is_within_side)
				comparison_note(comparison, "warnings[]",
						"%s and %s are on one side, but differ in %s",
						pq_reader_get_name(pair[0]),
						pq_reader_get_name(pair[1]), name);
			else
				comparison_note(comparison, "differences[]", "%s: %s -> %s", name,
						get_or_none(pair[0], name),
						get_or_none(pair[1], name));
		}
	}
}

static void
note_device(struct comparison *comparison, const struct pq_reader *reader)
{
	struct table_device device;

	if (!view_get_device(reader, &device))
		return;
	device.platform = comparison_keep(comparison, device.platform);
	comparison->failed |= !array_push(&comparison->devices, device);
}

/* When the runs of a side began. Dates are in UTC, and sort as text. */
struct sitting {
	const char *first, *last;
};

static void
note_date(struct comparison *comparison, const struct pq_reader *reader, struct sitting *sitting)
{
	const char *date = comparison_keep(comparison, pq_reader_get_fact(reader, "date"));

	if (!sitting->first || strcmp(date, sitting->first) < 0)
		sitting->first = date;
	if (!sitting->last || strcmp(date, sitting->last) > 0)
		sitting->last = date;
}

/* Dates are whole seconds, so the last run of one may share its date with the other's first. */
static bool
precedes(const struct sitting *earlier, const struct sitting *later)
{
	return strcmp(earlier->last, later->first) <= 0 && strcmp(earlier->first, later->last) < 0;
}

/* What a run has been seen to hold. */
struct contents {
	bool has_frames, has_counters;
};

static int
note_record(void *state, const struct pq_record *record)
{
	struct contents *contents = ((struct visitor *)state)->user;

	contents->has_frames |= record->type == PQ_RECORD_FRAME;
	contents->has_counters |= record->type == PQ_RECORD_CALL_COUNTERS;
	return 0;
}

int
diff_compare_facts(struct comparison *comparison, const char **default_view)
{
	size_t first_after = comparison->request->counts[DIFF_BEFORE];
	static const struct view only_reading = { .record = note_record };
	struct view_request requests[3];
	struct loop loops[3] = { 0 }; /* of each side's first run, and of any other */
	struct sitting sittings[2] = { { NULL } };
	const char *missing;
	int ret = 0;

	comparison->has_frames = true;
	for (size_t run = 0; !ret && run < comparison->run_count; run++) {
		size_t side = run >= first_after, at = !run || run == first_after ? side : 2;
		struct contents contents = { false };

		loop_release(&loops[at]);
		requests[at] = comparison_get_request(comparison, run);
		loops[at] = (struct loop){ &requests[at] };
		loop_add(&loops[at], (struct visitor){ &only_reading, .user = &contents });
		ret = loop_finish(&loops[at]);
		if (ret)
			break;

		struct pq_reader *pair[2] = { loops[at == 2 ? side : 0].model.reader,
					      loops[at].model.reader };
		comparison->flags |= pq_reader_get_flags(pair[1]);
		comparison->run = run;
		comparison->has_frames &= contents.has_frames;
		comparison->has_frame_counters |= contents.has_frames && contents.has_counters;
		for (size_t i = 0; (missing = view_next_missing(pair[1], &i));)
			comparison_note_missing(comparison, missing);
		note_date(comparison, pair[1], &sittings[side]);
		if (run) {
			ret = check_pair(comparison, pair);
			note_differences(comparison, pair, run != first_after);
		}
		if (at == side)
			note_device(comparison, pair[1]);
	}
	if (!ret && sittings[0].first && sittings[1].first) {
		*default_view = comparison_keep(comparison,
						pq_reader_get_fact(loops[0].model.reader, "view"));
		comparison->may_have_drifted = !comparison->request->is_in_rounds &&
					       (precedes(&sittings[0], &sittings[1]) ||
						precedes(&sittings[1], &sittings[0]));
	}
	for (size_t i = 0; i < ARRAY_SIZE(loops); i++)
		loop_release(&loops[i]);
	return ret;
}
