// SPDX-License-Identifier: GPL-2.0
/* What rxe-bench's peer sends: the framing, and the readers of each kind of member. */
#include <setjmp.h>
#include <sys/socket.h>
#include <unistd.h>

#include "bench.h"
#include "traffic/connect.h"

static jmp_buf ended;
static struct control control;
static struct peer_address address;
static json_t *message;

/* rxe-bench ends at a bad message, and frees nothing first. */
const char *__asan_default_options(void);
const char *__asan_default_options(void)
{
	return "detect_leaks=0";
}

static bool catch_end(int status, const char *text)
{
	assert(status == EXIT_FAILURE || status == EXIT_USAGE || status == EXIT_WRONG_DATA);
	check_message(text);
	longjmp(ended, 1);
}

static void adopt(struct settings *settings, const json_t *theirs)
{
	struct settings again = default_settings;
	json_t *ours;

	settings_adopt(settings, theirs);
	assert(settings->qps && settings->qps <= MAX_QPS);
	assert(settings_first_size(settings) <= MAX_BYTES);
	ours = settings_to_json(settings);
	settings_adopt(&again, ours);
	json_decref(ours);
	assert(!memcmp(&again, settings, sizeof(again)));
}

static __noreturn void listen_to_peer(void)
{
	struct settings settings = default_settings;

	for (;; json_decref(message), message = NULL) {
		message = control_receive(&control, NULL);
		if (json_object_get(message, "settings")) {
			adopt(&settings, json_object_get(message, "settings"));
		} else if (json_object_get(message, "qpns")) {
			free(address.qpns);
			address.qpns = NULL;
			address_from_json(&address, message, settings.qps);
		} else {
			assert(message_number(message, "count", 1, 1000) - 1 < 1000);
		}
	}
}

int LLVMFuzzerTestOneInput(const __u8 *data, size_t size)
{
	int fds[2], err = socketpair(AF_UNIX, SOCK_STREAM, 0, fds);

	assert(!err);
	send(fds[1], data, size, MSG_DONTWAIT);
	close(fds[1]);
	control_init(&control, fds[0], "client");
	before_dying = catch_end;
	if (!setjmp(ended))
		listen_to_peer();

	json_decref(message);
	message = NULL;
	json_decref(control.next);
	free(control.input);
	close(fds[0]);
	return 0;
}
