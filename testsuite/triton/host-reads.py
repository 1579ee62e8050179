# Launches after the host has read values that a real run would not have.
import torch
import triton
import triton.language as tl
from racefree.session import start_afresh


@triton.jit
def fill(out):  # verified
    tl.store(out + tl.arange(0, 4), 1.0)


@triton.jit
def after_assertions(out):  # verified
    fill(out)


@triton.jit
def after_printing(out):  # verified
    fill(out)


@triton.jit
def after_a_checking_function(out):  # verified
    fill(out)


@triton.jit
def after_real_values(out):  # verified
    fill(out)


@triton.jit
def after_a_float(out):  # unknown: a real run may make
    fill(out)


@triton.jit
def after_a_branch(out):  # unknown: a real run may make
    fill(out)


@triton.jit
def after_skipped_arithmetic(out):  # unknown: a real run may make
    fill(out)


@triton.jit
def after_a_shape(out):  # unknown: a real run may make
    fill(out)


@triton.jit
def after_a_list_of_tensors(out):  # unknown: a real run may make
    fill(out)


@triton.jit
def after_a_returned_value(out):  # unknown: a real run may make
    fill(out)


@triton.jit
def after_a_kept_value(out):  # unknown: a real run may make
    fill(out)


@triton.jit
def after_a_printed_and_used_value(out):  # unknown: a real run may make
    fill(out)


@triton.jit
def after_a_caught_assertion(out):  # unknown: a real run may make
    fill(out)


def result():
    out = torch.empty(4, device="cuda")
    fill[(1,)](out)
    return out


def launch(kernel):
    kernel[(1,)](torch.empty(4, device="cuda"))
    start_afresh()


def distance(a, b):
    return (a - b).abs().max().item()


def check_close(a, b):
    wrong = torch.nonzero(~torch.isclose(a, b))
    if distance(a, b) < 1:
        return
    lines = []
    for index in wrong:
        lines.append(str(index.tolist()))
    raise AssertionError(", ".join(lines))


def keep(tensor):
    sizes.append(tensor.max().item())


ones, sizes = torch.ones(4, device="cuda"), []

assert (result() - ones).abs().max() < 1
torch.testing.assert_close(result(), ones)
assert torch.allclose(
    result(),
    ones,
), f"off by {ones.max()}"
launch(after_assertions)

out = result()
error = (out - ones).abs().max().item()
if error < 1 and torch.equal(out, ones):
    print(f"error {error}", out, [it.item() for it in out[:2]])
else:
    raise SystemExit(1)
launch(after_printing)

check_close(result(), ones)
launch(after_a_checking_function)

sizes.append(ones.sum().item() + len(result()[ones > 0]))
launch(after_real_values)

sizes.append(result().max().item())
launch(after_a_float)

if torch.allclose(result(), ones):
    sizes.append(1)
launch(after_a_branch)

sizes += torch.ones(1 << 19, device="cuda")[:2].tolist()
launch(after_skipped_arithmetic)

sizes.append(len(ones[result() > 0]))
launch(after_a_shape)

sizes.append(torch.tensor([result()[0]]))
launch(after_a_list_of_tensors)

sizes.append(distance(result(), ones))
launch(after_a_returned_value)

print(keep(result()))
launch(after_a_kept_value)

largest = result().max().item()
print(largest)
sizes.append(largest)
launch(after_a_printed_and_used_value)

try:
    check_close(result(), ones)
except AssertionError:
    sizes.append(1)
launch(after_a_caught_assertion)
