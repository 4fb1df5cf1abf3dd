/* Reports the result of each check, and opens the GPU that they are about. */
#include "analysis/output.h"
#include "cli/doctor/doctor.h"
#include "perfquery/oa/claim.h"

static const char *const verdict_names[VERDICTS] = { "ok", "locked", "absent", "asleep", "failed" };

void
doctor_say(struct doctor *doctor, const char *check, enum verdict verdict, const char *format, ...)
{
	char fact[1200];
	va_list args;
	int start = snprintf(fact, sizeof(fact), "%s: ", verdict_names[verdict]);

	va_start(args, format);
	vsnprintf(fact + start, sizeof(fact) - start, format, args);
	va_end(args);
	doctor->counts[verdict]++;
	if (doctor->writer)
		pq_writer_add_fact(doctor->writer, check, fact);
	if (!doctor->sink) {
		printf("%-12s  %-16s  %-6s  ", doctor->gpu_name ? doctor->gpu_name : "", check,
		       verdict_names[verdict]);
		output_terminal_text(stdout, fact + start);
		putchar('\n');
		fflush(stdout); /* if the GPU hangs the machine, the last line says where */
		return;
	}

	const struct cell cells[] = { doctor->gpu_name ? cell_text(doctor->gpu_name)
						       : (struct cell){ CELL_ABSENT },
				      cell_text(check), cell_text(verdict_names[verdict]),
				      cell_text(fact + start) };
	const struct row row = { cells,
				 doctor->device ? pq_device_get_result_flags(doctor->device) : 0 };
	doctor->sink->row(doctor->sink, &row);
}

void
doctor_say_error(struct doctor *doctor, const char *check, int error)
{
	enum verdict verdict = error == -EACCES			       ? VERDICT_LOCKED
			       : error == -ENODEV || error == -ENOTSUP ? VERDICT_ABSENT
								       : VERDICT_FAILED;

	doctor_say(doctor, check, verdict, "%s",
		   doctor->error.message[0] ? doctor->error.message : strerror(-error));
	doctor->error.message[0] = '\0';
}

bool
doctor_open(struct doctor *doctor, const char *name)
{
	int ret = pq_device_open(doctor->context, name, &doctor->device);

	if (ret) {
		doctor_say_error(doctor, "gpu", ret);
		return false;
	}
	pq_oa_claim(doctor->device);

	const struct pq_device_info *info = &doctor->device->info;
	doctor->gpu_name = info->pci_address;
	doctor_say(doctor, "gpu", VERDICT_OK, "%s%s (%s, PCI id 0x%04x) with %u EUs, on %s",
		   info->is_simulated ? "simulated " : "", info->title, info->platform,
		   info->pci_id, info->eu_count, info->kernel_driver);
	return true;
}

void
doctor_close(struct doctor *doctor)
{
	pq_device_close(doctor->device);
	doctor->device = NULL;
	doctor->gpu_name = NULL;
}
