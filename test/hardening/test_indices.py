"""An index out of range is one error, with its operator and its value, on every device. Padding is none."""

import ctypes

import pytest
import torch

from scripts import capi
from support import Buffer, fails
from support.devices import captured
from support.samples import OPERATORS, trial_of
from support.trials import Refused, assert_alike

ROUTES = ([-1, -7, 2], [3])
SLOTS = ([-1, -7], [2])
LENGTHS = ([-1, 0, 8], [9])
PAGES = ([0], [-1, 2])
TARGETS = ([-4, 3], [-5, 4])
GROUPS = {"g_idx": ([1], [-1, 2]), "perm": ([31], [-1, 32])}
STATES = {"initial_state_indices": SLOTS, "final_state_indices": SLOTS}
BLOCKS = {"block_tables": ([1], [-1, 2]), "seq_lens": ([-1, 0, 4], [5])}
CACHE_SLOTS = {"slot_mapping": ([-1, -7, 15], [16])}
PREFILL = {"block_tables": PAGES, "seq_lens": LENGTHS, "cum_seq_lens_q": ([0, 2], [-1, 3])}
# For each list of indices in an operator's sample, values at the edge of what it takes, and some that are faults.
INDICES = {
    "AwqMarlinGemm+": {"perm": GROUPS["perm"]},
    "CausalConv1d+": {"cu_seqlens": ([0, 4], [-1, 5])},
    "ChunkGatedDeltaRule+": STATES,
    "CrossEntropy": {"target": ([-100, 31], [-1, -101, 32])},
    "DeepseekMoe": {"topk_indices": ROUTES},
    "DequantizeGPTQ": {"g_idx": ([0], [-1, 1])},
    "Embedding": {"input": ([3], [-1, 4])},
    "Experts": {"topk_ids": ROUTES},
    "Experts+": {"topk_ids": ROUTES, "expert_map": ROUTES},
    "FlashAttention": {"total_kv_len": LENGTHS},
    "Fp8IndexerLogits": {"block_tables": ([0], [-1, 1]), "request_ids": ([-1], [1]), "positions": ([-1, 2**40], [])},
    "Fp8MlaRmsnormCache": {"slot_mapping": ([-1, -7], [4])},
    "Fp8PagedCaching": CACHE_SLOTS,
    "Fp8SparseMla": {"indices": ([-1, 4, 2**30], []), "topk_lens": ([-1, 2**30], [])},
    "FusedFp8Indexer": {"positions": ([0], [-1, 4]), "slot_mapping": ([-1, -7], [4])},
    "FusedMoe": {"token_selected_experts": ROUTES},
    "FusedMoeMxfp4": {"selected_experts": ROUTES},
    "Gather": {"indices": ([3], [-1, 4])},
    "GeneralAttention": PREFILL,
    "GeneralAttention+": PREFILL,
    "GptqMarlinGemm+": GROUPS,
    "GptqMarlinRepack+": {"perm": ([15], [-1, 16])},
    "GroupedGemm": {"offsets": ([0, 4], [-1, 5])},
    "IndexAdd": {"index": TARGETS},
    "IndexCopy": {"index": TARGETS},
    "KVCaching": {"past_kv_lengths": ([0, 4], [-1, 5])},
    "KimiDeltaAttention+": STATES,
    "MRoPE": {"positions": ([3], [-1, 4])},
    "Mamba2Scan+": STATES,
    "MoeAlign": {"topk_ids": ROUTES},
    "MoeFusedDense": {
        "sorted_token_ids": ([-1, 8], [9]),
        "expert_ids": ROUTES,
        "num_tokens_post_padded": ([0, 32], [-1, 33]),
    },
    "MultiLora": {"adapters": ROUTES},
    "MultiMarginLoss": {"target": ([31], [-100, -1, 32])},
    "NormRoPECaching": CACHE_SLOTS | {"positions": ([3], [-1, 4])},
    "NormRoPECaching+": {"positions": ([2**31 - 1], [-1, 2**31])},
    "NsaCompressPagedCache": BLOCKS,
    "NsaPagedAttention": BLOCKS,
    "PagedAttention": {"block_tables": PAGES, "seq_lens": LENGTHS},
    "PagedAttentionPrefill": PREFILL,
    "PagedCaching": CACHE_SLOTS,
    "PrepareMoeInput": {"topk_ids": ROUTES},
    "RecurrentGatedDeltaRule+": STATES,
    "RoPE": {"pos_ids": ([3], [-1, 4])},
    "Scatter": {"indices": TARGETS},
    "SelectLastTokenHidden": {"input_offsets": ([1, 8], [0, 9])},
    "Take": {"indices": ([-128, 127], [-129, 128])},
    "VerifyDraft": {"draft_tokens": ([-1, -7, 31], [32])},
    "ZeroPadding": {"cu_seqlens": ([4], [-1, 5])},
}
# The other operators whose samples have integer inputs. Those are codes or numbers, or listed for another form.
NO_INDICES = {"AwqMarlinGemm", "AwqMarlinRepack", "BitwiseRightShift", "DequantizeAWQ", "GptqMarlinGemm"}
NO_INDICES |= {"GptqMarlinRepack", "MoeAlignMapped", "Sampler", "Sampler+"}
LISTS = [(name, parameter) for name, lists in INDICES.items() for parameter in lists]


