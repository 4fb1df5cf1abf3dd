/* The ledger: what truly happened, one JSON object a line. docs/simulator.md lists the events. */
#pragma once

#include "sim/gpu/gpu.h"

/* @format gives the event's own members, such as "\"id\": %d". */
PRINTF_LIKE(3)
void
sim_ledger_event(const struct sim_gpu *gpu, const char *event, const char *format, ...);

/* Something that would hang, be skipped or give wrong data on hardware. It fails the run. */
PRINTF_LIKE(4)
void
sim_ledger_fault(const struct sim_gpu *gpu, pid_t pid, const char *kind, const char *format, ...);

void
sim_ledger_batch(const struct sim_gpu *gpu, const struct sim_job *job);

void
sim_ledger_snapshot(const struct sim_gpu *gpu, const struct sim_job *job, uint32_t id);

void
sim_ledger_report(const struct sim_gpu *gpu, enum sim_engine_class engine, const char *reason);
