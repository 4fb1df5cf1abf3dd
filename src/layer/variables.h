/* The environment through which a user directs the layer. */
#pragma once

/* Metric XML files, separated by colons. */
#define LAYER_XML_VARIABLE "PERFQUERY_XML"

/* A file to which the layer appends its messages; it never writes to the program's stderr. */
#define LAYER_LOG_VARIABLE "PERFQUERY_LOG"

/* If set, contexts get the Portable set even where there are OA counters. */
#define LAYER_PORTABLE_VARIABLE "PERFQUERY_PORTABLE"
