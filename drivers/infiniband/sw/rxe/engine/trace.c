// SPDX-License-Identifier: GPL-2.0
/* Defines the tracepoints. */
#include "../transport/trace.h"
#include "engine.h"

/* A kernel without tracing does not use this. */
static void __maybe_unused rxe_trace_device(char *name, struct rxe_conn *conn)
{
	strscpy_pad(name, rxe_conn_qp(conn)->engine->name, RXE_TRACE_NAME_BYTES);
}

#define CREATE_TRACE_POINTS
#include "../transport/trace.h"
