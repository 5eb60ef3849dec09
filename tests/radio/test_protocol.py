"""The C's packets against the documented format, and what it does with packets that are wrong."""

import struct

import pytest
from cffi import FFI

from mdrgen.backend.radio import wire
from mdrgen.check.verify.compilers import build_library
from tests.radio.fleets import DEN, DESK, HALL, LAB, MAST, NAMES, WEATHER, manifest_of, mixed
from tests.support import ROOT, needs
from tests.verify.deployments import written

pytestmark = needs("gcc")

OK, NO_READING, BAD_READING, _, WAITING, SERVING, UNKNOWN_NODE = range(7)
ACCEPTED, MALFORMED, MISADDRESSED, FOREIGN, STALE, EARLY, DUPLICATE, UNASKED = range(8)
PUSH, REQUEST, REPLY = 0x21, 0x22, 0x23
NOBODY = 0xFFFF

ffi = FFI()
ffi.cdef("""
    typedef int (*read_fn)(unsigned, void *);
    int mdr_fleet_start(void *, uint16_t, uint32_t, read_fn, void *);
    int mdr_fleet_advance(void *, void *);
    int mdr_fleet_decide(uint16_t, read_fn, void *, void *);
    int mdr_fleet_port(uint16_t, unsigned);
    int mdr_radio_send(void *, uint8_t *, unsigned, uint16_t *);
    int mdr_radio_receive(void *, const char *, unsigned);
    uint16_t mdr_radio_awaited(void *);
    unsigned mdr_radio_wait(void *);
    void mdr_radio_timeout(void *);
""")

DOUBTFUL = {"smoke(lab)": 1, "temp(lab)": 1, "smoke(hall)": 1, "temp(hall)": 2}
"""Smoke in a warm lab, which a fire in the hall would explain: the lab has to ask."""


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    work = tmp_path_factory.mktemp("protocol")
    folder = written(mixed(), work)
    library = build_library([folder / "mdr_fleet.c", folder / "mdr_radio.c"], [], work)
    return Fleet(ffi.dlopen(str(library)), manifest_of(mixed()))


