"""Which arms train on the accelerator, and which are left to the CPU.

An accelerator holds a dense block of weights for each layer, and feeds a layer's neurons all at once. A CPU follows
the links one by one, so it suits a large sparse network, and links within a layer.
"""

import collections

from swjax.errors import InputError
from swjax.sweeps.plan.arms import Arm
from swjax.sweeps.plan.budget import size_text
from swjax.sweeps.plan.groups import trial_bytes_alone
from swjax.training.backends.work import Hardware


def place_arms(arms: list[Arm], hardware: Hardware, required: str | None) -> tuple[dict[str, list[Arm]], str]:
    """The arms of each platform, and a line on any that leave the accelerator. None leaves a `required` one."""
    if hardware.platform == "cpu":
        return {"cpu": arms}, ""
    arms_by_platform, reasons = collections.defaultdict(list), []
    for arm in arms:
        reason = _why_it_cannot_fit(arm, hardware)
        if reason and required:
            raise InputError(f"platform={required}, but {reason}; leave platform unset to train such arms on the CPU")
        if arm.net.within and not (reason or required):
            reason = f"links within a layer would cost the {hardware.platform.upper()} a launch for each neuron"
        arms_by_platform["cpu" if reason else hardware.platform].append(arm)
        reasons += [reason] if reason else []
    notice = f"Training {len(reasons):,} of {len(arms):,} arms on the CPU: {reasons[0]}." if reasons else ""
    return dict(arms_by_platform), notice


def _why_it_cannot_fit(arm: Arm, hardware: Hardware) -> str:
    """Gives "" for an arm that fits."""
    needed = trial_bytes_alone(arm, hardware)
    if needed <= hardware.memory:
        return ""
    return (
        f"a trial of layers={arm.description['layers']} would take {size_text(needed)} on the "
        f"{hardware.platform.upper()}, which holds absent links too, and its memory and the host's allow "
        f"{size_text(hardware.memory)} a trial"
    )
