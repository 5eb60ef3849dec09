"""What a refit keeps of the deployment that it replaces, since firmware depends on it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import Decimal


@dataclass
class Earlier:
    """Each mapping is by column."""

    scales: dict[str, Decimal] = field(default_factory=dict)
    costs: dict[str, float] = field(default_factory=dict)
    states: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    wake_cost: float = 0.0
    agents: dict[str, str] = field(default_factory=dict)
    """The name of the agent that inferred each variable."""

    def scale(self, name: str, suited: Decimal, notes: list[str]) -> Decimal:
        """Return a sensor's earlier scale, or the one that suits the log if it had none."""
        kept = self.scales.get(name, suited)
        if kept < suited:
            notes.append(
                f"kept scale {kept:f} for {name!r}, which firmware may rely on; scale {suited:f} "
                "would keep more decimals, and a fit into a new folder chooses that"
            )
        return kept