class Fleet:
    def __init__(self, library, manifest):
        self.c, self.agents = library, manifest["agents"]
        links = manifest["radio"]["pushes"] + manifest["radio"]["requests"]
        self.links = {(NAMES.index(k["from"]), NAMES.index(k["to"])): k for k in links}

    def packet(self, kind, sender, to, number, world=None):
        """Write a packet as docs/radio.md describes it."""
        owner, asker = (to, sender) if kind == REQUEST else (sender, to)
        link = self.links[owner, asker]
        head = struct.pack("<BHHII", kind, sender, to, number, int(link["hash"], 16))
        states = {s["variable"]: len(s["states"]) for s in self.agents[asker]["sensors"]}
        fields = bits = 0
        for name in link["sensors"] if kind != REQUEST else ():
            fields |= (states[name] if world[name] < 0 else world[name]) << bits
            bits += states[name].bit_length()
        return head + fields.to_bytes((bits + 7) // 8, "little")

    def decision(self, node, world):
        """What the blocking call gives, with sensors that are not in `world` silent."""
        mote, result = Mote(self, node, world), ffi.new("uint64_t[4]")
        return self.c.mdr_fleet_decide(node, mote.read, ffi.NULL, result), list(result)


class Mote:
    def __init__(self, fleet, node, world, number=7):
        self.c, self.state, self.sampled = fleet.c, ffi.new("uint64_t[32]"), []

        def read(sensor, _):
            self.sampled.append(fleet.agents[node]["sensors"][sensor]["variable"])
            return world.get(self.sampled[-1], -1)

        self.read = ffi.callback("read_fn", read)
        self.started = self.c.mdr_fleet_start(self.state, node, number, self.read, ffi.NULL)

    def advance(self):
        result = ffi.new("uint64_t[4]")
        return self.c.mdr_fleet_advance(self.state, result), list(result)

    def send(self):
        """Return the packets that are due, by addressee."""
        packet, to, sent = ffi.new("uint8_t[102]", [0xFF] * 102), ffi.new("uint16_t *"), {}
        while length := self.c.mdr_radio_send(self.state, packet, 102, to):
            assert to[0] not in sent
            sent[to[0]] = bytes(packet[0:length])
        return sent

    def receive(self, packet):
        before = list(self.state)
        verdict = self.c.mdr_radio_receive(self.state, packet, len(packet))
        assert verdict == ACCEPTED or list(self.state) == before
        return verdict

    def timeout(self):
        self.c.mdr_radio_timeout(self.state)

    @property
    def awaited(self):
        return self.c.mdr_radio_awaited(self.state)


def asking_lab(fleet, number=7):
    lab = Mote(fleet, LAB, DOUBTFUL, number)
    assert (lab.advance()[0], lab.awaited) == (WAITING, HALL)
    assert lab.send()[HALL] == fleet.packet(REQUEST, LAB, HALL, number)
    return lab


def alone(fleet):
    return fleet.decision(LAB, {name: s for name, s in DOUBTFUL.items() if "lab" in name})


def test_the_manuals_example_packet():
    packet = wire.packet(wire.REPLY, 1, 2, 7, 0x1A2B3C4D, [(2, 3), (-1, 2), (4, 5), (3, 4)])
    assert packet.hex() in (ROOT / "docs/radio.md").read_text().replace(" ", "").split()


def test_a_request_and_its_reply_give_the_blocking_calls_decision(fleet):
    lab, hall = asking_lab(fleet), Mote(fleet, HALL, DOUBTFUL)
    assert lab.advance()[0] == WAITING
    assert lab.send() == {}, "it asks once"
    assert hall.receive(fleet.packet(REQUEST, LAB, HALL, 7)) == ACCEPTED
    reply = fleet.packet(REPLY, HALL, LAB, 7, DOUBTFUL)
    assert hall.send() == {LAB: reply}
    assert len(reply) == fleet.links[HALL, LAB]["bytes"]
    assert (lab.receive(reply), lab.awaited) == (ACCEPTED, NOBODY)
    assert lab.advance() == lab.advance() == fleet.decision(LAB, DOUBTFUL) != alone(fleet)


@pytest.mark.parametrize("vane", [0, 1, 2, 3, 4, -1])
def test_an_agent_that_infers_nothing_pushes(fleet, vane):
    mast, weather = Mote(fleet, MAST, {"vane": vane}), Mote(fleet, WEATHER, {})
    push = fleet.packet(PUSH, MAST, WEATHER, 7, {"vane": vane})
    assert (mast.send(), mast.advance()[0]) == ({WEATHER: push}, SERVING)
    assert (weather.advance()[0], weather.send()) == (WAITING, {})
    assert weather.receive(push) == ACCEPTED
    assert weather.advance() == fleet.decision(WEATHER, {"vane": vane})


def test_a_sensor_is_sampled_once_for_all_who_need_it(fleet):
    hall = Mote(fleet, HALL, DOUBTFUL)
    hall.advance()
    for asker in (LAB, DEN):
        assert hall.receive(fleet.packet(REQUEST, asker, HALL, 7)) == ACCEPTED
        assert hall.send()[asker] == fleet.packet(REPLY, HALL, asker, 7, DOUBTFUL)
    assert sorted(hall.sampled) == ["smoke(hall)", "temp(hall)"]


def test_a_reply_after_the_timeout_is_not_mixed_in(fleet):
    lab = asking_lab(fleet)
    lab.timeout()
    assert lab.receive(fleet.packet(REPLY, HALL, LAB, 7, DOUBTFUL)) == STALE
    assert (lab.advance(), lab.send()) == (alone(fleet), {})


def test_a_timeout_just_after_the_reply_changes_nothing(fleet):
    lab = asking_lab(fleet)
    assert lab.receive(fleet.packet(REPLY, HALL, LAB, 7, DOUBTFUL)) == ACCEPTED
    lab.timeout()
    assert lab.advance() == fleet.decision(LAB, DOUBTFUL)


def test_a_timeout_cancels_a_request_that_has_not_gone(fleet):
    lab = Mote(fleet, LAB, DOUBTFUL)
    lab.advance()
    lab.timeout()
    assert list(lab.send()) == [DESK]
    assert lab.advance() == alone(fleet)


def test_pushes_that_do_not_come_are_asked_for_once(fleet):
    desk, waits = Mote(fleet, DESK, {}), []
    while desk.advance()[0] == WAITING:
        waits.append((fleet.c.mdr_radio_wait(desk.state), sorted(desk.send())))
        desk.timeout()
        assert desk.receive(fleet.packet(PUSH, LAB, DESK, 7, DOUBTFUL)) == STALE
    assert sorted(sent for _, sent in waits) == [[], [LAB], [DEN]]
    assert len({wait for wait, _ in waits} - {0}) == 3
    assert fleet.c.mdr_radio_wait(desk.state) == 0
    assert desk.advance() == fleet.decision(DESK, {})
    assert desk.advance()[0] == OK


def test_a_packet_of_format_1_is_refused(fleet):
    lab = asking_lab(fleet)
    for kind in (PUSH, REQUEST, REPLY):
        old = bytes([kind - 0x10]) + fleet.packet(kind, HALL, LAB, 7, DOUBTFUL)[1:]
        assert lab.receive(old) == MALFORMED


def test_duplicates_and_unasked_replies_are_rejected(fleet):
    reply = fleet.packet(REPLY, HALL, LAB, 7, DOUBTFUL)
    assert Mote(fleet, LAB, DOUBTFUL).receive(reply) == UNASKED
    lab, other = asking_lab(fleet), fleet.packet(REPLY, HALL, LAB, 7, dict.fromkeys(DOUBTFUL, 0))
    assert [lab.receive(packet) for packet in (reply, reply, other)] == [0, DUPLICATE, DUPLICATE]
    request = fleet.packet(REQUEST, HALL, LAB, 7)
    assert [lab.receive(request), lab.receive(request)] == [ACCEPTED, DUPLICATE]
    assert list(lab.send()) == [HALL]
    assert (lab.receive(request), lab.send()) == (DUPLICATE, {})


@pytest.mark.parametrize("now", [0, 7, 2**31, 2**32 - 1])
def test_round_numbers_wrap(fleet, now):
    lab = asking_lab(fleet, now)
    offsets = {-1: STALE, -256: STALE, -65536: STALE, 2**31: STALE, 1: EARLY, 2**24: EARLY}
    for offset, verdict in (offsets | {0: ACCEPTED}).items():
        packet = fleet.packet(REPLY, HALL, LAB, (now + offset) % 2**32, DOUBTFUL)
        assert lab.receive(packet) == verdict


def test_no_cut_longer_or_altered_header_is_accepted(fleet):
    lab = asking_lab(fleet)
    for good in (fleet.packet(REPLY, HALL, LAB, 7, DOUBTFUL), fleet.packet(REQUEST, HALL, LAB, 7)):
        for packet in [*(good[:length] for length in range(len(good))), good + b"\0"]:
            assert lab.receive(packet) == MALFORMED
        due = [{MALFORMED, FOREIGN}, *[{FOREIGN}] * 2, *[{MISADDRESSED}] * 2]
        due += [{STALE, EARLY}] * 4 + [{FOREIGN}] * 4
        for bit in range(13 * 8):
            packet = (int.from_bytes(good, "little") ^ 1 << bit).to_bytes(len(good), "little")
            # A push serves as well as a reply, and the desk may ask for the same sensors.
            if packet[0] != PUSH and packet[:3] != bytes([REQUEST, DESK, 0]):
                assert lab.receive(packet) in due[bit // 8]
        assert lab.receive(good) == ACCEPTED


def test_only_states_in_range_with_zero_padding_are_accepted(fleet):
    head = fleet.packet(PUSH, MAST, WEATHER, 7, {"vane": 0})[:13]
    verdicts = [Mote(fleet, WEATHER, {}).receive(head + bytes([byte])) for byte in range(256)]
    assert verdicts == [ACCEPTED] * 6 + [MALFORMED] * 250


def test_a_neighbours_sensor_that_may_fail_leaves_the_rest_of_its_reply(fleet):
    lab, world = asking_lab(fleet), DOUBTFUL | {"smoke(hall)": -1}
    assert lab.receive(fleet.packet(REPLY, HALL, LAB, 7, world)) == ACCEPTED
    assert lab.advance() == fleet.decision(LAB, world) != alone(fleet)


@pytest.mark.parametrize("temp", [-1, -70000, 3, 65537])
def test_a_neighbours_broken_sensor_counts_as_a_lost_reply(fleet, temp):
    """The model says that this sensor never fails, so no branch has it silent beside the other."""
    lab, hall = asking_lab(fleet), Mote(fleet, HALL, DOUBTFUL | {"temp(hall)": temp})
    hall.receive(fleet.packet(REQUEST, LAB, HALL, 7))
    reply = hall.send()[LAB]
    assert reply == fleet.packet(REPLY, HALL, LAB, 7, DOUBTFUL | {"temp(hall)": -1})
    assert [lab.receive(reply), lab.receive(reply)] == [ACCEPTED, DUPLICATE]
    assert lab.advance() == alone(fleet)
    assert lab.advance()[0] == OK
    assert hall.advance()[0] == (NO_READING if temp < 0 else BAD_READING)


def test_a_packet_that_does_not_fit_stays_due(fleet):
    mast, packet = Mote(fleet, MAST, {"vane": 2}), ffi.new("uint8_t[14]")
    assert fleet.c.mdr_radio_send(mast.state, packet, 13, ffi.new("uint16_t *")) == -1
    assert (bytes(packet), list(mast.send())) == (bytes(14), [WEATHER])


@pytest.mark.parametrize("node", [6, NOBODY, None])
def test_an_unknown_node_and_a_zeroed_mote_are_mute(fleet, node):
    mote = Mote(fleet, node or 6, {})
    if node is None:
        mote.state[0:32] = [0] * 32
    mote.timeout()
    assert (mote.started, mote.advance()[0]) == (UNKNOWN_NODE, UNKNOWN_NODE)
    assert (mote.send(), mote.awaited) == ({}, NOBODY)
    assert mote.receive(fleet.packet(REQUEST, HALL, LAB, 0)) != ACCEPTED


def test_a_port_is_a_place_in_the_deployments_list(fleet):
    ports = {"smoke": 0, "temp": 1, "vane": 0}
    for node, agent in enumerate(fleet.agents):
        due = [
            ports[sensor["variable"].split("(")[0]] if sensor["owner"] == agent["name"] else -1
            for sensor in agent["sensors"]
        ]
        assert [fleet.c.mdr_fleet_port(node, i) for i in range(len(due) + 1)] == [*due, -1]
