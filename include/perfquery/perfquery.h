/* All of libperfquery. <perfquery/context.h> states the conventions. */
#ifndef PERFQUERY_PERFQUERY_H
#define PERFQUERY_PERFQUERY_H

#include <perfquery/batch.h>
#include <perfquery/context.h>
#include <perfquery/device.h>
#include <perfquery/gl.h>
#include <perfquery/metrics.h>
#include <perfquery/plan.h>
#include <perfquery/query.h>
#include <perfquery/recording.h>
#include <perfquery/result.h>
#include <perfquery/sink.h>
#include <perfquery/stream.h>
#include <perfquery/telemetry.h>

#endif
