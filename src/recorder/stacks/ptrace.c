/*
 * The kernel resumes most system calls after a stop. The thread was running a moment ago, so one
 * that it does not resume has only just begun: those that fail with EINTR are made to start again,
 * and those that have moved a part of their data are made to move the rest.
 */
#include "recorder/stacks/ptrace.h"

#include <errno.h>
#include <linux/major.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include "perfquery/sysfs.h"

/* The kernel's own: start again, the latter unless a handler runs. */
#define ERESTARTSYS 512
#define ERESTARTNOHAND 514

#define SYSCALL_INSTRUCTION_BYTES 2
#define SYSCALL_STOP (SIGTRAP | 0x80)
#define INTERRUPT_STOP (SIGTRAP | PTRACE_EVENT_STOP << 8)
#define CODE_SEGMENT_64 0x33

struct tracee {
	pid_t pid, tid;
	int stop; /* its signal and event, as wait() tells them; 0 once it is gone */
};

static long
request(const struct tracee *tracee, enum __ptrace_request what, uintptr_t data)
{
	return ptrace(what, tracee->tid, NULL, data);
}

static uint64_t
read_status(const struct tracee *tracee, const char *name, int base)
{
	char path[64], value[32] = "";

	snprintf(path, sizeof(path), "/proc/%d/task/%d/status", tracee->pid, tracee->tid);
	pq_sysfs_find_line(path, name, value, sizeof(value));
	return strtoull(value, NULL, base);
}

/* The end of a child of ours is for the recorder to collect. Any other goes on to its parent. */
static void
wait_for_stop(struct tracee *tracee)
{
	const int whose = __WALL | __WNOTHREAD;
	siginfo_t info = { 0 };

	tracee->stop = 0;
	if (TEMP_FAILURE_RETRY(waitid(P_ALL, 0, &info, WSTOPPED | WEXITED | WNOWAIT | whose)))
		return;
	tracee->tid = info.si_pid;
	if (info.si_code == CLD_TRAPPED)
		tracee->stop = info.si_status;
	else if (tracee->tid != tracee->pid ||
		 read_status(tracee, "PPid:", 10) != (uint64_t)getpid())
		waitid(P_PID, (id_t)tracee->tid, &info, WEXITED | WNOHANG | whose);
}

static bool
is_signal_stop(const struct tracee *tracee)
{
	return tracee->stop > 0 && tracee->stop < NSIG;
}

/* Such a signal would not have woken a thread that is not traced. */
static bool
is_for_ignored_signal(const struct tracee *tracee)
{
	int number = tracee->stop;

	if (!is_signal_stop(tracee))
		return false;
	if (number == SIGCHLD || number == SIGWINCH || number == SIGURG)
		return !(read_status(tracee, "SigCgt:", 16) >> (number - 1) & 1);
	return read_status(tracee, "SigIgn:", 16) >> (number - 1) & 1;
}

static bool
run_to_next_stop(struct tracee *tracee)
{
	if (request(tracee, PTRACE_SYSCALL, 0))
		return false;
	wait_for_stop(tracee);
	return tracee->stop == SYSCALL_STOP;
}

/* Returns its result, or -EINTR if the program has a signal to take first. */
static long
make_call(struct tracee *tracee, struct user_regs_struct call)
{
	struct user_regs_struct after;

	call.rip -= SYSCALL_INSTRUCTION_BYTES;
	call.rax = call.orig_rax;
	call.orig_rax = (uint64_t)-1;
	while (!request(tracee, PTRACE_SETREGS, (uintptr_t)&call)) {
		bool has_entered = run_to_next_stop(tracee);

		if (!has_entered && is_for_ignored_signal(tracee))
			continue;
		if (!has_entered || !run_to_next_stop(tracee) ||
		    request(tracee, PTRACE_GETREGS, (uintptr_t)&after))
			break;
		if ((long)after.rax != -EINTR && (long)after.rax > -ERESTARTSYS)
			return (long)after.rax;
	}
	return -EINTR;
}

static bool
is_terminal(dev_t device)
{
	return major(device) == TTY_MAJOR || major(device) == TTYAUX_MAJOR ||
	       major(device) - UNIX98_PTY_SLAVE_MAJOR < UNIX98_PTY_MAJOR_COUNT;
}

static bool
is_stream_socket(const struct tracee *tracee, int fd)
{
	int process = (int)syscall(SYS_pidfd_open, tracee->pid, 0), type = 0;
	int socket = process < 0 ? -1 : (int)syscall(SYS_pidfd_getfd, process, fd, 0);

	if (socket >= 0) {
		getsockopt(socket, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){ sizeof(type) });
		close(socket);
	}
	if (process >= 0)
		close(process);
	return type == SOCK_STREAM;
}

