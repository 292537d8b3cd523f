# SPDX-License-Identifier: GPL-2.0
"""The vocabulary of rules, and the driver's names for it."""

import errno

PACKET_ACTIONS = ("drop", "delay", "duplicate", "corrupt")
# Each action, with the keys that only it has. The first ones it needs.
ACTIONS: dict[str, tuple[tuple[str, ...], tuple[str, ...]]] = {
    "complete": (("status",), ()),
    "event": (("type",), ("for",)),
    "fail": (("verb", "errno"), ()),
    "drop": ((), ()),
    "delay": (("for",), ()),
    "duplicate": ((), ()),
    "corrupt": ((), ()),
    "rnr": ((), ("for",)),
    "cut": ((), ("for",)),
}
VICTIM_KEYS = ("device", "qp", "process", "opcode")
MOMENT_KEYS = ("nth", "every", "bytes", "probability", "by")
COMMON_KEYS = (*VICTIM_KEYS, *MOMENT_KEYS, "times", "seed")

# The values of enum ibv_wc_status that a RoCE adapter gives.
SEND_STATUSES = {
    "LOC_LEN_ERR": 1, "LOC_QP_OP_ERR": 2, "LOC_PROT_ERR": 4, "WR_FLUSH_ERR": 5,
    "MW_BIND_ERR": 6, "BAD_RESP_ERR": 7, "REM_INV_REQ_ERR": 9,
    "REM_ACCESS_ERR": 10, "REM_OP_ERR": 11, "RETRY_EXC_ERR": 12,
    "RNR_RETRY_EXC_ERR": 13, "FATAL_ERR": 19, "RESP_TIMEOUT_ERR": 20,
    "GENERAL_ERR": 21}
RECV_STATUSES = {
    "LOC_LEN_ERR": 1, "LOC_QP_OP_ERR": 2, "LOC_PROT_ERR": 4, "WR_FLUSH_ERR": 5,
    "LOC_ACCESS_ERR": 8, "GENERAL_ERR": 21}

EVENTS = {name: name for name in ("qp_fatal", "cq_err", "srq_err",
                                  "device_fatal", "port_down", "port_up")}
# As in enum ibv_event_type, and as people say.
EVENT_SYNONYMS = {"port_err": "port_down", "port_active": "port_up",
                  "cq_error": "cq_err", "srq_error": "srq_err"}
LASTING = ("device_fatal", "port_down")
OF_A_DEVICE = (*LASTING, "port_up", "cut")

VERBS = {name: name for name in (
    "alloc_pd", "reg_mr", "alloc_mw", "create_cq", "resize_cq", "create_srq",
    "modify_srq", "create_ah", "create_qp", "modify_qp", "post_send",
    "post_recv")}
QP_VERBS = ("modify_qp", "post_send", "post_recv")
ERRNOS: dict[str, int] = {name: getattr(errno, name) for name in dir(errno)
                          if name.startswith("E")}

# Each opcode, and the kinds of request or packet that it covers.
REQUESTS = {
    "send": "send,send_imm,send_inv", "send_imm": "send_imm",
    "send_inv": "send_inv", "write": "write,write_imm",
    "write_imm": "write_imm", "read": "read", "atomic": "cmp_swap,fetch_add",
    "cmp_swap": "cmp_swap", "fetch_add": "fetch_add", "flush": "flush",
    "atomic_write": "atomic_write"}
KEY_REQUESTS = {"key": "key"}
RESPONSES = {"ack": "ack", "nak": "nak", "read_response": "read_response",
             "atomic_ack": "atomic_ack", "cnp": "cnp",
             "response": "ack,nak,read_response,atomic_ack"}
RECEIVES = {"recv": "send,write_imm", "send": "send", "write_imm": "write_imm"}
# A WRITE with immediate is counted as it begins, and not for its receive too.
INCOMING = {"incoming": "send,write,read,cmp_swap,fetch_add,flush,"
                        "atomic_write"}
# As in enum ibv_wr_opcode.
OPCODE_SYNONYMS = {
    "send_with_imm": "send_imm", "send_with_inv": "send_inv",
    "rdma_write": "write", "rdma_write_with_imm": "write_imm",
    "rdma_read": "read", "atomic_cmp_and_swp": "cmp_swap",
    "atomic_fetch_and_add": "fetch_add", "receive": "recv"}
