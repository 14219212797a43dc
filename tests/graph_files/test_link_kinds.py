"""Links of several kinds, as lists of synapses give them."""

import networkx as nx
import pytest

import swjax

MIXED = "pre,post,type,synapses\na,b,chemical,3\nb,c,chemical,1\nd,a,chemical,2\na,c,electrical,1\nc,d,electrical,2\n"
ALL_OF_MIXED = "a>b a>c b>c c>a c>d d>a d>c"
# The layout of WormAtlas' NeuronConnect.
SENT_AND_RECEIVED = (
    "Neuron 1,Neuron 2,Type,Nbr\na,b,S,2\nb,a,R,2\nb,c,Sp,1\nc,b,Rp,1\na,d,EJ,1\nd,a,EJ,1\nc,d,S,1\nd,NMJ,NMJ,4\n"
)


@pytest.fixture
def read(tmp_path):
    def links_of(text, name="g.csv", **settings):
        """The links as "a>b" or "a-b", in order, with any repeats."""
        (tmp_path / name).write_text(text)
        graph = swjax.read_graph(tmp_path / name, **settings)
        return " ".join(f"{a}{'>' if graph.is_directed() else '-'}{b}" for a, b in graph.edges())

    return links_of


@pytest.mark.parametrize("title", ["type", "Kind", "synapse_type", "Connection Type"])
@pytest.mark.parametrize("kind", ["electrical", "Electric", "GapJunction", "gap_junction", "gap", "EJ", "GJ"])
def test_gap_junctions_run_both_ways(read, title, kind):
    text = MIXED.replace("type", title).replace("electrical", kind)
    assert read(text) == read(text, directed=True) == ALL_OF_MIXED


@pytest.mark.parametrize(
    ("text", "settings", "links"),
    [
        (MIXED, {"link_kinds": "chemical"}, "a>b b>c d>a"),
        (MIXED, {"link_kinds": "chemical,electrical"}, "a>b a>c b>c c>d d>a"),
        (MIXED, {"link_kinds": "Chemical, electrical:both"}, ALL_OF_MIXED),
        (MIXED, {"link_kinds": ["electrical:both"]}, "a-c c-d"),
        (MIXED, {"directed": False}, "a-b a-c a-d b-c c-d"),
        (MIXED + "c,a,electrical,1\nd,b,electrical,0\n", {}, ALL_OF_MIXED),
        (SENT_AND_RECEIVED, {"link_kinds": "S,Sp,EJ:both"}, "a>b a>d b>c c>d d>a"),
        (SENT_AND_RECEIVED, {"link_kinds": "S,Sp,EJ:both", "directed": True}, "a>b a>d b>c c>d d>a"),
        (SENT_AND_RECEIVED, {"link_kinds": "S,Sp"}, "a>b b>c c>d"),
        (SENT_AND_RECEIVED, {"link_kinds": "S,Sp,R,Rp"}, "a>b b>c c>d"),
        (SENT_AND_RECEIVED, {"link_kinds": "R"}, "a>b"),
        ("source,target,type\na,b,activates\nb,a,inhibits\nb,c,inhibits\n", {}, "a>b b>a b>c"),
        ("gene1,gene2,type\na,b,physical\nb,c,genetic\n", {"link_kinds": "genetic"}, "b-c"),
        (
            "Source,Target,Type\na,b,Directed\nb,c,Undirected\n",
            {"link_kinds": "Directed,Undirected:both"},
            "a>b b>c c>b",
        ),
        ("Source,Target,Type,Kind\na,b,Directed,chemical\nb,c,Directed,electrical\n", {}, "a>b b>c c>b"),
        ("a pd b\nb pp c d\n", {"name": "g.sif", "link_kinds": "pd,pp:both"}, "a>b b>c b>d c>b d>b"),
    ],
)
def test_the_chosen_kinds_are_read_once(read, text, settings, links):
    assert read(text, **settings) == links


def test_the_nodes_of_kinds_left_out_go_with_them(tmp_path):
    (tmp_path / "g.csv").write_text(SENT_AND_RECEIVED)
    assert list(swjax.read_graph(tmp_path / "g.csv", link_kinds="S,Sp,EJ:both")) == list("abcd")


def test_graphml_gives_kinds_as_an_attribute(read):
    graph = nx.DiGraph([("a", "b", {"Synapse Type": "chemical"}), ("b", "c", {"Synapse Type": "electrical"})])
    text = "\n".join(nx.generate_graphml(graph))
    assert read(text, "g.graphml") == "a>b b>c c>b"
    assert read(text, "g.graphml", link_kinds="chemical") == "a>b"


@pytest.mark.parametrize(
    ("text", "settings", "message"),
    [
        (SENT_AND_RECEIVED, {}, "'S', 'R', 'Sp', 'Rp', 'EJ', 'NMJ'.*link_kinds=S,Sp,EJ:both$"),
        (SENT_AND_RECEIVED, {"directed": True}, "once as sent and once as received"),
        ("from,to,kind\na,b,out\nb,a,in\nb,c,out\nc,b,in\n", {}, "'out', 'in'.*link_kinds"),
        ("pre,post,type\na,b,S\nb,c,G\n", {}, "'S', 'G'.*link_kinds"),
        (MIXED + "d,b,,1\n", {}, "'blank'.*link_kinds"),
        (MIXED.replace("type", "modality"), {}, "line 5 speaks of gap junctions"),
        ("pre,post,chemical,electrical\na,b,1,0\nb,c,0,1\n", {}, "column 'electrical' speaks of gap junctions"),
        (MIXED, {"link_kinds": "chemicl"}, "'chemicl', but its kinds are 'chemical', 'electrical'"),
        (MIXED, {"link_kinds": "electrical:twice"}, "KIND or KIND:both"),
        ("post,type,synapses\nb,chemical,3\nc,electrical,1\n", {}, "does not plainly say"),
        (MIXED, {"link_kinds": 3}, "must be text"),
        ("pre,post\na,b\n", {"link_kinds": "chemical"}, "its links have no kinds"),
        (",a,b\na,0,1\nb,0,0\n", {"link_kinds": "chemical"}, "its links have no kinds"),
    ],
)
def test_a_doubt_about_kinds_is_refused(read, text, settings, message):
    with pytest.raises(swjax.InputError, match=message):
        read(text, **settings)


def test_a_sweep_takes_link_kinds(tmp_path):
    (tmp_path / "g.csv").write_text(SENT_AND_RECEIVED)
    settings = {"wiring": tmp_path / "g.csv", "embedding": "unroll", "link_kinds": "S,Sp,EJ:both"}
    result = swjax.sweep(task="xor", trials=1, epochs=1, **settings)
    assert "5 links" in result.attrs["data"]
    assert "left out the kinds 'R', 'Rp', 'NMJ'" in result.attrs["data"]
    with pytest.raises(swjax.InputError, match="link_kinds is set, but no arm uses it"):
        swjax.survey(link_kinds="S")
