"""The comments in an agent's header: what may be expected of it, and what each sensor is."""

from mdrgen.backend.codegen.text import commented
from mdrgen.common.text import decimal_text
from mdrgen.program.sensors import LOWEST, SensorSpec
from mdrgen.program.signals import HIGHEST, STEPS
from mdrgen.program.wording import Wording

_LONGEST_PARAGRAPH = 4000
"""A paragraph is cut at this many characters. The manifest has all that a longer one leaves out."""


def paragraphs(wording: Wording, flash_bytes: int) -> list[str]:
    size = (
        f"The step takes about {flash_bytes:,} bytes of flash on a Cortex-M0, code and data "
        "together, and no static RAM."
    )
    parts = [wording.statement()], wording.conditions(), wording.results(), wording.timing()
    texts = (" ".join(sentences) for sentences in (*parts, [*wording.effort(), size]))
    return [commented(text, _LONGEST_PARAGRAPH) for text in texts if text]


def input_note(spec: SensorSpec, own: bool) -> str:
    """Return who owns a physical sensor, what it costs, and what the firmware gives for it."""
    facts = [f"costs {spec.cost:g}"]
    if spec.groups:
        facts.append(f"shares the cost of {commented(', '.join(spec.groups))}")
    if not own:
        facts.insert(0, f"belongs to {commented(spec.owner)}")
    if spec.failure:
        facts.append(f"fails with probability {spec.failure:g}")
    *earlier, last = facts
    note = f"{commented(spec.variable)} {', '.join(earlier)}{' and ' if earlier else ''}{last}."
    conversion = spec.conversion
    if conversion is None:
        return f"{note} It gives the index of one of its states."
    note += f" It gives raw = round({commented(spec.column)} * {decimal_text(conversion.scale)})."
    low, high = conversion.limits
    silent = [str(raw) for raw in conversion.missing]
    if low > LOWEST:
        silent.append(f"below {low}")
    if high < HIGHEST:
        silent.append(f"above {high}")
    return f"{note} There is no reading if raw is {' or '.join(silent)}." if silent else note


def sensor_notes(spec: SensorSpec, index: int, wording: Wording | None) -> list[str]:
    """The header of an agent with a program has already listed its physical sensors as inputs."""
    name, signal, used = commented(spec.variable), spec.signal, "is not used"
    if not wording and not signal:
        return [input_note(spec, own=True)]
    if wording and index in wording.program.sensors_read:
        rate = wording.read_rate(index)
        used = f"is used {wording.often(rate)}" if rate else "may be used"
    if signal is None:
        return [f"{name} {used}."]
    meaning = commented(signal.meaning, _LONGEST_PARAGRAPH)
    if signal.averages:
        meaning = f"{STEPS} times ({meaning})"
    return [f"{name} {used}. Its raw value is {meaning}."]
