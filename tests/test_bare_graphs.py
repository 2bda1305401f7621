import pytest

import cgra_map
from cgra_map.dfg.read.bare import read_bare_graph

CGRA_ME_1 = """digraph G {
i[opcode=add]; one[opcode=const]; two[opcode=const]; x[opcode=load]; scaled[opcode=mul]; sum[opcode=add]; out[opcode=output];
one->i[operand=1]; i->i[operand=0]; //add->add
i->x[operand=0]; one->scaled[operand=0]; two->scaled[operand=1]; x->sum[operand=1]; scaled->sum[operand=0]; sum->out[operand=0];
}"""
CGRA_ME_2 = """digraph G {
next [opcode=add]; i [opcode=phi]; zero [opcode=const, constVal="0"];
zero -> i [operand=LHS]; next -> i [operand=RHS]; i -> next [operand=any2input];
}"""
EXPRESS = """digraph e { node [fontcolor=white, color="160,60,176"];
1 [label = MemR ]; MUL_2 [label = MUL ]; 3 [label = exp]; lone [label = ADD];
1 -> MUL_2 [ name = 7 ]; MUL_2 -> 3 [ name = 0 ]; }"""
MORPHER = """<MutexBB></MutexBB><DFG count="3">
<Node idx="5" ASAP="0" ALAP="1"BB="x"CONST="4"><OP>LOAD</OP><Outputs><Output idx="6" nextiter="0" type="I1"/></Outputs></Node>
<Node idx="6"><OP>ADD</OP><Outputs><Output idx="7" nextiter="0" type="I1"/><Output idx="6" nextiter="1" type="I2"/></Outputs></Node>
<Node idx="7"><OP>STOREB</OP><Outputs></Outputs><RecParents><RecParent idx="5"/></RecParents></Node></DFG>"""


def written(folder, name, text):
    (folder / name).write_bytes(text.encode())
    return folder / name


@pytest.mark.parametrize(
    ("name", "text", "operations", "ii", "unknown"),
    [
        ("a.dot", CGRA_ME_1, 6, 1, ["output"]),  # only one of the product's two constants folds
        ("a.dot", CGRA_ME_2, 2, 2, []),
        ("a.DOT", "\ufeff" + EXPRESS.replace("\n", "\r\n"), 4, 1, ["exp"]),
        ("a.xml", MORPHER, 3, 3, []),
    ],
)
def test_formats(tmp_path, name, text, operations, ii, unknown):
    mapping = cgra_map.map_kernel(written(tmp_path, name, text))
    assert (mapping.operations, mapping.ii, mapping.report["unknown_opcodes"]) == (operations, ii, unknown)
    assert mapping.verified and not mapping.report["executed"] and "array_config" in mapping.files["instructions.yaml"]
    with pytest.raises(cgra_map.InputError, match="nothing to execute"):
        mapping()


def test_the_carried_edge_is_the_one_into_the_phi(tmp_path):
    graph = read_bare_graph(written(tmp_path, "a.dot", CGRA_ME_2))
    assert [graph.nodes[user].opcode for user, _, use in graph.edges() if use.distance] == ["phi"]


def test_our_own_graph_reads_back(tmp_path, gemv):
    again = cgra_map.map_kernel(written(tmp_path, "dfg.dot", gemv.files["dfg.dot"]))
    assert (again.operations, again.lower_bound, again.ii) == (gemv.operations, 3, 3)


def test_names_stay_text(tmp_path):
    text = 'digraph { "<b>&\\N]]></script>" [opcode="x<y>\\"z"]; }'
    files = cgra_map.map_kernel(written(tmp_path, "a.dot", text)).files
    assert "&lt;b&gt;&amp;\\N]]&gt;&lt;/script&gt;" in files["dfg.svg"]
    assert files["report.html"].count("</script>") == 2


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.xml", MORPHER.replace('Node idx="7"', 'Node idx="5"'), "the node id 5 is reused, for LOAD and STOREB"),
        ("a.dot", "digraph { a [opcode=add]; a [opcode=mul]; }", "ambiguous"),
        ("a.dot", "digraph { a [opcode=add]; a -> b; }", "names node b, which has no opcode"),
        ("a.dot", "digraph { a [opcode=add]; a -> a [distance=0]; }", "has no loop-carried edge"),
        ("a.dot", CGRA_ME_2[:-9], "not valid DOT"),
        ("a.xml", MORPHER[:-9], "not valid XML"),
    ],
)
def test_unusable_files(tmp_path, name, text, message):
    with pytest.raises(cgra_map.InputError, match=message):
        read_bare_graph(written(tmp_path, name, text))