def positions_of(trial):
    return {name: i for i, name in enumerate(trial.form.tensors)}


def with_index(trial, parameter, value):
    """In the second entry, or in the only one."""
    position = positions_of(trial)[parameter]
    usual = trial.tensors[position].integers or (lambda at: at * 0)
    return trial.with_tensor(position, integers=lambda at: torch.where(at == min(1, len(at) - 1), value, usual(at)))


def faults_of(trial, name, parameter):
    faults = INDICES[name][parameter][1]
    limits = torch.iinfo(trial.tensors[positions_of(trial)[parameter]].dtype)
    return faults + [limits.max] * bool(faults) + [limits.min] * (bool(faults) and min(faults) < 0)


def test_every_operator_with_integer_inputs_is_listed():
    def reads_integers(trial):
        inputs = [i for i, operand in enumerate(trial.form.tensors.values()) if operand.access == "READ"]
        return any(trial.tensors[i] and trial.tensors[i].dtype in (torch.int32, torch.int64) for i in inputs)

    found = {name for name in OPERATORS if reads_integers(trial_of(name))}
    assert {name for name in found - NO_INDICES - {*INDICES} if name.removesuffix("+") not in INDICES} == set()


@pytest.mark.parametrize(("name", "parameter"), LISTS)
def test_a_fault_is_returned_once(real_device, name, parameter):
    trial = trial_of(name)
    want = trial.outcome(real_device)
    for value in INDICES[name][parameter][0]:
        with_index(trial, parameter, value).outcome(real_device)
    for value in faults_of(trial, name, parameter):
        with pytest.raises(Refused, match=f"{parameter} holds {value}; need") as caught:
            with_index(trial, parameter, value).outcome(real_device)
        assert caught.value.status == "BAD_PARAM"
        assert name.removesuffix("+").lower() in str(caught.value).replace("_", "").lower()
        assert_alike(trial.outcome(real_device), want)


@pytest.mark.parametrize(("name", "parameter"), LISTS)
def test_each_replay_of_a_graph_finds_its_own_faults(gpu, name, parameter):
    trial = trial_of(name)

    def capture_and_replay(launch, place):
        with captured(launch) as replay:
            for value in faults_of(trial, name, parameter)[:2]:
                place(with_index(trial, parameter, value).buffers())
                with fails("BAD_PARAM", f"{parameter} holds {value};"):
                    replay()
                place(trial.buffers())
                replay()

    trial.outcome(gpu, around=capture_and_replay)


def test_each_call_that_returns_a_fault(gpu):
    table, index, row = torch.ones(3, 4).cuda(), torch.tensor([7]).cuda(), torch.ones(1, 4).cuda()
    embedding = gpu.create("Embedding", *(capi.Layout(t.dtype, t.shape) for t in (row, index, table)))
    look_up = embedding.bind([t.data_ptr() for t in (row, index, table)], None, None)
    tanh = gpu.create("Tanh", *[Buffer(torch.float32, (4,))] * 2).bind([row.data_ptr(), table.data_ptr()], None, None)
    capi.call("infinirtSetDevice", capi.NVIDIA, 0)
    event, host = capi.fetch("infinirtEventCreate", ctypes.c_void_p, ...), torch.ones(4)
    calls = [
        lambda: capi.call("infinirtPollAsyncError"),
        lambda: capi.call("infinirtDeviceSynchronize"),
        lambda: capi.call("infinirtStreamSynchronize", None),
        lambda: capi.call("infinirtEventSynchronize", event),
        lambda: capi.call("infinirtMemcpy", host.data_ptr(), row.data_ptr(), 16, 2),
        tanh,
    ]
    for call in calls:
        look_up()
        torch.cuda.synchronize()
        with fails("BAD_PARAM", "an earlier run of embedding failed on the device: input holds 7; need 0 to 2"):
            call()
        assert not row.any()  # Neither stale, nor written by the run that returned the fault.
        call()
    assert not host.any()
    capi.call("infinirtEventDestroy", event)
