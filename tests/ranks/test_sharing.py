"""How samples, frames and cores are divided. Threads stand in for the ranks."""

import re
import threading
from concurrent.futures import ThreadPoolExecutor
from ctypes import POINTER, c_char_p, c_int, c_size_t, c_void_p, sizeof

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from lsdgf.ranks import nccl
from lsdgf.ranks.cores import share_of_cores
from lsdgf.ranks.team import Team
from lsdgf.training.portion import Portion


class ThreadTeam(Team):
    def __init__(self, rank, table, barrier):
        self.rank, self.size, self.table, self.barrier = rank, len(table), table, barrier

    def gather(self, value):
        self.table[self.rank] = value
        self.barrier.wait()
        values = list(self.table)
        self.barrier.wait()
        return values


def teams(size):
    table, barrier = [None] * size, threading.Barrier(size, timeout=30)
    return [ThreadTeam(rank, table, barrier) for rank in range(size)]


@given(st.integers(1, 12), st.integers(1, 12), st.integers(1, 12))
def test_the_passes_of_all_ranks_take_each_sample_once(per_pass, iter_size, size):
    batch = per_pass * iter_size
    assume(size <= batch)
    portions = [Portion.of(batch, iter_size, team) for team in teams(size)]
    [passes] = {portion.passes for portion in portions}
    taken = [[each.slots[each.in_pass(part)] for part in range(passes)] for each in portions]
    assert [slot for rank in taken for part in rank for slot in part] == list(range(batch))
    assert all(rank[0] and max(map(len, rank)) <= per_pass for rank in taken)
    assert size > 1 or passes == iter_size


@given(st.integers(0, 20), st.integers(1, 4))
def test_every_rank_gets_all_results_in_order(total, size):
    def work(team):
        return list(team.merged((-item for item in team.mine(range(total))), total))

    with ThreadPoolExecutor(size) as pool:
        assert list(pool.map(work, teams(size))) == [[-item for item in range(total)]] * size


@given(st.integers(1, 16), st.integers(1, 16))
def test_unbound_ranks_divide_the_cores(cores, size):
    mask = set(range(10_000, 10_000 + cores))
    shares = [share_of_cores([mask] * size, place) for place in range(size)]
    assert set().union(*shares) == mask
    assert sum(map(len, shares)) == max(cores, size)
    assert max(map(len, shares)) - min(map(len, shares)) <= 1


def test_a_rank_that_the_launcher_bound_keeps_its_cores():
    assert set(share_of_cores([{0, 1}, {2, 3}], 1)) == {2, 3}


@pytest.mark.skipif(not nccl.wheel_file("include/nccl.h"), reason="needs the `gpu` extra")
def test_our_view_of_nccl_is_that_of_its_header():
    header = nccl.wheel_file("include/nccl.h").read_text()
    types = dict.fromkeys(("int", "ncclResult_t", "ncclDataType_t", "ncclRedOp_t"), c_int)
    types |= dict.fromkeys(("void*", "const void*", "ncclComm_t", "cudaStream_t"), c_void_p)
    types |= {"const char*": c_char_p, "size_t": c_size_t, "ncclComm_t*": POINTER(c_void_p)}
    types |= {"ncclUniqueId": nccl.UniqueId, "ncclUniqueId*": POINTER(nccl.UniqueId)}
    for name, ours in nccl.PROTOTYPES.items():
        [(result, parameters)] = re.findall(rf"^(\w[\w *]*?) +{name}\(([^)]*)\);", header, re.M)
        theirs = [each.strip().rpartition(" ")[0] for each in parameters.split(",") if each]
        assert tuple(types[each] for each in (result, *theirs)) == ours, name
    for name, value in nccl.CONSTANTS.items():
        assert re.search(rf"\b{name} *= *{value},", header), name
    assert f"#define NCCL_UNIQUE_ID_BYTES {sizeof(nccl.UniqueId)}\n" in header
    assert nccl.load().ncclGetErrorString(nccl.CONSTANTS["ncclSuccess"]) == b"no error"
