import hashlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sagekin import VerificationError
from sagekin.record import merkle

# The test leaves and roots that Certificate Transparency implementations share.
LEAVES = ["", "00", "10", "2021", "3031", "40414243", "5051525354555657"]
LEAVES += ["606162636465666768696a6b6c6d6e6f"]
ROOTS = {
    1: "6e340b9cffb37a989ca544e6bb780a2c78901d3fb33738768511a30617afa01d",
    3: "aeb6bcfe274b70a14fb067a5e5578264db0fa9b51af5e0ba159158f329e06e77",
    8: "5dc9da79a70659a9ad559cb701ded9a2ab9d823aad2f4960cfe370eff4604328",
}


def grow(data):
    tree, nodes, roots = merkle.Frontier(), {}, [merkle.EMPTY_ROOT]
    for each in data:
        nodes |= {
            (level, index): digest for level, index, digest in tree.add(merkle.leaf_hash(each))
        }
        roots.append(tree.root())
    return (lambda level, index: nodes[level, index]), roots


def numbered(size):
    return grow(str(number).encode() for number in range(size))


def test_roots_match_the_published_vectors():
    _, roots = grow(map(bytes.fromhex, LEAVES))
    assert {size: roots[size].hex() for size in ROOTS} == ROOTS


def test_proofs_have_the_shapes_of_rfc_6962_section_2_1_3():
    node, _ = numbered(7)
    c, d, j = node(0, 2), node(0, 3), node(0, 6)
    g, h, i, k = node(1, 0), node(1, 1), node(1, 2), node(2, 0)
    l = hashlib.sha256(b"\x01" + i + j).digest()  # noqa: E741
    assert merkle.prove_inclusion(node, 0, 7) == [node(0, 1), h, l]
    assert merkle.prove_inclusion(node, 6, 7) == [i, k]
    assert merkle.prove_consistency(node, 3, 7) == [c, d, g, l]
    assert merkle.prove_consistency(node, 4, 7) == [l]
    assert merkle.prove_consistency(node, 6, 7) == [i, j, k]


@given(st.integers(1, 70), st.data())
def test_proofs_hold_and_any_change_breaks_them(size, data):
    node, roots = numbered(size)
    old = data.draw(st.integers(1, size))
    assert merkle.Frontier.of(node, old).root() == roots[old]
    checks = {
        lambda p: merkle.verify_inclusion(node(0, old - 1), old - 1, size, p, roots[size]): (
            merkle.prove_inclusion(node, old - 1, size)
        ),
        lambda p: merkle.verify_consistency(old, roots[old], size, roots[size], p): (
            merkle.prove_consistency(node, old, size)
        ),
    }
    for check, proof in checks.items():
        check(proof)
        changed = [[*proof[:at], bytes(32), *proof[at + 1 :]] for at in range(len(proof) + 1)]
        for broken in changed:
            with pytest.raises(VerificationError):
                check(broken)
