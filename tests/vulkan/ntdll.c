/* Like wine's way from a Windows program to a Linux library, this leads an unwinder astray. */
#include "util/util.h"

EXPORT void
dispatch(void (*function)(void));

EXPORT void
dispatch(void (*function)(void))
{
	/* The caller's frame is to be read from address 0. */
	__asm__ volatile(".cfi_escape 0x0f, 2, 0x30, 0x06" ::: "memory");
	function();
	__asm__ volatile("" ::: "memory");
}
