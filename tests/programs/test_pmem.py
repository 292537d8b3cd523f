# SPDX-License-Identifier: GPL-2.0
"""Persistent FLUSH on a DAX device, as one more module of rdma-core's suite.

An emulated NVDIMM loses nothing, so this cannot show a missing write-back.
"""
import ctypes
import errno
import mmap
from pathlib import Path

import pyverbs.enums as e
from pyverbs.mr import MR
from pyverbs.pyverbs_error import PyverbsRDMAError
from pyverbs.wr import SGE

import tests.utils as u
from tests import test_qpex
from tests.base import RDMATestCase

ALIGNMENT = 2 << 20
ACCESS = (e.IBV_ACCESS_LOCAL_WRITE | e.IBV_ACCESS_REMOTE_WRITE
          | e.IBV_ACCESS_FLUSH_PERSISTENT)


def map_dax(slot):
    with open(next(Path("/dev").glob("dax*")), "r+b", buffering=0) as dax:
        return mmap.mmap(dax.fileno(), ALIGNMENT, offset=slot * ALIGNMENT)


class PmemResources(test_qpex.QpExRCFlush):
    ptype = e.IBV_FLUSH_PERSISTENT
    slots = 0

    def create_mr(self):
        self.slot = PmemResources.slots
        PmemResources.slots += 1
        self.memory = map_dax(self.slot)
        address = ctypes.addressof(ctypes.c_char.from_buffer(self.memory))
        self.mr = MR(self.pd, self.msg_size, ACCESS, address=address)


class PmemTest(RDMATestCase):
    iters = 10

    def flush(self):
        return u.flush_traffic(**self.traffic_args, new_send=True,
                               send_op=e.IBV_WR_FLUSH)[0].status

    def test_flush_range_and_region(self):
        self.create_players(PmemResources)
        self.assertEqual(self.flush(), e.IBV_WC_SUCCESS)
        self.client.level = e.IBV_FLUSH_MR
        self.assertEqual(self.flush(), e.IBV_WC_SUCCESS)

    def test_flushed_write_is_on_the_device(self):
        self.create_players(PmemResources)
        size = self.client.msg_size
        data = bytes(i % 251 for i in range(size))
        self.server.memory[:size] = bytes(size)
        self.client.memory[:size] = data
        sge = SGE(self.client.mr.buf, size, self.client.mr.lkey)
        for opcode in e.IBV_WR_RDMA_WRITE, e.IBV_WR_FLUSH:
            u.send(self.client, sge, opcode, True)
            u.poll_cq(self.client.cq)
        self.assertEqual(map_dax(self.server.slot)[:size], data)

    def test_global_flush_needs_its_own_right(self):
        self.create_players(PmemResources)
        self.client.ptype = e.IBV_FLUSH_GLOBAL
        self.assertEqual(self.flush(), e.IBV_WC_REM_ACCESS_ERR)

    def test_ordinary_memory_is_refused(self):
        self.create_players(PmemResources)
        with self.assertRaises(PyverbsRDMAError) as caught:
            MR(self.server.pd, 4096, ACCESS)
        self.assertEqual(caught.exception.error_code, errno.EINVAL)
