"""The sentences in an agent's header: what was promised, and what each sensor is."""

from mdrgen.codegen.error_rates import rate_sentences
from mdrgen.codegen.step.view import StepView
from mdrgen.codegen.text import commented
from mdrgen.codegen.timing import timing_sentences
from mdrgen.program.evidence import Measured, Unmeasured
from mdrgen.program.program import Program
from mdrgen.program.sensors import LOWEST, SensorSpec
from mdrgen.program.settings import Settings
from mdrgen.program.signals import HIGHEST, STEPS
from mdrgen.table.compiled import Solution
from mdrgen.text import decimal_text, error_text, significant

_LONGEST_PARAGRAPH = 4000
"""A paragraph is cut at this many characters. The manifest has all that a longer one leaves out."""


def paragraphs(program: Program, solution: Solution, step: StepView) -> list[str]:
    evidence = solution.evidence
    if isinstance(evidence, Unmeasured):
        return [f"Nothing is promised or measured for this mote: {evidence.reason}."]
    if isinstance(evidence, Measured):
        low, high = evidence.range
        return [
            f"Measured on a log, and not promised: balanced accuracy "
            f"{evidence.balanced_accuracy:.1%}, from {low:.1%} to {high:.1%}."
        ]
    return [
        promise(program.settings, solution),
        reference(program, solution, step),
        *timing(program, solution),
        effort(program, solution, step),
    ]


def promise(settings: Settings, solution: Solution) -> str:
    certificate = solution.published
    claim, error = settings.promise.claim(), certificate.worst_error
    if certificate.guarantee == "none":
        measured = "" if error is None else f" Its measured worst error is {error_text(error)}."
        return (
            f'UNGUARANTEED: this table comes from search = "{settings.search}", which keeps no '
            f"promise. It aims at this: {claim}.{measured}"
        )
    shown = f"This was shown {commented(certificate.method)}."
    if not settings.promise.per_reading:
        over = "over the rounds of a long run" if certificate.long_run else "over many decisions"
        claim = commented(claim, _LONGEST_PARAGRAPH)
        return f"Promise, under the model and {over}: {claim}. {shown}"
    if certificate.guarantee == "always":
        worst = "" if error is None else f" No error is above {error_text(error)}."
        return f"Promise, for every possible combination of readings: {claim}. {shown}{worst}"
    situation = "right decision" if settings.promise.decides else "true state of what is inferred"
    return (
        f"Promise, with a RISK: {claim}, except with probability at most {settings.risk:g} under "
        f"the model, given each {situation}. {shown}"
    )


def reference(program: Program, solution: Solution, step: StepView) -> str:
    """Return what the answer is compared with: the truth, or the posterior given all sensors."""
    if sentences := rate_sentences(program, solution):
        if program.most_silent is not None:
            sentences.append(
                f"A decision that meets more than {program.most_silent} silent sensor(s) ends "
                "with MDR_NO_READING, and these rates count it as wrong."
            )
        return commented(" ".join(sentences), _LONGEST_PARAGRAPH)
    text = (
        "The reference is the model's exact posterior, given what was known at build time and "
        "every sensor that this agent can reach"
    )
    if program.most_silent is not None:
        return (
            f"{text} and that answers. A decision that meets more than {program.most_silent} "
            "silent sensor(s) ends with MDR_NO_READING."
        )
    return f"{text} and that answers." if step.logic.silences else f"{text}."


def effort(program: Program, solution: Solution, step: StepView) -> str:
    table, certificate = solution.table, solution.published
    if not table.nodes and certificate.error_rates:
        return "A constant answer keeps these limits, so nothing is read."
    if not table.nodes:
        return "The answer is always the same, and nothing is read."
    asks = f", asks for {certificate.expected_messages:.3g} replies" if program.requests else ""
    unit, worst = "round, sleeping rounds included," if program.remembers else "decision", ""
    if certificate.worst_cost is not None:
        worst = f" No decision costs more than {certificate.worst_cost:.12g}."
    return (
        f"On average a {unit} reads {certificate.expected_reads:.3g} of {program.readable} "
        f"sensors{asks} and costs {_four_digits(certificate.expected_cost)}.{worst} The step "
        f"takes about {step.flash_bytes:,} bytes of flash on a Cortex-M0, code and data together, "
        "and no static RAM."
    )


def timing(program: Program, solution: Solution) -> list[str]:
    """Return a paragraph on a controller's wakes, delays and false alarms, or none."""
    run = solution.published.long_run
    return [commented(" ".join(timing_sentences(program, run)), _LONGEST_PARAGRAPH)] if run else []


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


def sensor_notes(spec: SensorSpec, read_rate: float | None, program: Program | None) -> list[str]:
    """The header of an agent with a program has already listed its physical sensors as inputs."""
    name, signal = commented(spec.variable), spec.signal
    if not program and not signal:
        return [input_note(spec, own=True)]
    unit = "rounds" if program and program.remembers else "decisions"
    used = f"is used in {100 * read_rate:.3g}% of {unit}" if read_rate else "is not used"
    used = "may be used" if read_rate is None else used
    if signal is None:
        return [f"{name} {used}."]
    meaning = commented(signal.meaning, _LONGEST_PARAGRAPH)
    if signal.averages:
        meaning = f"{STEPS} times ({meaning})"
    return [f"{name} {used}. Its raw value is {meaning}."]


def _four_digits(value: float) -> str:
    """Round, but spell out a large number: 12110 and not 1.211e+04."""
    return f"{significant(value, 4):.12g}"
