"""Padding, windows, pooling, resampling and convolution against PyTorch's functions."""

import pytest
import torch
import torch.nn.functional as F

import infiniop


def case(name, shapes, *arguments, **options):
    return pytest.param(name, shapes, arguments, options, id=f"{name} {shapes} {arguments} {options}")


CASES = [
    case("block_diag", [(2, 3), (4,), (), (3, 1)]),
    case("broadcast_to", [(3, 1)], (2, -1, 5)),
    case("flipud", [(4, 5)]),
    case("pad", [(2, 3, 6)], (1, 2, 0, 3), value=1.5),
    case("pad", [(4, 6)], (-2, 3, 1, -1)),
    case("pad", [(4, 6)], ()),
    case("pad", [(2, 3, 6)], [2, 1], mode="reflect"),
    case("pixel_shuffle", [(8, 3, 5)], 2),
    case("pixel_shuffle", [(2, 3, 9, 2, 2)], 3),
    case("unfold", [(2, 3, 7, 8)], (2, 3), 2, 1, (1, 2)),
    case("unfold", [(3, 5, 5)], 2),
    case("adaptive_avg_pool1d", [(3, 10)], 4),
    case("adaptive_max_pool1d", [(2, 3, 10)], (4,)),
    case("adaptive_avg_pool3d", [(3, 4, 5, 6)], (2, None, 4)),
    case("adaptive_avg_pool3d", [(2, 3, 4, 5, 6)], 1),
    case("avg_pool1d", [(3, 11)], 3),
    case("avg_pool1d", [(2, 3, 11)], 3, 2, 1),
    case("avg_pool3d", [(2, 3, 4, 5, 6)], (2, 3, 2), padding=1),
    case("affine_grid", [(2, 2, 3)], (2, 3, 4, 5), align_corners=True),
    case("interpolate", [(2, 3, 5)], 8),
    case("interpolate", [(2, 3, 4, 5)], scale_factor=(2, 3), mode="bilinear", align_corners=True),
    case("interpolate", [(1, 2, 4, 6, 8)], scale_factor=0.5, mode="area"),
    case("upsample_nearest", [(2, 3, 4, 5)], scale_factor=2),
    case("upsample_bilinear", [(2, 3, 4, 5)], (7, 9)),
    case("conv1d", [(3, 12), (4, 3, 3)], padding=2, dilation=2),
    case("conv2d", [(2, 3, 7, 8), (4, 3, 3, 2), (4,)], (2, 1), 1),
    case("conv3d", [(1, 2, 4, 5, 6), (3, 2, 2, 2, 2), (3,)]),
]


@pytest.mark.filterwarnings("ignore:.*is deprecated")
@pytest.mark.parametrize(("name", "shapes", "arguments", "options"), CASES)
def test_matches_pytorch(real_device, name, shapes, arguments, options):
    tensors = [torch.randn(shape, device=real_device.torch) for shape in shapes]
    want = (getattr(F, name, None) or getattr(torch, name))(*(t.double() for t in tensors), *arguments, **options)
    got = getattr(infiniop, name)(*tensors, *arguments, **options)
    torch.testing.assert_close(got, want.float())
    out = got.new_empty(got.shape[::-1]).permute(*reversed(range(got.dim())))
    assert getattr(infiniop, name)(*tensors, *arguments, **options, out=out) is out
    torch.testing.assert_close(out, want.float())


def test_take_counts_a_negative_index_from_the_end(real_device):
    x = torch.arange(1, 7, device=real_device.torch).view(2, 3).t()
    assert infiniop.take(x, torch.tensor([[1, -1], [-6, 4]], device=x.device)).tolist() == [[4, 6], [1, 3]]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: infiniop.pad(x, (1, 1), "mirror"), "mode is 'mirror'"),
        (lambda x: infiniop.pad(x, (1, 1, 1)), "pairs"),
        (lambda x: infiniop.pad(x, (4, 1), "reflect"), "reflect needs 5 elements"),
        (lambda x: infiniop.pad(x, (-3, -3)), "removes more"),
        (lambda x: infiniop.broadcast_to(x, (4, 4)), "does not broadcast"),
        (lambda x: infiniop.pixel_shuffle(x, 0), "upscale_factor is 0"),
        (lambda x: infiniop.unfold(x, (1, 2, 3)), "need 1 or 2 numbers"),
        (lambda x: infiniop.conv2d(x, x, stride=0), "stride is 0"),
        (lambda x: infiniop.avg_pool1d(x, 2), "need rank 2 or 3"),
        (lambda x: infiniop.interpolate(x), "exactly one"),
        (lambda x: infiniop.interpolate(x, 8, mode="bicubic", antialias=True), "antialias"),
        (lambda x: infiniop.block_diag(x), "need rank 0 to 2"),
    ],
)
def test_says_what_is_wrong(real_device, call, message):
    with pytest.raises(infiniop.Error, match=message):
        call(torch.ones(1, 2, 4, 4, device=real_device.torch))