/* Whether, left alone, the call would have gone on until all its data was moved. */
static bool
moves_all(const struct tracee *tracee, const struct user_regs_struct *call)
{
	struct stat file;
	char path[64];

	switch (call->orig_rax) {
	case SYS_getrandom:
	case SYS_sendto:
	case SYS_sendmsg:
		return true;
	case SYS_recvfrom:
		return (call->r10 & (MSG_WAITALL | MSG_PEEK)) == MSG_WAITALL &&
		       is_stream_socket(tracee, (int)call->rdi);
	case SYS_read:
	case SYS_write:
	case SYS_writev:
		snprintf(path, sizeof(path), "/proc/%d/fd/%d", tracee->tid, (int)call->rdi);
		if (stat(path, &file))
			return false;
		return call->orig_rax == SYS_read
			       ? S_ISCHR(file.st_mode) && major(file.st_rdev) == MEM_MAJOR
			       : S_ISFIFO(file.st_mode) || S_ISSOCK(file.st_mode) ||
					 (S_ISCHR(file.st_mode) && is_terminal(file.st_rdev));
	default:
		return false;
	}
}

/* The call that moves the bytes from @done_bytes on, or some of them. False if there are none. */
static bool
make_rest(const struct tracee *tracee, struct user_regs_struct *call, uint64_t done_bytes)
{
	struct msghdr message = { .msg_iov = (void *)call->rsi,
				  .msg_iovlen = call->rdx }; /* NOLINT */
	bool is_message = call->orig_rax == SYS_sendmsg;
	struct iovec piece;

	if (call->orig_rax == SYS_getrandom) {
		call->rdi += done_bytes;
		call->rsi -= done_bytes;
		return call->rsi;
	}
	if (is_message && !read_memory(tracee->tid, call->rsi, &message, sizeof(message)))
		return false;
	if (is_message || call->orig_rax == SYS_writev) {
		for (size_t i = 0;; i++, done_bytes -= piece.iov_len) {
			if (i == message.msg_iovlen ||
			    !read_memory(tracee->tid,
					 (uintptr_t)message.msg_iov + i * sizeof(piece), &piece,
					 sizeof(piece)))
				return false;
			if (done_bytes < piece.iov_len)
				break;
		}
		call->orig_rax = is_message ? SYS_sendto : SYS_write;
		call->r10 = call->rdx;
		call->r8 = call->r9 = 0;
		call->rsi = (uintptr_t)piece.iov_base;
		call->rdx = piece.iov_len;
	}
	call->rsi += done_bytes;
	call->rdx -= done_bytes;
	return (long)call->rdx > 0;
}

static void
finish_transfer(struct tracee *tracee, struct user_regs_struct *registers)
{
	struct user_regs_struct rest = *registers;

	if (!moves_all(tracee, registers) || !make_rest(tracee, &rest, registers->rax))
		return;
	for (long moved; (moved = make_call(tracee, rest)) > 0;) {
		registers->rax += (uint64_t)moved;
		rest = *registers;
		if (!make_rest(tracee, &rest, registers->rax))
			break;
	}
	request(tracee, PTRACE_SETREGS, (uintptr_t)registers);
}

static void
mend_call(struct tracee *tracee, struct user_regs_struct *registers)
{
	/* A real signal, or a stop of the whole process, would have had the same effect. */
	if ((long)registers->orig_rax < 0 ||
	    (tracee->stop != INTERRUPT_STOP && !is_for_ignored_signal(tracee)))
		return;
	if ((long)registers->rax == -EINTR && registers->orig_rax != SYS_close) {
		registers->rax = (uint64_t)-ERESTARTNOHAND;
		request(tracee, PTRACE_SETREGS, (uintptr_t)registers);
	} else if ((long)registers->rax > 0) {
		finish_transfer(tracee, registers);
	}
}

static void
copy(const struct tracee *tracee, const struct user_regs_struct *from, struct snapshot *snapshot)
{
	const uint64_t registers[SNAPSHOT_REGISTER_COUNT] = {
		from->rax, from->rbx, from->rcx, from->rdx, from->rsi, from->rdi,
		from->rbp, from->rsp, from->rip, from->r8,  from->r9,  from->r10,
		from->r11, from->r12, from->r13, from->r14, from->r15,
	};

	memcpy(snapshot->registers, registers, sizeof(registers));
	snapshot->known = SNAPSHOT_ALL_REGISTERS;
	snapshot->time_ns = monotonic_ns();
	snapshot_read_stack(snapshot, tracee->tid);
}

int
ptrace_take_snapshot(pid_t pid, pid_t tid, struct snapshot *snapshot)
{
	struct tracee tracee = { pid, tid };
	struct user_regs_struct registers;
	int ret = -ESRCH;

	/* A first thread that ends before the others could not otherwise be waited for. */
	if (request(&tracee, PTRACE_SEIZE, PTRACE_O_TRACEEXIT | PTRACE_O_TRACESYSGOOD))
		return -errno;
	request(&tracee, PTRACE_INTERRUPT, 0);
	wait_for_stop(&tracee);
	if (!request(&tracee, PTRACE_GETREGS, (uintptr_t)&registers) &&
	    registers.cs == CODE_SEGMENT_64) {
		copy(&tracee, &registers, snapshot);
		mend_call(&tracee, &registers);
		ret = 0;
	}

	/* If it has been killed meanwhile, it is on its way to another stop, or to its end. */
	while (tracee.stop &&
	       request(&tracee, PTRACE_DETACH, is_signal_stop(&tracee) ? tracee.stop : 0))
		wait_for_stop(&tracee);
	return ret;
}
