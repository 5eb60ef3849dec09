"""One network, a pump with two causes of wear, as each format and dialect spells it."""

import numpy as np
import pytest

from mdrgen.common.errors import InputError
from mdrgen.network.formats import read_network

STATES = {"dust": ("no", "yes"), "load": ("low", "mid", "high"), "wear": ("ok", "worn")}
WEAR = [[[0.9, 0.1], [0.8, 0.2], [0.7, 0.3]], [[0.6, 0.4], [0.45, 0.55], [0.05, 0.95]]]
BY_ROW = "0.9 0.1 0.8 0.2 0.7 0.3\n0.6 0.4 0.45 0.55 0.05 0.95"
BY_COLUMN = "0.9 0.8 0.7 0.6 0.45 0.05\n0.1 0.2 0.3 0.4 0.55 0.95"

BIF = """network pump {
}
variable dust {
  type discrete [ 2 ] { no, yes };
}
variable load {
  type discrete [ 3 ] { low, mid, high };
}
variable wear {
  type discrete [ 2 ] { ok, worn };
}
probability ( dust ) {
  table 0.75, 0.25;
}
probability ( load ) {
  table 0.5, 0.3, 0.2;
}
probability ( wear | dust, load ) {
  (yes, mid) 0.45, 0.55;
  (no, high) 0.7, 0.3;
  (no, low) 0.9, 0.1;
  (yes, high) 0.05, 0.95;
  (no, mid) 0.8, 0.2;
  (yes, low) 0.6, 0.4;
}
"""

JAVABAYES_BIF = f"""// A pump
network "A pump" {{ //3 variables
  property "credal-set constant-density-bounded 1.1; or so" ;
}}
probability ( "wear" "dust" "load" ) {{ /* the child
  varies slowest */ table {BY_COLUMN} ;
}}
variable "dust" {{ type discrete[2] {{ "no""yes" }}; property "position = (1, 2)" ; }}
variable "load" {{ type discrete[3] {{ low mid high }}; }}
variable "wear" {{ type discrete[2] {{ "ok" "worn" }}; }}
probability ( "dust" ) {{ table .75 25e-2 ; }}
probability ( "load" ) {{ table 0.5 0.3 0.2 ; }}
"""

AGRUM_BIF = """network "pump" {
   property source = http://example.org/pump
   property software aGrUM;
}
variable dust { property cost = 1
   type discrete[2] {no, yes}; }
variable load { type discrete[3] {low, mid, high}; }
variable wear { type discrete[2] {ok, worn}; }
probability (dust) { default 0.75 0.25; }
probability (load) { table 0.5 0.3 0.2; }
probability (wear | dust, load) {
   (no, low) 0.9 0.1; // as new
   (yes, low) 0.6 0.4;
   default 0.8 0.2;
   ( yes, mid ) 0.45 0.55;
   property note = {a; b};
   (no, high) 0.7 0.3; (yes, high) 0.05 0.95;
}
"""

XDSL = f"""<?xml version="1.0" encoding="ISO-8859-1"?>
<smile version="1.0" id="pump">
<nodes>
<cpt id="dust"><state id="no" label="None"/><state id="yes"/>
<probabilities>0.75 0.25</probabilities></cpt>
<cpt id="load"><state id="low"/><state id="mid"/><state id="high"/>
<probabilities>0.5 0.3 0.2</probabilities></cpt>
<cpt id="wear"><state id="ok"/><state id="worn"/>
<parents>dust load</parents>
<probabilities>{BY_ROW}</probabilities>
</cpt>
</nodes>
<extensions><genie version="1.0" app="GeNIe 4" name="Pump">
<submodel id="inner"><node id="wear"><name>Bearing wear</name></node></submodel>
</genie></extensions>
</smile>
"""

NET = """net { node_size = (80 40); HR_Desc = "100% \\"made up\\"; {really}"; }
discrete node dust { label = "Dust"; states = ("no" "yes"); }
node load { states = ( "low" "mid" "high" ); position = (1 2); }
node wear{ states = (ok worn ); }
potential (dust |) { data = ( 0.75 0.25 ); }
potential ( load ) { data = ( 0.5 0.3 0.2 ); }
potential (wear | dust load) {
  data
   = ((( 0.9 0.1 )(0.8 0.2)(0.7 0.3))  % dust=no; it's "clean
      ((0.6 0.4)(0.45 0.55)(0.05 0.95)));
  experience = ((1 2 3) (4 5 6));
  model_nodes = (); model_data = (if (dust == "no", Distribution (1, 0), "ok"));
}
"""

