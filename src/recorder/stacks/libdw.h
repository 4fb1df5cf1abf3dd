/* The functions of elfutils, which are loaded when stacks are first wanted. */
#pragma once

#include <dwarf.h>
#include <elfutils/libdwfl.h>

#include "util/on-demand.h"

/* clang-format off */
#define LIBDW_FUNCTIONS(X) \
	X(dwarf_attr) \
	X(dwarf_attr_integrate) \
	X(dwarf_cfi_addrframe) \
	X(dwarf_child) \
	X(dwarf_filesrc) \
	X(dwarf_formaddr) \
	X(dwarf_formref_die) \
	X(dwarf_formstring) \
	X(dwarf_formudata) \
	X(dwarf_frame_cfa) \
	X(dwarf_frame_info) \
	X(dwarf_frame_register) \
	X(dwarf_get_units) \
	X(dwarf_getfuncs) \
	X(dwarf_getsrc_die) \
	X(dwarf_getsrcfiles) \
	X(dwarf_hasattr) \
	X(dwarf_haspc) \
	X(dwarf_lineno) \
	X(dwarf_linesrc) \
	X(dwarf_ranges) \
	X(dwarf_siblingof) \
	X(dwarf_tag) \
	X(dwfl_addrmodule) \
	X(dwfl_attach_state) \
	X(dwfl_begin) \
	X(dwfl_end) \
	X(dwfl_frame_pc) \
	X(dwfl_getthread_frames) \
	X(dwfl_getmodules) \
	X(dwfl_linux_proc_report) \
	X(dwfl_module_addrinfo) \
	X(dwfl_module_eh_cfi) \
	X(dwfl_module_getdwarf) \
	X(dwfl_module_getelf) \
	X(dwfl_module_getsym_info) \
	X(dwfl_module_getsymtab) \
	X(dwfl_report_elf) \
	X(dwfl_report_end) \
	X(dwfl_standard_find_debuginfo) \
	X(dwfl_thread_state_register_pc) \
	X(dwfl_thread_state_registers) \
	X(elf_memory) \
	X(gelf_getphdr)
/* clang-format on */

extern struct libdw_functions {
	LIBDW_FUNCTIONS(ON_DEMAND_MEMBER)
} libdw;
