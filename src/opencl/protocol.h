/* What the OpenCL layer tells the recorder. */
#pragma once

/* They are empty, travel in the spool, and never reach a recording. */
enum launch_message_type {
	LAUNCH_ENQUEUEING = 0x201c0, /* a PQ_RECORD_KERNEL_LAUNCH is due */
	LAUNCH_REFUSED,		     /* it is not: the driver did not take the launch */
};