CLASS_NET = "class pump {\n  inputs = (); outputs = ();\n" + NET.split("\n", 1)[1] + "} % pump\n"

XMLBIF = f"""<?xml version="1.0"?>
<!DOCTYPE BIF [
<!ELEMENT BIF ( NETWORK )*>
<!ATTLIST VARIABLE TYPE (nature|decision|utility) "nature">
]>
<BIF VERSION="0.3"><NETWORK><NAME>pump &amp; motor</NAME>
<VARIABLE TYPE="nature"><NAME>dust</NAME><OUTCOME>no</OUTCOME><OUTCOME>yes</OUTCOME></VARIABLE>
<VARIABLE><NAME> load </NAME><PROPERTY>position = (1, 2)</PROPERTY>
<OUTCOME>low</OUTCOME><OUTCOME>mid</OUTCOME><OUTCOME><![CDATA[high]]></OUTCOME></VARIABLE>
<VARIABLE><NAME>wear</NAME><OUTCOME>ok</OUTCOME><OUTCOME>worn</OUTCOME></VARIABLE>
<DEFINITION><FOR>dust</FOR><TABLE>0.75 0.25</TABLE></DEFINITION>
<DEFINITION><FOR>load</FOR><TABLE>0.5 <!-- mid --> 0.3 0.2</TABLE></DEFINITION>
<DEFINITION><FOR>wear</FOR><GIVEN>dust</GIVEN><GIVEN>load</GIVEN>
<TABLE>{BY_ROW}</TABLE></DEFINITION>
</NETWORK></BIF>
"""

OLD_XMLBIF = (
    XMLBIF.replace('"0.3"', '"0.2"')
    .replace("DEFINITION", "PROBABILITY")
    .replace("OUTCOME", "VALUE")
    .replace("<NAME>wear</NAME>", "<NAME>wear</NAME><TYPE>discrete</TYPE>")
    .replace(BY_ROW, BY_COLUMN)
)

DNE = """// ~->[DNET-1]->~
bnet pump {
comment = "Not // a comment; \\
   nor } a brace";
visual V1 { nodefont = font {shape= "Arial"; size= 9;}; NodeSet Node {Color = 0x00E1E1E1;}; };
node TITLE1 { kind = CONSTANT; discrete = FALSE; parents = (); title = "A pump"; };
define node root { kind = NATURE; discrete = TRUE; parents = (); };
node dust (root) { states = (no, yes); statetitles = ("None", ); probs = (0.75, 0.25); };
node load { discrete = FALSE; states = (low, mid, high); levels = (0, 1, 5, INFINITY);
  probs = (0.5, /* mid */ 0.3, 0.2); visual V1 { center = (1, 2); }; };
node wear {
  states = (ok, worn);
  parents = (dust, load);
  probs =
    // ok worn
    (((0.9, 0.1), (0.8, 0.2), (0.7, 0.3)),   // no
     ((0.6, 0.4), (0.45, 0.55), (0.05, 0.95)));   // yes ;
  belief = (0.5, 0.5);
  };
ElimOrder = (dust, load, wear);
};
"""

UAI = f"""BAYES
3
2 3 2
3
3 0 1 2
1 0
1 1

12
{BY_ROW}

2 0.75 0.25 # dust
3
0.5 0.3 0.2
"""

SAMPLES = {
    "bnlearn.bif": BIF,
    "javabayes.bif": JAVABAYES_BIF,
    "agrum.bif": AGRUM_BIF,
    "genie.xdsl": XDSL,
    "hugin.net": NET,
    "class.net": CLASS_NET,
    "weka.xml": XMLBIF,
    "javabayes.xmlbif": OLD_XMLBIF,
    "netica.dne": DNE,
    "merlin.uai": UAI,
}


def load(folder, name, text):
    path = folder / name
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_network(path)


def refusal(folder, name, text):
    with pytest.raises(InputError) as caught:
        load(folder, name, text)
    assert caught.value.place.file == str(folder / name)
    return caught.value


def edited(name, old, new):
    assert old in SAMPLES[name]
    return SAMPLES[name].replace(old, new, 1)


def assert_same(found, expected, tolerance=1e-12):
    assert list(found.names()) == list(expected.names())
    for ours, theirs in zip(found, expected, strict=True):
        assert (ours.states, ours.parents) == (theirs.states, theirs.parents)
        np.testing.assert_allclose(ours.table, theirs.table, atol=tolerance, rtol=0)
